// Follows pointers while, part of the way through, the arrays at their ends go to a device.
#include <stdio.h>
#include <stdlib.h>

struct node {
    struct node *next;
    unsigned *values;
};

void stir(int n, int rounds, unsigned *values) {
    for (int i = 0; i < n; i++)
        for (int round = 0; round < rounds; round++) values[i] = values[i] * 69069 + i + (values[i] >> 9);
}

int main(int argc, char **argv) {
    int n = atoi(argv[1]);
    void (*volatile change)(int, int, unsigned *) = stir;
    struct node *list = NULL;
    for (int i = 0; i < 3; i++) {
        struct node *node = malloc(sizeof *node);
        *node = (struct node){list, calloc(n, sizeof(unsigned))};
        list = node;
    }
    unsigned sum = 0;
    for (int step = 0; step < 6; step++)
        for (struct node *node = list; node; node = node->next) {
            unsigned before = node->values[step] * 3 + sum;
            if (step == 1) change(n, 300, node->values);
            if (step >= 3) stir(n, 300, node->values);
            sum = before ^ node->values[n - 1 - step];
            node->values[step + 1] += sum;
        }
    printf("%u\n", sum);
}
