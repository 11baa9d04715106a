#version 450
layout(local_size_x = 16, local_size_y = 16) in;
layout(push_constant) uniform Scalars { int n; };
layout(binding = 0) readonly buffer Array0 { float a[]; };
layout(binding = 1) buffer Array1 { float b[]; };

void main() {
    int x = int(gl_GlobalInvocationID.x), y = int(gl_GlobalInvocationID.y), z = int(gl_GlobalInvocationID.z);
    if (x < 1 || y < 1 || z < 1 || x >= n - 1 || y >= n - 1 || z >= n - 1) return;
    int at = (z * n + y) * n + x;
    float around = a[at - 1] + a[at + 1] + a[at - n] + a[at + n] + a[at - n * n] + a[at + n * n];
    b[at] = 0.4 * a[at] + 0.1 * around;
}
