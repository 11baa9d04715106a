// A 5 by 5 filter that clamps at the edges.
static int clamp(int v, int low, int high) { return v < low ? low : v > high ? high : v; }

void convolve(int n, const float *weights, const float *a, float *b) {
    //omp parallel for
    for (int y = 0; y < n; y++)
        for (int x = 0; x < n; x++) {
            float sum = 0;
            for (int dy = -2; dy <= 2; dy++)
                for (int dx = -2; dx <= 2; dx++) {
                    int row = clamp(y + dy, 0, n - 1), column = clamp(x + dx, 0, n - 1);
                    sum += weights[(dy + 2) * 5 + dx + 2] * a[row * n + column];
                }
            b[y * n + x] = sum;
        }
}
