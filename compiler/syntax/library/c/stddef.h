//! stddef.h cstddef stdio.h cstdio stdlib.h cstdlib string.h cstring
#define NULL __null
#define offsetof(type, member) __builtin_offsetof(type, member)
typedef unsigned long size_t;
typedef long ssize_t;
typedef long ptrdiff_t;
typedef int wchar_t;
typedef unsigned int wint_t;
typedef long double max_align_t;
