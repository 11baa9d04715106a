// A sum, as CUDA programmers write it: shuffles within a warp, shared memory between warps.
__device__ float warp_sum(float value) {
    for (int step = warpSize / 2; step > 0; step /= 2) value += __shfl_down_sync(0xffffffff, value, step);
    return value;
}

__global__ void sum(int n, const float *x, float *total) {
    __shared__ float of_warp[32];
    int lane = threadIdx.x % warpSize, warp = threadIdx.x / warpSize;
    float value = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) value += x[i];
    value = warp_sum(value);
    if (lane == 0) of_warp[warp] = value;
    __syncthreads();
    if (warp > 0) return;
    value = warp_sum(lane < blockDim.x / warpSize ? of_warp[lane] : 0);
    if (lane == 0) atomicAdd(total, value);
}
