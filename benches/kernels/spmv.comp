#version 450
layout(local_size_x = 256) in;
layout(push_constant) uniform Scalars { int n; };
layout(binding = 0) readonly buffer Array0 { int start[]; };
layout(binding = 1) readonly buffer Array1 { int column[]; };
layout(binding = 2) readonly buffer Array2 { float value[]; };
layout(binding = 3) readonly buffer Array3 { float x[]; };
layout(binding = 4) buffer Array4 { float y[]; };

void main() {
    int i = int(gl_GlobalInvocationID.x);
    if (i >= n) return;
    float sum = 0;
    for (int k = start[i]; k < start[i + 1]; k++) sum += value[k] * x[column[k]];
    y[i] = sum;
}
