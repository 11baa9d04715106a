#version 450
layout(local_size_x = 256) in;
layout(push_constant) uniform Scalars { int n; };
layout(binding = 0) readonly buffer Array0 { int x[]; };
layout(binding = 1) buffer Array1 { int result[]; };
shared int partial[256];

void main() {
    int i = int(gl_GlobalInvocationID.x), t = int(gl_LocalInvocationID.x);
    partial[t] = i < n ? x[i] : 0;
    barrier();
    for (int apart = 128; apart > 0; apart /= 2) {
        if (t < apart) partial[t] = max(partial[t], partial[t + apart]);
        barrier();
    }
    if (t == 0) atomicMax(result[0], partial[0]);
}
