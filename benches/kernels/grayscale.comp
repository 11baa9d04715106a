#version 450
#extension GL_EXT_shader_8bit_storage : require
layout(local_size_x = 256) in;
layout(push_constant) uniform Scalars { int n; };
layout(binding = 0) readonly buffer Array0 { uint8_t rgb[]; };
layout(binding = 1) buffer Array1 { uint8_t gray[]; };

void main() {
    int i = int(gl_GlobalInvocationID.x);
    if (i >= n) return;
    gray[i] = uint8_t((77 * int(rgb[3 * i]) + 150 * int(rgb[3 * i + 1]) + 29 * int(rgb[3 * i + 2])) >> 8);
}
