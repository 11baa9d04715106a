#version 450
layout(local_size_x = 256) in;
layout(push_constant) uniform Scalars { int n; };
layout(binding = 0) readonly buffer Array0 { double b[]; };
layout(binding = 1) readonly buffer Array1 { double c[]; };
layout(binding = 2) buffer Array2 { double a[]; };

void main() {
    int i = int(gl_GlobalInvocationID.x);
    if (i < n) a[i] = b[i] + 3.0 * c[i];
}
