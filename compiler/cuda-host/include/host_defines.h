/* CUDA's keywords. In a .cu file the spaces survive preprocessing, for kc to act on. */
#ifndef __HOST_DEFINES_H__
#define __HOST_DEFINES_H__

#ifdef __CUDACC__
#define __global__ __global__
#define __device__ __device__
#define __host__ __host__
#define __shared__ __shared__
#define __constant__ __constant__
#define __managed__ __managed__
#define __noinline__
#else
#define __global__
#define __device__
#define __host__
#define __shared__
#define __constant__
#define __managed__
#endif

#define __forceinline__ __inline__
#define __grid_constant__
#define __launch_bounds__(...)
#define __maxnreg__(count)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_align__(bytes) __align__(bytes)
#define CUDARTAPI
#define CUDART_CB

#ifdef __cplusplus
#define __KC_INLINE inline
#define __KC_OR(value) = value
#define __KC_BEGIN_C extern "C" {
#define __KC_END_C }
#else
#define __KC_INLINE static __inline__
#define __KC_OR(value)
#define __KC_BEGIN_C
#define __KC_END_C
#endif
#endif
