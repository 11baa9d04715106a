// Streaming against the grain: one side is always strided.
void transpose(int n, const float *a, float *t) {
    //omp parallel for
    for (int y = 0; y < n; y++)
        for (int x = 0; x < n; x++) t[y * n + x] = a[x * n + y];
}
