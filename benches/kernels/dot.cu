extern "C" __global__ void dot(int n, const float *x, const float *y, float *result) {
    __shared__ float partial[256];
    int i = blockIdx.x * blockDim.x + threadIdx.x, t = threadIdx.x;
    partial[t] = i < n ? x[i] * y[i] : 0.0f;
    __syncthreads();
    for (int apart = 128; apart > 0; apart /= 2) {
        if (t < apart) partial[t] += partial[t + apart];
        __syncthreads();
    }
    if (t == 0) atomicAdd(&result[0], partial[0]);
}
