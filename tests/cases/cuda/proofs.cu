// A launch loses its checks only if its own sizes show that none can fail.
// run: shifted w=20 h=9 by=0 a=f32[180] --grid 2,2 --block 16,8 => ulp=0
// run: shifted w=20 h=9 by=1 a=f32[180] --grid 2,2 --block 16,8 => fails=bounds
// run: shifted w=20 h=9 by=-1 a=f32[180] --grid 2,2 --block 16,8 => fails=bounds
// run: striding n=1000 d=7 a=i32[1000]:any --grid 3 --block 64
// run: striding n=1001 d=7 a=i32[1000]:any --grid 3 --block 64 => fails=bounds
// run: striding n=1000 d=0 a=i32[1000]:any --grid 3 --block 64 => fails=zero
// run: unguarded a=f32[128] --grid 2 --block 64 => ulp=0
// run: unguarded a=f32[127] --grid 2 --block 64 => fails=bounds
__global__ void shifted(int w, int h, int by, float *a) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    int at = y * w + x + by;
    if (x < w && y < h) a[at] += x;
}

__global__ void striding(int n, int d, int *a) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) a[i] /= d;
}

__global__ void unguarded(float *a) { a[blockIdx.x * blockDim.x + threadIdx.x] *= 2; }
