// A compressor's search for repeats: bytes, and arrays that are reached through a struct.
#include <stdio.h>
#include <stdlib.h>

enum { SIZE = 1 << 21, WINDOW = 1 << 15 };

struct search {
    unsigned char *text;
    int *newest, *older;
};

static int longest_match(struct search *search, int at) {
    unsigned char *here = search->text + at;
    int hash = (here[0] << 10 ^ here[1] << 5 ^ here[2]) % WINDOW, best = 0, tries = 32;
    for (int other = search->newest[hash]; other && at - other < WINDOW && tries--;) {
        int length = 0;
        while (length < 200 && search->text[other + length] == here[length]) length++;
        if (length > best) best = length;
        other = search->older[other % WINDOW];
    }
    search->older[at % WINDOW] = search->newest[hash];
    search->newest[hash] = at;
    return best;
}

int (*find)(struct search *, int) = longest_match;

int main(void) {
    struct search search = {malloc(SIZE), calloc(WINDOW, sizeof(int)), calloc(WINDOW, sizeof(int))};
    unsigned state = 1, pieces = 0;
    for (int i = 0; i < SIZE; i++) search.text[i] = 'a' + ((state = state * 1664525 + 1013904223) >> 29);
    for (int at = 1; at < SIZE - 256; pieces++) at += 1 + find(&search, at);
    printf("%u\n", pieces);
}
