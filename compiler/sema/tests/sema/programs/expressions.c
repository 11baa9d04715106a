// Conversions, operators and the GNU extensions.
#include "check.h"

#define IS(expression, T) _Generic((expression), T: 1, default: 0)
_Static_assert(IS(1u + 1l, long) && IS(1ul + 1ll, unsigned long long) && IS((char)1 << 1l, int), "");
_Static_assert(IS(1 < 2, int) && IS('a', int) && IS(1 ? 1 : 1.0f, float) && IS("a", char *), "");
_Static_assert(IS(1 ? (int *)0 : (void *)0, int *) && IS(1 ? (const int *)0 : (void *)1, const void *), "");
_Static_assert(-1 > 0u && -7 / 2 == -3 && -7 % 2 == -1 && (_Bool)0.5 && (unsigned char)-1 == 255, "");
_Static_assert(__builtin_choose_expr(sizeof(long) == 8, 1, "no") && __builtin_constant_p(1 + 2), "");

enum Colour { RED, GREEN = RED + 5, BLUE };
struct Outer { enum { INNER = 3 } kind; struct Inner { int v; } inner; };
typedef int Callback(int);
Callback twice;
int twice(int v) { return 2 * v; }
static int total;
static int bump(void) { return total += 10; }
static struct Inner make(int v) { return (struct Inner){v}; }
static int old_style(a, b) char a; float b; { return a + b; }

TEST(operators) {
    unsigned char small = 250;
    int values[4] = {1, 2, 3, 4}, *p = values, i = 0;
    float f = 1.5f;
    _Bool flag = 0;
    CHECK((small += 10) == 4 && (small -= 0.5) == 3 && (i += 2.9) == 2 && (f *= 2) == 3 && f++ == 3);
    CHECK(flag-- == 0 && flag == 1 && ++flag == 1);
    CHECK(2[values] == 3 && *p++ == 1 && (p += 2)[-1] == 3 && values - p == -3 && p - 1u == values + 2);
    total = 1, total += bump();
    CHECK(total == 22 && (0 ?: 5) == 5 && (i++ ?: 9) == 2 && i == 3 && (i, 7) == 7);
    CHECK(make(4).v == 4 && (i ? make(1) : make(2)).v == 1 && BLUE == 6 && INNER == 3);
    CHECK((****twice)(4) == 8 && old_style(1, 2.5) == 3 && __func__[0] == 'o');
    CHECK(({ int t = 3; t * t; }) == 9 && sizeof(i++) == 4 && i == 3);
    __auto_type copy = f;
    CHECK(IS(copy, float) && (void *)p + 4 == p + 1);
    return 0;
}

static int corner(int h, int w, int a[h][w]) { return w = 0, a[h - 1][sizeof *a / 4 - 1]; }

TEST(variable_lengths) {
    int n = 3;
    typedef int Row[n++];
    Row rows[n], *row = rows;
    for (int i = 0; i < 12; i++) rows[i / 3][i % 3] = i;
    CHECK(sizeof rows == 48 && n == 4 && (*++row)[1] == 4 && row - rows == 1 && corner(4, 3, rows) == 11);
    CHECK(((int(*)[n])rows)[2][0] == 8 && sizeof(char[n += 1]) == 5 && n == 5);
    return 0;
}

static int classify(long v) {
    switch (v) {
    case -1: return 1;
    case 10 ... 20: return 2;
    case 1l << 40: return 3;
    }
    return 0;
}

TEST(statements) {
    CHECK(classify(-1) == 1 && classify(15) == 2 && classify(1l << 40) == 3 && classify(0) == 0);
    int total = 1;
    { extern int shared_name; typedef char total; CHECK(sizeof(total) == 1 && shared_name == 12); }
    return total - 1;
}
int shared_name = 12;

TEST(excess_precision) {
    volatile _Float16 one = 1, near = 1.001f16;
    _Float16 large = 2048, sum = large + one + one;
    float square = near * near;
    CHECK(sum == 2050 && (_Float16)(large + one) + one == 2049 && large + one > large);
    CHECK(square == (float)near * near && -(near * near) == -square && sizeof(one + one) == 2);
    return 0;
}

TEST(wide_bit_fields) {
    struct { unsigned long u : 33; long s : 40; } b = {-1, -5};
    CHECK(b.u + 1 == 0 && b.u + 1l == 1l << 33 && b.u << 1 == 0x1fffffffe && -b.u == 1 && ~b.u == 0);
    CHECK(b.u == -1 && b.u + 1 - 1 == b.u && b.s / 2u == -2 && b.s * 1.0 == -5);
    return 0;
}

TEST(size_of_variable_array) {
    int width = 4, cells[2][4], (*rows)[width] = cells, i = 0;
    CHECK(sizeof rows[i++] == 16 && i == 1 && sizeof cells[i++] == 16 && i == 1);
    return 0;
}
