#include <stdint.h>

extern "C" __global__ void grayscale(int n, const uint8_t *rgb, uint8_t *gray) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    gray[i] = uint8_t((77 * int(rgb[3 * i]) + 150 * int(rgb[3 * i + 1]) + 29 * int(rgb[3 * i + 2])) >> 8);
}
