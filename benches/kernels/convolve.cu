extern "C" __global__ void convolve(int n, const float *weights, const float *a, float *b) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= n || y >= n) return;
    float sum = 0;
    for (int dy = -2; dy <= 2; dy++)
        for (int dx = -2; dx <= 2; dx++) {
            int row = min(max(y + dy, 0), n - 1), column = min(max(x + dx, 0), n - 1);
            sum += weights[(dy + 2) * 5 + dx + 2] * a[row * n + column];
        }
    b[y * n + x] = sum;
}
