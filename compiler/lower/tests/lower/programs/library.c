#include <assert.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <tgmath.h>

static_assert(UINT_FAST16_MAX == ULONG_MAX && sizeof(int_least16_t) == 2 && INT64_MIN < 0 && UINT64_C(1) << 63, "");

int main(void) {
    int power;
    double whole;
    assert(sqrtf(9) == 3 && fmax(NAN, 1) == 1 && nearbyint(2.5) == 2 && lroundf(-2.5f) == -3 && abs(-3) == 3);
    assert(frexp(-12, &power) == -0.75 && power == 4 && frexpf(0, &power) == 0 && power == 0);
    assert(frexp(DBL_TRUE_MIN, &power) == 0.5 && power == -1073 && ldexpf(3, -1) == 1.5f && ilogb(1024) == 10);
    assert(modf(-2.25, &whole) == -0.25 && whole == -2 && signbit(modf(-INFINITY, &whole)) && fdim(1, 3) == 0);
    assert(isnan(NAN) && isinf(-HUGE_VAL) && !isfinite(INFINITY) && isnormal(FLT_MIN) && !isnormal(FLT_MIN / 2));
    assert(fpclassify(-0.0) == FP_ZERO && signbit(-0.0f) && isunordered(NAN, 1) && 1 + DBL_EPSILON > 1);
    assert(__builtin_popcountll(-1) == 64 && __builtin_clz(1) == 31 && __builtin_ffs(8) == 4 && __builtin_fabsf(-1) == 1);
    assert(__builtin_bswap64(0x0102030405060708) == 0x0807060504030201 && div(7, 2).rem == 1);

    assert(sizeof sqrt(2.0f) == 4 && sizeof sqrt(2) == 8 && sizeof pow(2.0f, 2) == 8 && fma(2.0f, 3.0f, 1.0f) == 7);

    bool *flags = alloca(3);
    flags[2] = true;
    assert(flags[2] != false);
    return 0;
}
