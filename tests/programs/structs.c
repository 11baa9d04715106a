// Compiled twice, with SELF and OTHER exchanged: once by kc and once by the system's compiler.
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define JOIN2(a, b) a##_##b
#define JOIN(a, b) JOIN2(a, b)

// Each has a number `first` at its start and `last` at its end.
#define SHAPES(X)                                                               \
    X(bytes, struct { char first, middle, last; })                              \
    X(floats, struct { float first, middle, last; })                            \
    X(mixed, struct { int first; float last; })                                 \
    X(float_int, struct { double first; long last; })                           \
    X(int_float, struct { short first; double last; })                          \
    X(longs, struct { long first, last; })                                      \
    X(bits, struct { float first; unsigned last : 9; })                         \
    X(overlaid, struct { union { float first; int other; }; double last; })     \
    X(packed, struct __attribute__((packed)) { char first; int last; })         \
    X(odd, struct { char first, middle[19], last; })                            \
    X(aligned, struct __attribute__((aligned(16))) { long first, middle, last; }) \
    X(large, struct { double first, middle[40], last; })

#define DEFINE(name, ...)                                                                          \
    typedef __VA_ARGS__ name;                                                                      \
    name JOIN(OTHER, name)(name a, long b, name c, double d, name e, long f, name g, name h, int i); \
    name JOIN(SELF, name)(name a, long b, name c, double d, name e, long f, name g, name h, int i) { \
        a.first += b + c.first + d + e.first + f + g.first + h.first + i;                          \
        a.last += c.last + e.last + g.last + h.last;                                               \
        return a;                                                                                  \
    }                                                                                              \
    long JOIN(OTHER, sum_##name)(int count, ...);                                                  \
    long JOIN(SELF, sum_##name)(int count, ...) {                                                  \
        va_list list;                                                                              \
        va_start(list, count);                                                                     \
        long sum = 0;                                                                              \
        while (count--) {                                                                          \
            name value = va_arg(list, name);                                                       \
            sum += value.first + 10 * value.last + 100 * va_arg(list, double);                     \
        }                                                                                          \
        va_end(list);                                                                              \
        return sum;                                                                                \
    }
SHAPES(DEFINE)

#define CALL(name, ...)                                                                            \
    {                                                                                              \
        name v = {.first = 1, .last = 2};                                                          \
        __typeof__(&JOIN(OTHER, name)) volatile pointer = JOIN(OTHER, name);                       \
        name direct = JOIN(OTHER, name)(v, 2, v, 3, v, 4, v, v, 5);                                \
        name indirect = pointer(direct, 0, v, 0, v, 0, v, v, 0);                                   \
        long sum = JOIN(OTHER, sum_##name)(7, v, 1., v, 1., v, 1., v, 1., v, 1., v, 1., v, 1.);    \
        if (direct.first != 19 || direct.last != 10 || indirect.first != 23 || indirect.last != 18 \
            || v.first != 1 || sum != 7 * 121)                                                     \
            printf("wrong: %s\n", #name);                                                          \
        calls++;                                                                                   \
    }

int JOIN(SELF, call_all)(void) {
    int calls = 0;
    SHAPES(CALL)
    return calls;
}

#ifdef MAIN
int JOIN(OTHER, call_all)(void);

int main(void) {
    ldiv_t parts = ldiv(JOIN(SELF, call_all)() + JOIN(OTHER, call_all)(), 7);
    printf("%ld %ld\n", parts.quot, parts.rem);
}
#endif
