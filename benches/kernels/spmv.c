// Sparse: a compressed-row matrix times a vector.
void spmv(int n, const int *start, const int *column, const float *value, const float *x, float *y) {
    //omp parallel for
    for (int i = 0; i < n; i++) {
        float sum = 0;
        for (int k = start[i]; k < start[i + 1]; k++) sum += value[k] * x[column[k]];
        y[i] = sum;
    }
}
