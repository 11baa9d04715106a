// The headers of CUDA and C++ that are built in. What they declare is always there.
//! cuda.h cuda_runtime.h cuda_runtime_api.h device_launch_parameters.h device_functions.h builtin_types.h
//! device_atomic_functions.h math_functions.h math_constants.h vector_types.h vector_functions.h
//! cuda_fp16.h cuda_bf16.h cooperative_groups.h cooperative_groups/reduce.h cooperative_groups/scan.h
//! algorithm limits type_traits utility cuda/std/limits cuda/std/type_traits cuda/std/cstdint
#define __cplusplus 201703L
#define __null 0L
#define __CUDACC__ 1
#define __NVCC__ 1
#define __CUDACC_VER_MAJOR__ 12
#define __CUDACC_VER_MINOR__ 4
#define CUDA_VERSION 12040
#define CUDART_VERSION 12040
// Volta has independent threads and half precision, but nothing that makes kernels reach for later PTX.
#define __CUDA_ARCH__ 700
// As `assert.h` defines it when `NDEBUG` is not.
#define assert(...) __kc_assert(!!(__VA_ARGS__), #__VA_ARGS__)
// These are macros in NVIDIA's headers, and programs test for them.
#define __global__ __global__
#define __device__ __device__
#define __host__ __host__
#define __shared__ __shared__
#define __constant__ __constant__
#define __forceinline__ __forceinline__
