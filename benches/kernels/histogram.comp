#version 450
#extension GL_EXT_shader_8bit_storage : require
layout(local_size_x = 256) in;
layout(push_constant) uniform Scalars { int n; };
layout(binding = 0) readonly buffer Array0 { uint8_t x[]; };
layout(binding = 1) buffer Array1 { int bins[]; };

void main() {
    int i = int(gl_GlobalInvocationID.x);
    if (i < n) atomicAdd(bins[int(x[i])], 1);
}
