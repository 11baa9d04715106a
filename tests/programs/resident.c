// Has no loop that is parallel, and yet leaves the array on the device between its calls.
#include <stdio.h>
#include <stdlib.h>

void fill(int n, float *a), step(int n, float *a);
float ends(int n, const float *a);

int main(int argc, char **argv) {
    int n = atoi(argv[1]);
    float *a = malloc(n * sizeof *a);
    void (*volatile advance)(int, float *) = step;
    fill(n, a);
    for (int t = 0; t < 10; t++) advance(n, a);
    printf("%g\n", ends(n, a));
    if (argc > 2) step(n + 1, a);
    free(a);
    return 3;
}
