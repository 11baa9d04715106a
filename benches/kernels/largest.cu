extern "C" __global__ void largest(int n, const int *x, int *result) {
    __shared__ int partial[256];
    int i = blockIdx.x * blockDim.x + threadIdx.x, t = threadIdx.x;
    partial[t] = i < n ? x[i] : 0;
    __syncthreads();
    for (int apart = 128; apart > 0; apart /= 2) {
        if (t < apart) partial[t] = max(partial[t], partial[t + apart]);
        __syncthreads();
    }
    if (t == 0) atomicMax(&result[0], partial[0]);
}
