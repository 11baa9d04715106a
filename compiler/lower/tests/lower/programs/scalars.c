#include <assert.h>
#include <stdint.h>

static int id(int x) { return x; }
static double real(double x) { return x; }

int main(void) {
    int minus = id(-7), two = id(2);
    assert(minus / two == -3 && minus % two == -1 && minus >> 1 == -4 && (unsigned)minus >> 29 == 7);
    assert(minus < two && !((unsigned)minus < (unsigned)two) && two >= minus);
    assert((uint8_t)minus == 249 && (int64_t)(unsigned)minus == 4294967289 && (uint64_t)minus == -7ull);
    assert((float)(uint8_t)minus == 249 && (double)(unsigned)minus == 4294967289.0 && (double)(_Bool)two == 1);
    assert((int)real(-2.9) == -2 && (uint8_t)real(200.5) == 200 && (uint64_t)real(1e19) == 10000000000000000000u);

    double nan = real(0) / real(0);
    assert(nan != nan && !(nan >= nan) && (_Bool)nan && 1 / -real(0) < 0);
    _Float16 small = real(2049);
    assert(small == 2048);

    uint8_t byte = 255;
    _Bool flag = 0;
    assert(byte++ == 255 && byte == 0 && --byte == 255 && (byte /= -1) == 1);
    assert(--flag == 1 && (flag += 1) == 1);

    int a[4] = {0}, *p = a;
    *p++ += 5, *p++ = 6;
    assert(a[0] == 5 && a[1] == 6 && p - a == 2 && p > a && (int *)(intptr_t)p == &a[2] && (p - two)[1] == 6);
    assert((id(0) ?: 4) == 4 && ({ int t = two; t * t; }) == 4);
    return 0;
}
