#include <stdint.h>

extern "C" __global__ void histogram(int n, const uint8_t *x, int *bins) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) atomicAdd(&bins[int(x[i])], 1);
}
