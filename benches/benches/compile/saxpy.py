"""kernels/saxpy.c in Taichi, on Vulkan."""

import taichi as ti  # type: ignore[import-not-found, import-untyped, unused-ignore]

ti.init(arch=ti.vulkan, enable_fallback=False)
x, y = ti.field(ti.f32, 3), ti.field(ti.f32, 3)


@ti.kernel
def saxpy(a: float):  # type: ignore[no-untyped-def, unused-ignore]  # Taichi refuses `-> None`.
    for i in x:
        y[i] = a * x[i] + y[i]


for index in range(3):
    x[index], y[index] = index + 1, 10
saxpy(2)
print(y[0], y[1], y[2])
