"""The suite in Taichi, for the `taichi` peer.

Usage: in_taichi.py KERNEL OUTPUT_INDEX TYPE=VALUE|TYPE*=FILE ...
Each line of input is a number of runs, or `save`, which overwrites the output's file.
"""

# Taichi has no type stubs, and refuses a kernel that is declared to return None.
# mypy: allow-incomplete-defs, allow-untyped-defs, allow-untyped-decorators

import importlib
import sys
from typing import Any

np: Any = importlib.import_module("numpy")
ti: Any = importlib.import_module("taichi")
ti.init(arch=ti.vulkan, enable_fallback=False, offline_cache=False)

TYPES = {
    "int": (ti.i32, np.int32),
    "float": (ti.f32, np.float32),
    "double": (ti.f64, np.float64),
    "uint8_t": (ti.u8, np.uint8),
}
Array: Any = ti.types.ndarray(ndim=1)


@ti.kernel
def saxpy(n: int, a: float, x: Array, y: Array):
    for i in range(n):
        y[i] = a * x[i] + y[i]


@ti.kernel
def triad(n: int, b: Array, c: Array, a: Array):
    for i in range(n):
        a[i] = b[i] + 3.0 * c[i]


@ti.kernel
def transpose(n: int, a: Array, t: Array):
    for y, x in ti.ndrange(n, n):
        t[y * n + x] = a[x * n + y]


@ti.kernel
def jacobi(n: int, a: Array, b: Array):
    for y, x in ti.ndrange((1, n - 1), (1, n - 1)):
        at = y * n + x
        b[at] = 0.2 * (a[at] + a[at - 1] + a[at + 1] + a[at - n] + a[at + n])


@ti.kernel
def heat3d(n: int, a: Array, b: Array):
    for z, y, x in ti.ndrange((1, n - 1), (1, n - 1), (1, n - 1)):
        at = (z * n + y) * n + x
        around = a[at - 1] + a[at + 1] + a[at - n] + a[at + n] + a[at - n * n] + a[at + n * n]
        b[at] = 0.4 * a[at] + 0.1 * around


@ti.kernel
def convolve(n: int, weights: Array, a: Array, b: Array):
    for y, x in ti.ndrange(n, n):
        total = 0.0
        for dy, dx in ti.static(ti.ndrange(5, 5)):
            row, column = ti.min(ti.max(y + dy - 2, 0), n - 1), ti.min(ti.max(x + dx - 2, 0), n - 1)
            total += weights[dy * 5 + dx] * a[row * n + column]
        b[y * n + x] = total


@ti.kernel
def matmul(n: int, a: Array, b: Array, c: Array):
    for i, j in ti.ndrange(n, n):
        total = 0.0
        for k in range(n):
            total += a[i * n + k] * b[k * n + j]
        c[i * n + j] = total


@ti.kernel
def distances(n: int, m: int, p: Array, q: Array, d: Array):
    for i, j in ti.ndrange(n, n):
        total = 0.0
        for k in range(m):
            total += ti.abs(p[i * m + k] - q[j * m + k])
        d[i * n + j] = total


@ti.kernel
def matvec(n: int, a: Array, x: Array, y: Array):
    for i in range(n):
        total = 0.0
        for k in range(n):
            total += a[i * n + k] * x[k]
        y[i] = total


@ti.kernel
def dot(n: int, x: Array, y: Array, result: Array):
    for i in range(n):
        result[0] += x[i] * y[i]


@ti.kernel
def largest(n: int, x: Array, result: Array):
    for i in range(n):
        ti.atomic_max(result[0], x[i])


@ti.kernel
def histogram(n: int, x: Array, bins: Array):
    for i in range(n):
        bins[int(x[i])] += 1


@ti.kernel
def nbody(n: int, p: Array, a: Array):
    for i in range(n):
        own, pull = ti.Vector([p[3 * i], p[3 * i + 1], p[3 * i + 2]]), ti.Vector([0.0, 0.0, 0.0])
        for j in range(n):
            d = ti.Vector([p[3 * j], p[3 * j + 1], p[3 * j + 2]]) - own
            r2 = d.dot(d) + 0.01
            pull += d * (1.0 / (r2 * ti.sqrt(r2)))
        a[3 * i], a[3 * i + 1], a[3 * i + 2] = pull


@ti.func
def normal(d: float) -> float:
    k = 1.0 / (1.0 + 0.2316419 * ti.abs(d))
    series = k * (0.31938153 + k * (-0.35656378 + k * (1.7814779 + k * (-1.821256 + k * 1.3302744))))
    tail = 0.39894228 * ti.exp(-0.5 * d * d) * series
    return float(ti.select(d > 0.0, 1.0 - tail, tail))


@ti.kernel
def black_scholes(n: int, price: Array, strike: Array, years: Array, call: Array):
    for i in range(n):
        s, x, t = price[i], strike[i], years[i]
        spread = 0.3 * ti.sqrt(t)
        d = (ti.log(s / x) + 0.065 * t) / spread
        call[i] = s * normal(d) - x * ti.exp(-0.02 * t) * normal(d - spread)


@ti.kernel
def softmax(n: int, m: int, x: Array, y: Array):
    for i in range(n):
        top, total = x[i * m], 0.0
        for k in range(1, m):
            top = ti.max(top, x[i * m + k])
        for k in range(m):
            total += ti.exp(x[i * m + k] - top)
        for k in range(m):
            y[i * m + k] = ti.exp(x[i * m + k] - top) / total


@ti.kernel
def mandelbrot(n: int, pitch: float, counts: Array):
    for y, x in ti.ndrange(n, n):
        re, im, a, b, count = x * pitch - 2.0, y * pitch - 1.25, 0.0, 0.0, 0
        while count < 256 and a * a + b * b <= 4.0:
            a, b = a * a - b * b + re, 2.0 * a * b + im
            count += 1
        counts[y * n + x] = count


@ti.kernel
def spmv(n: int, start: Array, column: Array, value: Array, x: Array, y: Array):
    for i in range(n):
        total = 0.0
        for k in range(start[i], start[i + 1]):
            total += value[k] * x[column[k]]
        y[i] = total


@ti.kernel
def grayscale(n: int, rgb: Array, gray: Array):
    for i in range(n):
        weighted = 77 * int(rgb[3 * i]) + 150 * int(rgb[3 * i + 1]) + 29 * int(rgb[3 * i + 2])
        gray[i] = ti.cast(weighted >> 8, ti.u8)


@ti.kernel
def sobel(n: int, a: Array, b: Array):
    for y, x in ti.ndrange((1, n - 1), (1, n - 1)):
        at = y * n + x
        nw, north, ne, west = int(a[at - n - 1]), int(a[at - n]), int(a[at - n + 1]), int(a[at - 1])
        sw, south, se, east = int(a[at + n - 1]), int(a[at + n]), int(a[at + n + 1]), int(a[at + 1])
        across = ti.abs(ne + 2 * east + se - nw - 2 * west - sw)
        down = ti.abs(sw + 2 * south + se - nw - 2 * north - ne)
        b[at] = ti.cast(ti.min(across + down, 255), ti.u8)


def argument(text: str) -> Any:
    """A number, or an array on the device."""
    kind, value = text.split("=", 1)
    on_device, on_host = TYPES[kind.rstrip("*")]
    if not kind.endswith("*"):
        return on_host(value).item()
    elements = np.fromfile(value, on_host)
    array = ti.ndarray(on_device, elements.shape)
    array.from_numpy(elements)
    return array


def main() -> None:
    kernel, output, texts = globals()[sys.argv[1]], int(sys.argv[2]), sys.argv[3:]
    arguments = [argument(text) for text in texts]
    for order in sys.stdin:
        if order.strip() == "save":
            arguments[output].to_numpy().tofile(texts[output].split("=", 1)[1])
        else:
            for _ in range(int(order)):
                kernel(*arguments)
            ti.sync()
        print("done", flush=True)


main()
