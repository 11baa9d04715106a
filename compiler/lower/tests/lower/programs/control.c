#include <assert.h>

static int calls;
static int count(int x) { return calls++, x; }

static int into_a_loop(int n) {
    int total = 0;
    if (n & 1) goto inside;
    while (n > 0) {
        total += 10;
    inside:
        total++, n--;
    }
    return total;
}

static int past_a_declaration(int n) {
    switch (n) {
        int kept;
    case 0:;
        int once = 5;
        kept = once;
        if (0)
    case 1 ... 3: kept = 7;
        return kept;
    }
    return -1;
}

static int swaps(int n) {
    int a = 1, b = 2;
    do {
        int t = a;
        a = b, b = t;
        if (n == 2) continue;
        for (;;) break;
    } while (--n);
    return 10 * a + b;
}

static long rows(int n) {
    long total = 0;
again:;
    int grid[n][n + 1];
    for (int i = 0; i < n; i++) {
        char scratch[i + 1];
        grid[i][n] = scratch[i] = i;
        if (i % 2) continue;
        total += sizeof scratch + grid[i][n];
    }
    if (--n) goto again;
    return total + sizeof grid;
}

int main(void) {
    assert(!(count(0) && count(1)) && (count(1) || count(1)) && (count(1) ? count(2) : count(3)) == 2 && calls == 4);
    assert(into_a_loop(2) == 22 && into_a_loop(3) == 23);
    assert(past_a_declaration(0) == 5 && past_a_declaration(2) == 7 && past_a_declaration(4) == -1);
    assert(swaps(3) == 21 && swaps(4) == 12);
    assert(rows(3) == 16);
    return 0;
}
