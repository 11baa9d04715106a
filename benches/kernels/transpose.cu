extern "C" __global__ void transpose(int n, const float *a, float *t) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < n && y < n) t[y * n + x] = a[x * n + y];
}
