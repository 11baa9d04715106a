// Designators, elided braces, strings and addresses, in static and in automatic storage.
#include "check.h"

struct Point { int x, y; };
struct Shape { char name[4]; struct Point corners[2]; union { int id; char code[4]; }; float weight; };
struct Node { struct Node *next; const char *text; int (*get)(void); };
struct Tail { int n; short items[]; };

static int seven(void) { return 7; }
extern struct Node second;
struct Node first = {&second, "first" + 1, seven}, second = {.next = &first, .get = &seven};
static int sparse[] = {[5] = 1, 2, [1 ... 3] = 9, [2] = 4};
static int *inside = &sparse[6], *literal = (int[]){1, 2, 3};
static struct Tail tail = {2, {10, 20}};
static const double folded = 1 / 3.0f + (1 ? 2 : 1 / 0);
int tentative[], tentative[3];

#define SHAPES(storage)                                                                                  \
    storage struct Shape flat = {"abcd", 1, 2, 3, 4, 5, 6.5f};                                           \
    storage struct Shape picked = {.corners[1].x = 3, 4, 5, .name = {"ab"}, .corners[0] = {.y = 2}};     \
    storage struct Shape again = {.corners = {{1, 2}, {3, 4}}, .corners[1] = {5}, .code[1] = 1};         \
    storage struct Point line[] = {1, 2, {3}, [3].y = 8, 9};                                             \
    storage char rows[][3] = {"a", {'b'}, "cde"};                                                        \
    CHECK(flat.name[3] == 'd' && flat.corners[1].x == 3 && flat.id == 5 && flat.weight == 6.5f);         \
    CHECK(picked.corners[1].y == 4 && picked.id == 5 && !picked.name[3] && picked.corners[0].y == 2);    \
    CHECK(again.corners[0].y == 2 && again.corners[1].x == 5 && !again.corners[1].y && again.id == 256); \
    CHECK(sizeof line == 40 && !line[1].y && line[3].y == 8 && line[4].x == 9 && !line[2].x);            \
    CHECK(sizeof rows == 9 && !rows[0][2] && rows[1][0] == 'b' && rows[2][2] == 'e');

TEST(automatic) { SHAPES() return 0; }
TEST(lasting) { SHAPES(static) return 0; }

TEST(addresses) {
    CHECK(first.next->next == &first && *first.text == 'i' && second.get() == 7 && !second.text);
    CHECK(sizeof sparse == 28 && *inside == 2 && sparse[2] == 4 && sparse[3] == 9 && !sparse[4]);
    CHECK(literal[2] == 3 && tail.items[1] == 20 && folded == 1 / 3.0f + 2 && sizeof tentative == 12);
    return 0;
}

TEST(values) {
    int calls = 0, same[4] = {[0 ... 3] = ++calls}, scalar = {3};
    struct Point p = {1, 2}, pair[2] = {p, 3};
    CHECK(calls == 1 && same[3] == 1 && scalar == 3 && pair[0].y == 2 && pair[1].x == 3);
    p = (struct Point){p.y, p.x};
    CHECK(p.x == 2 && p.y == 1 && ++(int){4} == 5);
    for (int i = 0; i < 2; i++) {
        int table[100] = {[0 ... 89] = 1};
        CHECK(table[89]++ == 1 && table[90]++ == 0);
    }
    return 0;
}

#define EIGHT(x) x, x + 1, x + 2, x + 3, x + 4, x + 5, x + 6, x + 7

TEST(local_tables) {
    const short fixed[] = {EIGHT(0), EIGHT(8), EIGHT(16), EIGHT(24), EIGHT(32), EIGHT(40), EIGHT(48), EIGHT(56), 64};
    for (int round = 0; round < 2; round++) {
        int own[70] = {EIGHT(0), EIGHT(8), EIGHT(16), EIGHT(24), EIGHT(32), EIGHT(40), EIGHT(48), EIGHT(56), 64};
        CHECK(own[63 + round]++ == fixed[63 + round] && own[63] == 64 - round && own[69] == 0 && sizeof fixed == 130);
    }
    return 0;
}
