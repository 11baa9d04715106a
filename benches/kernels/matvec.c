// A sum along each row: the matrix-vector product.
void matvec(int n, const float *a, const float *x, float *y) {
    //omp parallel for
    for (int i = 0; i < n; i++) {
        float sum = 0;
        for (int k = 0; k < n; k++) sum += a[i * n + k] * x[k];
        y[i] = sum;
    }
}
