// Sizes, offsets and bits as GCC lays them out on x86-64.
#include <stddef.h>
#include <string.h>
#include "check.h"

struct Mixed { char tag; double value; short pair[3]; };
struct Bits { unsigned low : 3; int mid : 5; char c; long wide : 40; unsigned : 0; _Bool flag : 1; };
struct Crossing { char a : 7; char b : 3; short c : 12; int : 5; };
struct __attribute__((packed)) Packed { char a; int b; unsigned c : 13, d : 20; };
struct Aligned { char a; _Alignas(32) char b; } __attribute__((aligned(64)));
struct Flexible { short n; long items[]; };
union Either { char bytes[5]; int word; unsigned bits : 9; };
struct Nested { char a; struct { short b; union { int c; char d; }; }; long double e; };
#pragma pack(push, 2)
struct Narrow { char a; long b; };
#pragma pack(pop)
struct Empty {};
enum __attribute__((packed)) Small { TINY = 200 };
enum Wide { HUGE_ONE = 1l << 40 };

#define LAYOUT(T, size, align) _Static_assert(sizeof(T) == size && _Alignof(T) == align, #T)
LAYOUT(struct Mixed, 24, 8);
LAYOUT(struct Bits, 16, 8);
LAYOUT(struct Crossing, 6, 2);
LAYOUT(struct Packed, 10, 1);
LAYOUT(struct Aligned, 64, 64);
LAYOUT(struct Flexible, 8, 8);
LAYOUT(union Either, 8, 4);
LAYOUT(struct Nested, 32, 16);
LAYOUT(struct Narrow, 10, 2);
LAYOUT(struct Empty, 0, 1);
LAYOUT(enum Small, 1, 1);
LAYOUT(enum Wide, 8, 8);
_Static_assert(offsetof(struct Mixed, pair[2]) == 20 && offsetof(struct Nested, d) == 8, "");
_Static_assert((size_t) & ((struct Aligned *)0)->b == 32, "");

TEST(bit_fields) {
    struct Bits b = {9, 17, 'x', -1, 2};
    CHECK(b.low == 1 && b.mid == -15 && b.c == 'x' && b.wide == -1 && b.flag == 1);
    CHECK(b.low - 2 < 0 && (b.low = 15) == 7 && b.low++ == 7 && b.low == 0 && --b.low == 7);
    b.wide = 1l << 39, b.mid /= -3;
    CHECK(b.wide == -(1l << 39) && b.mid == 5 && b.c == 'x');
    static struct Packed p = {1, 2, 0x1fff, 0x12345};
    CHECK(memcmp(&p, "\1\2\0\0\0\xff\xbf\x68\x24\0", 10) == 0 && p.d == 0x12345);
    return 0;
}

typedef float aligned_float __attribute__((aligned(16)));
typedef aligned_float also_aligned;
struct Plain { int a; };
typedef struct Plain Raised __attribute__((aligned(32)));

TEST(typedef_alignment) {
    struct { char c; also_aligned f; } s;
    _Alignas(64) char bytes[3];
    CHECK(sizeof s == 32 && _Alignof(Raised) == 32 && _Alignof(struct Plain) == 4 && __alignof__(bytes) == 64);
    return 0;
}

struct __attribute__((packed)) Three { unsigned low : 3; int high : 21; };
static const struct Three threes[] = {{5, -70000}, {1, 2}};

TEST(bit_fields_across_bytes) {
    struct Three copy[2] = {threes[0], threes[1]};
    copy[0].high -= 1;
    CHECK(sizeof copy == 6 && copy[0].low == 5 && copy[0].high == -70001 && copy[1].low == 1);
    CHECK((copy[1].high = 1 << 20) == -(1 << 20) && ((unsigned char *)copy)[5] == 0x80);
    return 0;
}
