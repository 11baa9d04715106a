#version 450
layout(local_size_x = 16, local_size_y = 16) in;
layout(push_constant) uniform Scalars { int n; };
layout(binding = 0) readonly buffer Array0 { float weights[]; };
layout(binding = 1) readonly buffer Array1 { float a[]; };
layout(binding = 2) buffer Array2 { float b[]; };

void main() {
    int x = int(gl_GlobalInvocationID.x), y = int(gl_GlobalInvocationID.y);
    if (x >= n || y >= n) return;
    float sum = 0;
    for (int dy = -2; dy <= 2; dy++)
        for (int dx = -2; dx <= 2; dx++) {
            int row = clamp(y + dy, 0, n - 1), column = clamp(x + dx, 0, n - 1);
            sum += weights[(dy + 2) * 5 + dx + 2] * a[row * n + column];
        }
    b[y * n + x] = sum;
}
