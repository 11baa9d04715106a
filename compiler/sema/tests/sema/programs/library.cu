// CUDA's device library. Each test runs as one block of 64 threads.
#include <cooperative_groups.h>
#include <cuComplex.h>
#include <cuda/pipeline>
#include <cuda_bf16.h>
#include "check.h"
namespace cg = cooperative_groups;

static_assert(alignof(float4) == 16 && alignof(float3) == 4 && alignof(uchar4) == 4 && alignof(double2) == 16);
static_assert(sizeof(half2) == 4 && alignof(nv_bfloat162) == 4 && sizeof(longlong3) == 24);

TEST(integers) {
    CHECK(__popcll(~0ull) == 64 && __clz(0) == 32 && __clzll(1) == 63 && __ffs(8) == 4 && __brev(1) == 1u << 31);
    CHECK(__mul24(0x1ffffff, 3) == -3 && __umul24(0x1000002, 3) == 6 && __umulhi(1u << 31, 4) == 2 && __mulhi(-1, 1) == -1);
    CHECK(__sad(-2, 3, 1) == 6 && __hadd(-3, 0) == -2 && __urhadd(1, 2) == 2 && __funnelshift_l(1u << 31, 1, 1) == 3);
    CHECK(__byte_perm(0x33221100, 0x77665544, 0x0257) == 0x00225577 && __dp4a(0xff02, 0x0304, 1) == 6);
    CHECK(__vsubss4(0x8005, 0x0107) == 0x80fe && __vcmpne2(0x10002, 0x10003) == 0xffff && __vabs4(0xff01) == 0x0101);
    CHECK(__vaddus4(0x01f0, 0x0120) == 0x02ff && __vsadu4(0x0105, 0x0402) == 6 && min(-1, 1u) == 1 && abs(-1ll << 40) == 1ll << 40);
}

TEST(floats) {
    CHECK(sizeof sqrt(2.0f) == 4 && sizeof sqrt(2) == 8 && sizeof pow(2.0f, 2) == 4 && sizeof max(1.0f, 2.0) == 8);
    CHECK(std::abs(-1.5f) == 1.5f && std::isnan(NAN) && !isinf(1.0) && std::max(1, 2) == 2 && rsqrtf(4) == 0.5f);
    CHECK(__float2int_rn(2.5f) == 2 && __float2int_ru(2.1f) == 3 && __float2uint_rz(-1) == 0 && __float2int_rd(1e20f) == 2147483647);
    CHECK(__saturatef(NAN) == 0 && __float_as_int(1) == 0x3f800000 && __hiloint2double(__double2hiint(0.1), __double2loint(0.1)) == 0.1);
    CHECK(sinpif(0.5f) == 1 && sinpi(3.0) == 0 && cospif(3) == -1 && cospi(0.5) == 0 && normcdff(0) == 0.5f && norm3df(2, 3, 6) > 6.999f);
    cuComplex z = cuCdivf(cuCmulf(make_cuComplex(1, 2), make_cuComplex(0, 2)), make_cuComplex(0, 1));
    CHECK(cuCrealf(z) == 2 && cuCimagf(z) == 4);
}

template <class T> __device__ bool is_near(T x, double y) { return fabs(x - y) <= fabs(y) * (sizeof x == 4 ? 5e-7 : 1e-15); }

// The references are mpmath's.
TEST(inverses) {
    CHECK(is_near(erfinv(1e-20), 8.86226925452758e-21) && is_near(erfinvf(-0.3f), -0.2724627261055238));
    CHECK(is_near(erfcinv(1e-300), 26.209469960516124) && is_near(erfcinvf(1e-30f), 8.14861622297672));
    CHECK(is_near(normcdfinv(0.975), 1.9599639845400538) && erfinv(1.0) == INFINITY && isnan(erfinv(2.0)));
}

TEST(directed_rounding) {
    CHECK(__fadd_ru(1, 1e-20f) == 0x1.000002p0f && __fadd_rd(1, 1e-20f) == 1 && __fsub_rz(1, 1e-20f) == 0x1.fffffep-1f);
    CHECK(__fmul_rz(3e38f, -2) == -0x1.fffffep127f && __fmul_ru(1e-30f, 1e-30f) == 0x1p-149f && signbit(__dadd_rd(1, -1)));
    CHECK(__dmul_rd(0.1, 3) == 0.3 && __dmul_ru(0.1, 3) > 0.3 && __dmul_ru(2, 3) == 6 && __fadd_rz(INFINITY, 1) == INFINITY);
}

TEST(halves) {
    half h = 1.5f;
    half2 v = __floats2half2_rn(1, 2), w = __hfma2(v, v, __half2half2(h));
    CHECK(__half2float(__hadd(h, h) * h) == 4.5f && __hlt(h, 2) && __half_as_ushort(h) == 0x3e00 && float(hsqrt(half(4))) == 2);
    CHECK(__low2float(w) == 2.5f && __high2float(w += v) == 7.5f && __hbeq2(__hmax2(v, -v), v) && __hgt2(w, v).y == half(1));
    nv_bfloat16 b = 1.00390625f, c = __float2bfloat16(1.01171875f);
    nv_bfloat162 pair = __halves2bfloat162(b, c) * __float2bfloat162_rn(2);
    CHECK(float(b) == 1 && __bfloat162float(c) == 1.015625f && float(b += c) == 2.0f + 0.015625f && b > c && b * 2.0f == 4.03125f);
    CHECK(__bfloat1622float2(pair).y == 2.03125f && float(__hneg(c)) < 0 && __hisnan(nv_bfloat16(NAN)));
}

TEST(atomics) {
    __shared__ unsigned wrapping, down;
    __shared__ int least;
    __shared__ float swapped;
    __shared__ half2 sums;
    if (threadIdx.x == 0) wrapping = 0, down = 0, least = 0, swapped = 0, sums = {0, 0};
    __syncthreads();
    atomicInc(&wrapping, 9), atomicDec(&down, 9), atomicMin(&least, -int(threadIdx.x)), atomicExch(&swapped, 2);
    atomicAdd(&sums.y, 0.5f), atomicAdd(&sums, half2(1, 0));
    __syncthreads();
    CHECK(wrapping == 4 && down == 6 && least == -63 && swapped == 2 && sums == half2(64, 32));
    __syncthreads();
    atomicSub(&least, 1);
    CHECK(__syncthreads_and(true) && !__syncthreads_or(false) && least == -127);
}

TEST(warps) {
    int lane = ::threadIdx.x % warpSize;
    const uint3 whole = threadIdx;
    const unsigned &across = blockDim.x;
    CHECK(whole.x == threadIdx.x && across == 64 && sizeof(gridDim.y) == 4);
    { float2 blockIdx = {0.5f, 1.5f}; CHECK(blockIdx.y == 1.5f); }
    CHECK(__shfl_sync(~0u, 0.5 * lane, 9, 8) == 0.5 * (lane / 8 * 8 + 1));
    CHECK(__shfl_up_sync(~0u, lane, 2, 4) == (lane % 4 < 2 ? lane : lane - 2));
    CHECK(__shfl_xor_sync(~0u, lane, 8, 8) == (lane & ~8));
    CHECK(__shfl_down_sync(~0u, half2(lane, 1), 1).x == min(lane + 1, 31));
    CHECK(__match_any_sync(~0u, lane / 4) == 15u << lane / 4 * 4);
    CHECK(__reduce_max_sync(~0u, lane) == 31);
}

__device__ int size_of(cg::thread_group group) { return group.sync(), group.size(); }

TEST(groups) {
    auto block = cg::this_thread_block();
    cg::thread_block_tile<8, cg::thread_block> tile = cg::tiled_partition<8>(block);
    int rank = tile.thread_rank();
    CHECK(tile.meta_group_rank() == threadIdx.x / 8 && tile.meta_group_size() == 8 && cg::this_grid().size() == 64);
    CHECK(block.thread_index().x == threadIdx.x && block.group_dim().x == 64 && dim3(gridDim).z == 1);
    CHECK(cg::reduce(tile, rank, cg::plus<int>()) == 28);
    CHECK(cg::reduce(tile, 1.0f * rank, cg::greater<float>{}) == 7);
    CHECK(cg::exclusive_scan(tile, 2) == 2 * rank);
    CHECK(tile.ballot(rank < 3) == 7);
    CHECK(size_of(block) + size_of(tile) + size_of(cg::tiled_partition(block, 4)) == 76);
    auto side = cg::binary_partition(tile, rank % 2);
    CHECK(side.size() == 4 && side.thread_rank() == rank / 2);
    CHECK(side.shfl(rank, 3) == 6 + rank % 2);
    CHECK(cg::inclusive_scan(side, 1) == rank / 2 + 1);
    __shared__ int copies[64];
    auto pipe = cuda::make_pipeline();
    cuda::memcpy_async(&copies[threadIdx.x], &rank, cuda::aligned_size_t<4>(4), pipe);
    pipe.consumer_wait();
    CHECK(copies[threadIdx.x] == rank);
}

TEST(directed_quotients) {
    CHECK(__fdiv_rd(1, 3) == 0x1.555554p-2f && __fdiv_ru(1, 3) == 0x1.555556p-2f && __fdiv_rz(1, -3) == -0x1.555554p-2f);
    CHECK(__ddiv_ru(1, 3) == 0x1.5555555555556p-2 && __ddiv_rd(6, 3) == 2);
    CHECK(__bfloat162float(__int2bfloat16_rn(0x1010001)) == 0x1020000);
}
