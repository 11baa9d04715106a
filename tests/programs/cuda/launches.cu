// The ways to name and launch a kernel, and the device code that the host's compiler must never see.
#include "check.h"

#include <cooperative_groups.h>
#include <cuda_bf16.h>

namespace cg = cooperative_groups;

__device__ int warp_sum(cg::thread_block_tile<32> warp, int x) {
#pragma unroll
    for (int step = 16; step; step /= 2) x += warp.shfl_xor(x, step);
    return x;
}

// One sum for each block, of any shape.
__global__ void __launch_bounds__(256) sum_ranks(int *out) {
    extern __shared__ int sums[];
    int rank = cg::this_thread_block().thread_rank();
    int sum = warp_sum(cg::tiled_partition<32>(cg::this_thread_block()), threadIdx.x + 100 * threadIdx.y + 10000 * threadIdx.z);
    if (rank % 32 == 0) sums[rank / 32] = sum;
    __syncthreads();
    if (rank) return;
    for (int warp = 1; warp < blockDim.x * blockDim.y * blockDim.z / 32; warp++) sum += sums[warp];
    out[blockIdx.x] = sum;
}

struct Scale {
    const int by;
    __host__ __device__ Scale(int by) : by{by} {}
    __device__ Scale(int a, int b) : by{a + b + int(threadIdx.x)} {}
    __device__ int operator()(int x) const { return __mul24(x, by); }
};
__device__ int negate(int x) { return -x; }
enum class Mode { Plain, Doubled };

namespace shapes {
namespace {
template <class T, int N, Mode M = Mode::Plain, class = void> __global__ void put(T *put, long, T value = 1) {
    *put = M == Mode::Doubled ? 2 * N * value : N * value;
}
}
template <int (*F)(int), class Op, class... Rest> __global__ void apply(int *out, Op op, Rest... rest) {
    *out = F(op((0 + ... + rest)));
}
}

__global__ void set(int *out) { *out = 1; }
__global__ void set(int *out, nv_bfloat16 value) { *out = float(value); }
template <class T> __global__ void size_of(int *out) { *out = sizeof(T); }
template <> __global__ void size_of<void>(int *out) { *out = -1; }

template <class F> __global__ void for_each(int n, F f) {
    if (threadIdx.x < n) f(threadIdx.x);
}
template <class T> void fill_with_multiples(T *out, int n, T of) {
    const int offset = 1;
    using Wide = long;
    for_each<<<1, 32>>>(n, [=] __device__(int i) { out[i] = Wide(i) * of + offset; });
}

__device__ int block_threads() { return blockDim.x * blockDim.y * blockDim.z; }
__device__ int thread_number() { return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x; }

__global__ void count_up(int n, int *cells) {
    for (int i = blockIdx.x * block_threads() + thread_number(); i < n; i += gridDim.x * block_threads()) cells[i] += i;
}

__global__ void mirror(int *cells) {
    __shared__ float held[64];
    int *own = cells + blockIdx.x * block_threads() + thread_number();
    held[thread_number()] = sqrtf(*own * *own);
    __syncthreads();
    *own = roundf(held[block_threads() - 1 - thread_number()]);
}

__global__ void greet(float x) { printf("%s %d %.1f\n", "kernel", threadIdx.x, x); }

#define LAUNCH(kernel, ...) kernel<<<1, 1 << 0>>>(__VA_ARGS__)

void launches() {
    int *out;
    OK(cudaMalloc(&out, 32 * sizeof *out));
    for (dim3 block : {dim3(96), dim3(16, 6), dim3(3, 4, 8)}) {
        sum_ranks<<<2, block, 3 * sizeof(int)>>>(out);
        CHECK(fetched(out + 1) == 48 * int(block.x - 1 + 100 * (block.y - 1) + 10000 * (block.z - 1)));
    }
    // On the CPU, the threads of a round block share vectors, and those of a ragged one do not.
    int *cells;
    OK(cudaMalloc(&cells, 1000 * sizeof *cells));
    for (dim3 block : {dim3(64), dim3(16, 4), dim3(32, 1, 2), dim3(13, 3)}) {
        OK(cudaMemset(cells, 0, 1000 * sizeof *cells));
        count_up<<<2, block>>>(999, cells);
        mirror<<<3, block>>>(cells);
        int threads = block.x * block.y * block.z;
        CHECK(fetched(cells + 1) == threads - 2 && fetched(cells + 2 * threads) == 3 * threads - 1);
        CHECK(fetched(cells + 998) == 998 && fetched(cells + 999) == 0);
    }
    sum_ranks<<<1, 512, 64>>>(out);
    CHECK(cudaGetLastError() == cudaErrorInvalidValue);

    LAUNCH((shapes::put<int, -3, Mode::Doubled>), out, 0, 5);
    CHECK(fetched(out) == -30);
    if (out) ::shapes::put<int, (8 > 1)><<<dim3{1}, 1>>>(out, 0); else abort();
    CHECK(fetched(out) == 1);
    shapes::apply<negate> << <1, 1 >> >(out, Scale(3), 1, short(2), 'a');
    CHECK(fetched(out) == -300);
    set<<<1, 1>>>(out, 7.f);
    CHECK(fetched(out) == 7);

    void (*table[])(int *) = {set, size_of<void>, size_of<double2>};
    int expected[] = {1, -1, 16};
    for (int i = 0; i < 3; i++) {
        table[i]<<<1, 1>>>(out);
        CHECK(fetched(out) == expected[i]);
    }
    void *arguments[] = {&out};
    OK(cudaLaunchKernel((void *)size_of<short>, 1, 1, arguments, 0, 0));
    CHECK(fetched(out) == 2);

    fill_with_multiples(out, 5, 7);
    CHECK(fetched(out + 4) == 29);

    printf("before\n");
    greet<<<1, 1>>>(2.5f);
    OK(cudaDeviceSynchronize());
    OK(cudaGetLastError());
}
