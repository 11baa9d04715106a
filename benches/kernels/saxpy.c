// Streaming: two reads and a write for one multiply-add.
void saxpy(int n, float a, const float *x, float *y) {
    //omp parallel for
    for (int i = 0; i < n; i++) y[i] = a * x[i] + y[i];
}
