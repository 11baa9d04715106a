#include <stdint.h>

extern "C" __global__ void sobel(int n, const uint8_t *a, uint8_t *b) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < 1 || y < 1 || x >= n - 1 || y >= n - 1) return;
    int at = y * n + x;
    int nw = int(a[at - n - 1]), north = int(a[at - n]), ne = int(a[at - n + 1]), west = int(a[at - 1]);
    int sw = int(a[at + n - 1]), south = int(a[at + n]), se = int(a[at + n + 1]), east = int(a[at + 1]);
    int edge = abs(ne + 2 * east + se - nw - 2 * west - sw) + abs(sw + 2 * south + se - nw - 2 * north - ne);
    b[at] = uint8_t(min(edge, 255));
}
