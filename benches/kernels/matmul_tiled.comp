#version 450
// The matrix product with an 8 by 8 tile of the result in each invocation's registers.
#extension GL_EXT_control_flow_attributes : require
layout(local_size_x = 8, local_size_y = 8) in;
layout(push_constant) uniform Scalars { int n; };
layout(binding = 0) readonly buffer Array0 { float a[]; };
layout(binding = 1) readonly buffer Array1 { float b[]; };
layout(binding = 2) buffer Array2 { float c[]; };

#define EACH(index) [[unroll]] for (int index = 0; index < 8; index++)

void main() {
    int j = 8 * int(gl_GlobalInvocationID.x), i = 8 * int(gl_GlobalInvocationID.y);
    if (i >= n || j >= n) return;
    float sum[8][8];
    EACH(y) EACH(x) sum[y][x] = 0;
    for (int k = 0; k < n; k++) {
        float left[8], right[8];
        EACH(y) left[y] = a[min(i + y, n - 1) * n + k];
        EACH(x) right[x] = b[k * n + min(j + x, n - 1)];
        EACH(y) EACH(x) sum[y][x] += left[y] * right[x];
    }
    EACH(y) EACH(x) if (i + y < n && j + x < n) c[(i + y) * n + j + x] = sum[y][x];
}
