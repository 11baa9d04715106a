extern "C" __global__ void mandelbrot(int n, float pitch, int *counts) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= n || y >= n) return;
    float re = float(x) * pitch - 2.0f, im = float(y) * pitch - 1.25f, a = 0, b = 0;
    int count = 0;
    while (count < 256 && a * a + b * b <= 4.0f) {
        float next = a * a - b * b + re;
        b = 2.0f * a * b + im;
        a = next;
        count++;
    }
    counts[y * n + x] = count;
}
