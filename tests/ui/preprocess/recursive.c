#include "recursive.c" // error: limit of 200
