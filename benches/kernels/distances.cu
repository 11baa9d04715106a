extern "C" __global__ void distances(int n, int m, const float *p, const float *q, float *d) {
    int j = blockIdx.x * blockDim.x + threadIdx.x, i = blockIdx.y * blockDim.y + threadIdx.y;
    if (i >= n || j >= n) return;
    float sum = 0;
    for (int k = 0; k < m; k++) sum += fabsf(p[i * m + k] - q[j * m + k]);
    d[i * n + j] = sum;
}
