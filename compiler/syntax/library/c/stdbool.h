//! stdbool.h
#define __bool_true_false_are_defined 1
// As in C23 these are there without the header, unless the program declares its own.
typedef _Bool bool;
//: true
enum { true = 1 };
//: false
enum { false = 0 };
