#version 450
#extension GL_EXT_shader_8bit_storage : require
layout(local_size_x = 16, local_size_y = 16) in;
layout(push_constant) uniform Scalars { int n; };
layout(binding = 0) readonly buffer Array0 { uint8_t a[]; };
layout(binding = 1) buffer Array1 { uint8_t b[]; };

void main() {
    int x = int(gl_GlobalInvocationID.x), y = int(gl_GlobalInvocationID.y);
    if (x < 1 || y < 1 || x >= n - 1 || y >= n - 1) return;
    int at = y * n + x;
    int nw = int(a[at - n - 1]), north = int(a[at - n]), ne = int(a[at - n + 1]), west = int(a[at - 1]);
    int sw = int(a[at + n - 1]), south = int(a[at + n]), se = int(a[at + n + 1]), east = int(a[at + 1]);
    int edge = abs(ne + 2 * east + se - nw - 2 * west - sw) + abs(sw + 2 * south + se - nw - 2 * north - ne);
    b[at] = uint8_t(min(edge, 255));
}
