extern "C" __global__ void triad(int n, const double *b, const double *c, double *a) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) a[i] = b[i] + 3.0 * c[i];
}
