extern "C" __global__ void softmax(int n, int m, const float *x, float *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float top = x[i * m], sum = 0;
    for (int k = 1; k < m; k++) top = fmaxf(top, x[i * m + k]);
    for (int k = 0; k < m; k++) sum += expf(x[i * m + k] - top);
    for (int k = 0; k < m; k++) y[i * m + k] = expf(x[i * m + k] - top) / sum;
}
