/* Enough of cuBLAS for a program to build and to set it up. Asking it to compute ends the program. */
#ifndef CUBLAS_API_H_
#define CUBLAS_API_H_
#include <cuComplex.h>
#include <cuda_runtime.h>
#include <stdint.h>
#ifdef __cplusplus
#include <cuda_bf16.h>
#endif

typedef enum {
    CUBLAS_STATUS_SUCCESS, CUBLAS_STATUS_NOT_INITIALIZED, CUBLAS_STATUS_ALLOC_FAILED = 3,
    CUBLAS_STATUS_INVALID_VALUE = 7, CUBLAS_STATUS_ARCH_MISMATCH, CUBLAS_STATUS_MAPPING_ERROR = 11,
    CUBLAS_STATUS_EXECUTION_FAILED = 13, CUBLAS_STATUS_INTERNAL_ERROR, CUBLAS_STATUS_NOT_SUPPORTED,
    CUBLAS_STATUS_LICENSE_ERROR
} cublasStatus_t;
typedef enum { CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C } cublasOperation_t;
typedef enum { CUBLAS_FILL_MODE_LOWER, CUBLAS_FILL_MODE_UPPER, CUBLAS_FILL_MODE_FULL } cublasFillMode_t;
typedef enum { CUBLAS_DIAG_NON_UNIT, CUBLAS_DIAG_UNIT } cublasDiagType_t;
typedef enum { CUBLAS_SIDE_LEFT, CUBLAS_SIDE_RIGHT } cublasSideMode_t;
typedef enum { CUBLAS_POINTER_MODE_HOST, CUBLAS_POINTER_MODE_DEVICE } cublasPointerMode_t;
typedef enum { CUBLAS_GEMM_DEFAULT = -1, CUBLAS_GEMM_DEFAULT_TENSOR_OP = 99 } cublasGemmAlgo_t;
typedef enum {
    CUBLAS_DEFAULT_MATH, CUBLAS_TENSOR_OP_MATH, CUBLAS_PEDANTIC_MATH, CUBLAS_TF32_TENSOR_OP_MATH
} cublasMath_t;
typedef enum {
    CUBLAS_COMPUTE_16F = 64, CUBLAS_COMPUTE_32F = 68, CUBLAS_COMPUTE_32F_PEDANTIC, CUBLAS_COMPUTE_64F,
    CUBLAS_COMPUTE_32I = 72, CUBLAS_COMPUTE_32F_FAST_16F = 74, CUBLAS_COMPUTE_32F_FAST_16BF,
    CUBLAS_COMPUTE_32F_FAST_TF32 = 77
} cublasComputeType_t;
typedef cudaDataType cublasDataType_t;
typedef struct cublasContext *cublasHandle_t;

#define __KC_BLAS_SETUP(name, First) __KC_INLINE cublasStatus_t name(First first, ...) { return CUBLAS_STATUS_SUCCESS; }
#define __KC_BLAS_HANDLE(name, Handle) \
    __KC_INLINE cublasStatus_t name##Create(Handle *to, ...) { *to = (Handle)1; return CUBLAS_STATUS_SUCCESS; } \
    __KC_BLAS_SETUP(name##Destroy, Handle)
__KC_BLAS_HANDLE(cublas, cublasHandle_t)
__KC_BLAS_SETUP(cublasSetStream, cublasHandle_t)
__KC_BLAS_SETUP(cublasSetMathMode, cublasHandle_t)
__KC_BLAS_SETUP(cublasSetPointerMode, cublasHandle_t)
__KC_BLAS_SETUP(cublasSetWorkspace, cublasHandle_t)
__KC_INLINE const char *cublasGetStatusString(cublasStatus_t status) { return status ? "failure" : "success"; }

#define __KC_BLAS(name) __KC_MISSING(cublasStatus_t, cublas##name, cublasHandle_t)
#define __KC_BLAS_REAL(name) __KC_BLAS(S##name) __KC_BLAS(D##name)
#define __KC_BLAS_ALL(name) __KC_BLAS_REAL(name) __KC_BLAS(C##name) __KC_BLAS(Z##name)
__KC_BLAS_REAL(asum) __KC_BLAS_REAL(dot) __KC_BLAS_REAL(ger) __KC_BLAS_REAL(nrm2)
__KC_BLAS_ALL(axpy) __KC_BLAS_ALL(copy) __KC_BLAS_ALL(scal) __KC_BLAS_ALL(swap) __KC_BLAS_ALL(gemv)
__KC_BLAS_ALL(symv) __KC_BLAS_ALL(trsv) __KC_BLAS_ALL(geam) __KC_BLAS_ALL(gemm) __KC_BLAS_ALL(symm)
__KC_BLAS_ALL(syrk) __KC_BLAS_ALL(trmm) __KC_BLAS_ALL(trsm) __KC_BLAS_ALL(gemmBatched)
__KC_BLAS_ALL(gemmStridedBatched) __KC_BLAS_ALL(getrfBatched) __KC_BLAS_ALL(getriBatched)
__KC_BLAS(Isamax) __KC_BLAS(Idamax) __KC_BLAS(Isamin) __KC_BLAS(Idamin) __KC_BLAS(Hgemm) __KC_BLAS(SgemmEx)
__KC_BLAS(HgemmStridedBatched) __KC_BLAS(GemmEx) __KC_BLAS(GemmBatchedEx) __KC_BLAS(GemmStridedBatchedEx)
__KC_MISSING(cublasStatus_t, cublasSetVector, int) __KC_MISSING(cublasStatus_t, cublasGetVector, int)
__KC_MISSING(cublasStatus_t, cublasSetMatrix, int) __KC_MISSING(cublasStatus_t, cublasGetMatrix, int)
#endif
