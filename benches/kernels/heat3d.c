// A seven-point stencil in three dimensions.
void heat3d(int n, const float *a, float *b) {
    //omp parallel for
    for (int z = 1; z < n - 1; z++)
        for (int y = 1; y < n - 1; y++)
            for (int x = 1; x < n - 1; x++) {
                int at = (z * n + y) * n + x;
                float around = a[at - 1] + a[at + 1] + a[at - n] + a[at + n] + a[at - n * n] + a[at + n * n];
                b[at] = 0.4f * a[at] + 0.1f * around;
            }
}
