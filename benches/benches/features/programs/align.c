// Dynamic programming, in which each cell waits for its neighbours.
#include <stdio.h>
#include <stdlib.h>

static int least(int a, int b) { return a < b ? a : b; }

int distance(int n, const char *a, const char *b, int cost[n + 1][n + 1]) {
    for (int i = 0; i <= n; i++) cost[i][0] = cost[0][i] = i;
    for (int i = 1; i <= n; i++)
        for (int j = 1; j <= n; j++) {
            int change = cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]);
            cost[i][j] = least(change, least(cost[i - 1][j], cost[i][j - 1]) + 1);
        }
    return cost[n][n];
}

int main(void) {
    int n = 500, total = 0;
    char *text = malloc(2 * n + 100);
    void *cost = malloc(sizeof(int[n + 1][n + 1]));
    unsigned state = 1;
    for (int i = 0; i < 2 * n + 100; i++) text[i] = "ACGT"[(state = state * 1664525 + 1013904223) >> 30];
    for (int shift = 0; shift < 100; shift++) total += distance(n, text, text + n + shift, cost);
    printf("%d\n", total);
}
