#version 450
layout(local_size_x = 64) in;
layout(push_constant) uniform Scalars { int n; };
layout(binding = 0) readonly buffer Array0 { float p[]; };
layout(binding = 1) buffer Array1 { float a[]; };

void main() {
    int i = int(gl_GlobalInvocationID.x);
    if (i >= n) return;
    float x = p[3 * i], y = p[3 * i + 1], z = p[3 * i + 2], ax = 0, ay = 0, az = 0;
    for (int j = 0; j < n; j++) {
        float dx = p[3 * j] - x, dy = p[3 * j + 1] - y, dz = p[3 * j + 2] - z;
        float r2 = dx * dx + dy * dy + dz * dz + 0.01;
        float s = 1.0 / (r2 * sqrt(r2));
        ax += dx * s, ay += dy * s, az += dz * s;
    }
    a[3 * i] = ax, a[3 * i + 1] = ay, a[3 * i + 2] = az;
}
