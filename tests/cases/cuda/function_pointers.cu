// Device functions as arguments, chosen at run time, and in tables.
// run: passed x=f32[64] y=f32[64]:0 --grid 1 --block 64
// run: chosen x=f32[64] y=f32[64]:0 --grid 1 --block 64
// run: tabled x=f32[64] y=f32[64]:0 --grid 1 --block 64
typedef float (*Op)(float, float);

__device__ float plus(float a, float b) { return a + b; }
__device__ float times(float a, float b) { return a * b; }
__device__ float larger(float a, float b) { return a > b ? a : b; }
__device__ Op table[] = {plus, times, larger};

template <class F> __device__ float over_warp(float v, F combine) {
    for (int step = 16; step; step /= 2) v = combine(v, __shfl_xor_sync(0xffffffff, v, step));
    return v;
}

__global__ void passed(const float *x, float *y) {
    y[threadIdx.x] = over_warp(x[threadIdx.x], larger) + over_warp<Op>(1, &plus);
}

__global__ void chosen(const float *x, float *y) {
    Op op = x[threadIdx.x] < 0 ? plus : times;
    y[threadIdx.x] = op(x[threadIdx.x], 3) + (op == plus);
}

__global__ void tabled(const float *x, float *y) {
    y[threadIdx.x] = table[threadIdx.x % 3](x[threadIdx.x], 0.5f);
}
