// Recursion over an array.
#include <stdio.h>
#include <stdlib.h>

static void sort(int *keys, int count) {
    if (count < 2) return;
    int pivot = keys[count / 2], low = 0, high = count - 1;
    while (low <= high) {
        while (keys[low] < pivot) low++;
        while (keys[high] > pivot) high--;
        if (low > high) break;
        int held = keys[low];
        keys[low++] = keys[high];
        keys[high--] = held;
    }
    sort(keys, high + 1);
    sort(keys + low, count - low);
}

int main(void) {
    int count = 1 << 20, *keys = malloc(count * sizeof *keys);
    unsigned state = 1;
    for (int i = 0; i < count; i++) keys[i] = (state = state * 1664525 + 1013904223) >> 4;
    sort(keys, count);
    printf("%d %d\n", keys[count / 3], keys[count / 2]);
}
