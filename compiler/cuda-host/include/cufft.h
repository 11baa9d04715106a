/* Enough of cuFFT for a program to build. Asking it for a plan ends the program. */
#ifndef _CUFFT_H_
#define _CUFFT_H_
#include <cuComplex.h>
#include <cuda_runtime.h>

typedef enum {
    CUFFT_SUCCESS, CUFFT_INVALID_PLAN, CUFFT_ALLOC_FAILED, CUFFT_INVALID_TYPE, CUFFT_INVALID_VALUE,
    CUFFT_INTERNAL_ERROR, CUFFT_EXEC_FAILED, CUFFT_SETUP_FAILED, CUFFT_INVALID_SIZE, CUFFT_UNALIGNED_DATA,
    CUFFT_INCOMPLETE_PARAMETER_LIST, CUFFT_INVALID_DEVICE, CUFFT_PARSE_ERROR, CUFFT_NO_WORKSPACE,
    CUFFT_NOT_IMPLEMENTED, CUFFT_LICENSE_ERROR, CUFFT_NOT_SUPPORTED, CUFFT_MISSING_DEPENDENCY, CUFFT_NVRTC_FAILURE,
    CUFFT_NVJITLINK_FAILURE, CUFFT_NVSHMEM_FAILURE
} cufftResult, cufftResult_t;
typedef enum { CUFFT_C2C = 0x29, CUFFT_R2C, CUFFT_C2R = 0x2c, CUFFT_Z2Z = 0x69, CUFFT_D2Z, CUFFT_Z2D = 0x6c } cufftType;
#define CUFFT_FORWARD (-1)
#define CUFFT_INVERSE 1
typedef int cufftHandle;
typedef float cufftReal;
typedef double cufftDoubleReal;
typedef float2 cufftComplex;
typedef double2 cufftDoubleComplex;

#define __KC_FFT_PLAN(name) __KC_MISSING(cufftResult, cufftPlan##name, cufftHandle *)
#define __KC_FFT(name) __KC_MISSING(cufftResult, cufft##name, cufftHandle)
__KC_FFT_PLAN(1d) __KC_FFT_PLAN(2d) __KC_FFT_PLAN(3d) __KC_FFT_PLAN(Many)
__KC_FFT(ExecC2C) __KC_FFT(ExecR2C) __KC_FFT(ExecC2R) __KC_FFT(ExecZ2Z) __KC_FFT(ExecD2Z) __KC_FFT(ExecZ2D)
__KC_FFT(SetStream) __KC_FFT(Destroy)
#endif
