// A kernel may fill the device's shared memory, and still count at a barrier.
// run: fills x=i32[8192] out=i32[128]:0 --grid 1 --block 128
__global__ void fills(const int *x, int *out) {
    __shared__ int tile[8192];
    for (int i = threadIdx.x; i < 8192; i += blockDim.x) tile[i] = x[i];
    int positive = __syncthreads_count(x[threadIdx.x] > 0);
    out[threadIdx.x] = 1000 * positive + tile[0] + tile[8191 - 64 * threadIdx.x];
}
