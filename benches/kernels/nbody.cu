extern "C" __global__ void nbody(int n, const float *p, float *a) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float x = p[3 * i], y = p[3 * i + 1], z = p[3 * i + 2], ax = 0, ay = 0, az = 0;
    for (int j = 0; j < n; j++) {
        float dx = p[3 * j] - x, dy = p[3 * j + 1] - y, dz = p[3 * j + 2] - z;
        float r2 = dx * dx + dy * dy + dz * dz + 0.01f;
        float s = 1.0f / (r2 * sqrtf(r2));
        ax += dx * s, ay += dy * s, az += dz * s;
    }
    a[3 * i] = ax, a[3 * i + 1] = ay, a[3 * i + 2] = az;
}
