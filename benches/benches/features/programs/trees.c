// Small allocations, and pointers to follow.
#include <stdio.h>
#include <stdlib.h>

struct node {
    struct node *left, *right;
    unsigned key;
};

static struct node *insert(struct node *root, unsigned key) {
    struct node **place = &root;
    while (*place) place = key < (*place)->key ? &(*place)->left : &(*place)->right;
    *place = malloc(sizeof **place);
    **place = (struct node){.key = key};
    return root;
}

static int fell(struct node *tree) {
    if (!tree) return 0;
    int left = fell(tree->left), right = fell(tree->right);
    free(tree);
    return 1 + (left > right ? left : right);
}

int main(void) {
    unsigned state = 1, heights = 0;
    for (int round = 0; round < 100; round++) {
        struct node *tree = NULL;
        for (int i = 0; i < 5000; i++) tree = insert(tree, state = state * 1664525 + 1013904223);
        heights += fell(tree);
    }
    printf("%u\n", heights);
}
