#include <assert.h>
#include <string.h>

struct Pair { int a, b; };
struct Bits { unsigned low : 3; int middle : 5; _Bool flag : 1; unsigned long wide : 40; };
struct __attribute__((packed)) Packed { char tag; int words[2]; struct Pair pair; };
#pragma pack(push, 2)
struct Tight { char tag; double value; };
#pragma pack(pop)

static const char *names[] = {"zero", "one" + 1};
static struct Pair flipped(struct Pair p) { return (struct Pair){p.b, p.a}; }

int main(void) {
    struct Pair p = {1, 2}, q = {.b = 9};
    p = flipped(p);
    assert(p.a == 2 && p.b == 1 && q.a == 0 && (p.a > 1 ? q : p).b == 9 && flipped(p.a ? p : q).a == 1);

    struct Bits bits = {9, -3, 2, -1};
    assert(bits.low == 1 && bits.middle == -3 && bits.flag == 1 && bits.wide == 0xffffffffff);
    assert((bits.middle = 17) == -15 && bits.low-- == 1 && --bits.low == 7 && bits.flag);

    struct Packed packed = {1, {2, 3}, {4, 5}}, *pointer = &packed;
    pointer->words[p.b] += pointer->pair.b;
    assert(sizeof packed == 17 && packed.words[1] == 8 && flipped(pointer->pair).a == 5);
    struct Tight tight[2] = {[1].value = 0.5};
    assert(sizeof tight == 20 && tight[p.b].value == 0.5);

    union { float real; unsigned char bytes[4]; } pun = {1.0f};
    char text[8] = "ab";
    memmove(text + 1, text, 3);
    assert(pun.bytes[3] == 0x3f && !memcmp(text, "aab\0\0\0\0", 8) && !strcmp(names[1], "ne"));

    for (int i = 0; i < 2; i++) assert(++(int[2]){i}[1] == 1);
    return 0;
}
