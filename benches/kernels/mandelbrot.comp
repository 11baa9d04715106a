#version 450
layout(local_size_x = 16, local_size_y = 16) in;
layout(push_constant) uniform Scalars { int n; float pitch; };
layout(binding = 0) buffer Array0 { int counts[]; };

void main() {
    int x = int(gl_GlobalInvocationID.x), y = int(gl_GlobalInvocationID.y);
    if (x >= n || y >= n) return;
    float re = float(x) * pitch - 2.0, im = float(y) * pitch - 1.25, a = 0, b = 0;
    int count = 0;
    while (count < 256 && a * a + b * b <= 4.0) {
        float next = a * a - b * b + re;
        b = 2.0 * a * b + im;
        a = next;
        count++;
    }
    counts[y * n + x] = count;
}
