#version 450
layout(local_size_x = 64) in;
layout(push_constant) uniform Scalars { int n; };
layout(binding = 0) readonly buffer Array0 { float a[]; };
layout(binding = 1) readonly buffer Array1 { float x[]; };
layout(binding = 2) buffer Array2 { float y[]; };

void main() {
    int i = int(gl_GlobalInvocationID.x);
    if (i >= n) return;
    float sum = 0;
    for (int k = 0; k < n; k++) sum += a[i * n + k] * x[k];
    y[i] = sum;
}
