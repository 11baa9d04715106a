// Bytes in a stencil: the strength of edges.
#include <stdint.h>
#include <stdlib.h>

void sobel(int n, const uint8_t *a, uint8_t *b) {
    //omp parallel for
    for (int y = 1; y < n - 1; y++)
        for (int x = 1; x < n - 1; x++) {
            int at = y * n + x;
            int nw = a[at - n - 1], north = a[at - n], ne = a[at - n + 1], west = a[at - 1];
            int sw = a[at + n - 1], south = a[at + n], se = a[at + n + 1], east = a[at + 1];
            int edge = abs(ne + 2 * east + se - nw - 2 * west - sw) + abs(sw + 2 * south + se - nw - 2 * north - ne);
            b[at] = edge < 255 ? edge : 255;
        }
}
