#version 450
layout(local_size_x = 16, local_size_y = 16) in;
layout(push_constant) uniform Scalars { int n; };
layout(binding = 0) readonly buffer Array0 { float a[]; };
layout(binding = 1) buffer Array1 { float b[]; };

void main() {
    int x = int(gl_GlobalInvocationID.x), y = int(gl_GlobalInvocationID.y);
    if (x < 1 || y < 1 || x >= n - 1 || y >= n - 1) return;
    int at = y * n + x;
    b[at] = 0.2 * (a[at] + a[at - 1] + a[at + 1] + a[at - n] + a[at + n]);
}
