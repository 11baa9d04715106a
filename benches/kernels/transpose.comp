#version 450
layout(local_size_x = 16, local_size_y = 16) in;
layout(push_constant) uniform Scalars { int n; };
layout(binding = 0) readonly buffer Array0 { float a[]; };
layout(binding = 1) buffer Array1 { float t[]; };

void main() {
    int x = int(gl_GlobalInvocationID.x), y = int(gl_GlobalInvocationID.y);
    if (x < n && y < n) t[y * n + x] = a[x * n + y];
}
