#include <assert.h>
#include <stdarg.h>

struct Pair { int a, b; };

static int factorial(int n) { return n ? n * factorial(n - 1) : 1; }
static _Bool is_odd(char c) { return c & 1; }
static int old();
static int old(c, x) char c; float x; { return c + x; }
static int next(void) { static int count; return ++count; }
static int other(void) { static int count = 10; return ++count; }

static double total(const char *kinds, ...) {
    va_list list, copy;
    va_start(list, kinds);
    va_copy(copy, list);
    double sum = 0;
    for (; *kinds; kinds++) sum += *kinds == 'i' ? va_arg(copy, int) : *kinds == 'd' ? va_arg(copy, double) : va_arg(copy, struct Pair).b;
    va_end(list);
    return sum;
}

int main(void) {
    int (*table[])(void) = {next, other};
    _Bool (*test)(char) = is_odd;
    assert(factorial(5) == 120 && test(3) && !is_odd(-2) && old(1, 2.5) == 3);
    assert(table[0]() == 1 && table[1]() == 11 && next() == 2);
    assert(total("idpiiiiii", 1, 0.5f, (struct Pair){0, 2}, 1, 1, 1, 1, 1, 1) == 9.5);
    return 0;
}
