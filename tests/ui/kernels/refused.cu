// kc: FILE --entry recursive --emit spirv-asm=- => E0751
// kc: FILE --entry tangled --emit spirv-asm=- => E0750
// kc: FILE --entry large_local --emit spirv-asm=- => E0702
// kc: FILE --entry many_cases --emit spirv-asm=- => E0703
// kc: FILE --entry follows -C bindings=descriptors --emit spirv-asm=- => E0704
// kc: FILE --entry points_to_variable --emit spirv-asm=- => E0705
// kc: FILE --entry many_exits --emit spirv-asm=- => E0753
__device__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
__global__ void recursive(int *out) { *out = fibonacci(*out); }

__global__ void tangled(int *out) {
    int n = out[threadIdx.x];
    if (n & 1) goto middle;
    while (n < 100) {
        n *= 3;
    middle:
        __syncthreads();
        out[threadIdx.x] = ++n;
    }
}

__global__ void large_local(int *out) {
    int table[1 << 20];
    table[out[0]] = 1;
    out[0] = table[out[1]];
}

__global__ void many_cases(int *out) {
    switch (*out) {
    case 0 ... 16400: *out = 1;
    }
}

__global__ void follows(int **rows) { rows[0][0] = 1; }

__device__ int counter;
__device__ int *const counters[] = {&counter, nullptr};
__global__ void points_to_variable(int *out) { *out = *counters[*out]; }

#define TEN(x) x x x x x x x x x x
__global__ void many_exits(volatile int *out) {
    TEN(TEN(if (out[threadIdx.x]) goto done; __syncthreads();))
    *out = 1;
done:
    TEN(TEN(TEN(*out += 1;)))
}
