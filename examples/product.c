// A matrix product, as a textbook writes it.
void product(int n, int m, int k, const float a[n][k], const float b[k][m], float c[n][m]) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) {
            c[i][j] = 0;
            for (int p = 0; p < k; p++) c[i][j] += a[i][p] * b[p][j];
        }
}
