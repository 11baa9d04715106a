// Streaming in double precision: STREAM's triad.
void triad(int n, const double *b, const double *c, double *a) {
    //omp parallel for
    for (int i = 0; i < n; i++) a[i] = b[i] + 3.0 * c[i];
}
