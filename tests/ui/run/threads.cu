// kc: run FILE --entry race out=[0,0] --grid 1 --block 2 --device interp => E0821
// kc: run FILE --entry unwritten out=[0,0] --grid 1 --block 2 --device interp => E0822
// kc: run FILE --entry deadlock out=[0,0] --grid 1 --block 2 --device interp => E0823
// kc: run FILE --entry race out=[0,0] --grid 1 --block 2048 --device cpu => E0841
// kc: run FILE --entry hoard out=[0,0] --grid 1 --block 1024 --device cpu => E0752
__global__ void race(int *out) {
    __shared__ int tile[2];
    tile[threadIdx.x] = 1;
    out[threadIdx.x] = tile[0];
}

__global__ void unwritten(int *out) {
    __shared__ int tile[4];
    tile[threadIdx.x] = 1;
    __syncthreads();
    out[threadIdx.x] = tile[threadIdx.x + 1];
}

__global__ void deadlock(int *out) {
    if (threadIdx.x == 0) out[0] = __shfl_sync(0b11, 1, 1);
    __syncthreads();
}

__global__ void hoard(int *out) {
    int kept[4096];
    kept[out[0]] = 1;
    __syncthreads();
    out[0] = kept[out[1]];
}
