// Loops that stride over a grid or a block, whose threads make different numbers of trips.
// run: scale n=10007 x=f32[10007] --grid 3 --block 128
// run: scale n=100 x=f32[100] --grid 3 --block 128
// run: scale n=1001 x=f32[1001] --grid 2 --block 13
// run: scale n=-5 x=f32[4] --grid 1 --block 64
// run: scale n=1001 x=f32[1000] --grid 1 --block 256 => fails=bounds
// run: sums n=5003 x=i32[5003] out=i64[512]:0 --grid 2 --block 256
// run: rows w=700 x=i32[6,700] --grid 3 --block 256,2
// run: wraps from=4294966000 n=4294967290 step=1024 out=u32[256]:0 --grid 1 --block 256
// run: wraps from=5 n=9000 step=0 out=u32[256]:0 --grid 1 --block 256

__global__ void scale(int n, float *x) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) x[i] = 2 * x[i] + i;
}

__global__ void sums(size_t n, const int *x, long *out) {
    size_t first = blockIdx.x * blockDim.x + threadIdx.x, i;
    long sum = 0;
    for (i = first; i < n; i += blockDim.x * gridDim.x) {
        if (x[i] == 99) break;
        sum += x[i];
    }
    out[first] = sum * 10000 + i;
}

__global__ void rows(unsigned w, int *x) {
    int *row = x + (blockIdx.x * 2 + threadIdx.y) * w;
    for (unsigned k = threadIdx.x; k < w; k += blockDim.x) row[k] += k * threadIdx.y;
}

__global__ void wraps(unsigned from, unsigned n, unsigned step, unsigned *out) {
    unsigned trips = 0;
    for (unsigned i = from + threadIdx.x; i < n; i += step)
        if (++trips == 9) break;
    out[threadIdx.x] = trips;
}
