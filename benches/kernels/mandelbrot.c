// Divergent: each point leaves its loop at its own time.
void mandelbrot(int n, float pitch, int *counts) {
    //omp parallel for schedule(dynamic)
    for (int y = 0; y < n; y++)
        for (int x = 0; x < n; x++) {
            float re = x * pitch - 2.0f, im = y * pitch - 1.25f, a = 0, b = 0;
            int count = 0;
            while (count < 256 && a * a + b * b <= 4.0f) {
                float next = a * a - b * b + re;
                b = 2.0f * a * b + im;
                a = next;
                count++;
            }
            counts[y * n + x] = count;
        }
}
