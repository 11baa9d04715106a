// Counts of each byte.
#include <stdint.h>

void histogram(int n, const uint8_t *x, int *bins) {
    //omp parallel for reduction(+ : bins[:256])
    for (int i = 0; i < n; i++) bins[x[i]]++;
}
