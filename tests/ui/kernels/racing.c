void shift(int n, float x[n]) {
#pragma omp parallel for
    for (int i = 1; i < n; i++) x[i] = x[i - 1] + 1; // error: E0600
}
