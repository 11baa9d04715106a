#version 450
#extension GL_EXT_shader_atomic_float : require
layout(local_size_x = 256) in;
layout(push_constant) uniform Scalars { int n; };
layout(binding = 0) readonly buffer Array0 { float x[]; };
layout(binding = 1) readonly buffer Array1 { float y[]; };
layout(binding = 2) buffer Array2 { float result[]; };
shared float partial[256];

void main() {
    int i = int(gl_GlobalInvocationID.x), t = int(gl_LocalInvocationID.x);
    partial[t] = i < n ? x[i] * y[i] : 0.0;
    barrier();
    for (int apart = 128; apart > 0; apart /= 2) {
        if (t < apart) partial[t] += partial[t + apart];
        barrier();
    }
    if (t == 0) atomicAdd(result[0], partial[0]);
}
