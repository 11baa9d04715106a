#version 450
layout(local_size_x = 64) in;
layout(push_constant) uniform Scalars { int n; int m; };
layout(binding = 0) readonly buffer Array0 { float x[]; };
layout(binding = 1) buffer Array1 { float y[]; };

void main() {
    int i = int(gl_GlobalInvocationID.x);
    if (i >= n) return;
    float top = x[i * m], sum = 0;
    for (int k = 1; k < m; k++) top = max(top, x[i * m + k]);
    for (int k = 0; k < m; k++) sum += exp(x[i * m + k] - top);
    for (int k = 0; k < m; k++) y[i * m + k] = exp(x[i * m + k] - top) / sum;
}
