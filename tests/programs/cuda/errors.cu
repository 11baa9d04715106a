// CUDA's error codes. The harness checks what is said of each on standard error.
#include "check.h"

#include <cublas_v2.h>

__global__ void store(int *to, int at) {
    assert(at >= 0);
    to[at] = 1;
}
__global__ void in_assembly(int *to) { asm("mov.u32 %0, %%laneid;" : "=r"(*to)); }

void errors() {
    int *a, host[8];
    OK(cudaMalloc(&a, 16));
    CHECK(cudaMemcpy(host, a + 1, 16, cudaMemcpyDeviceToHost) == cudaErrorInvalidValue);
    CHECK(cudaMemcpy(host, host + 4, 4, cudaMemcpyHostToDevice) == cudaErrorInvalidValue);
    CHECK(cudaMemcpyToSymbol(host, host, 4) == cudaErrorInvalidSymbol);
    CHECK(cudaFree(a + 1) == cudaErrorInvalidValue && cudaSetDevice(1) == cudaErrorInvalidDevice);
    void *huge;
    CHECK(cudaMalloc(&huge, size_t(1) << 60) == cudaErrorMemoryAllocation && !huge);
    CHECK(cudaPeekAtLastError() == cudaErrorMemoryAllocation && cudaGetLastError() == cudaErrorMemoryAllocation);
    OK(cudaGetLastError());

    for (dim3 block : {dim3(0), dim3(1025), dim3(65536, 65536), dim3(1, 1, 65)}) {
        store<<<1, block>>>(a, 0);
        CHECK(cudaGetLastError() == cudaErrorInvalidConfiguration);
    }
    in_assembly<<<1, 1>>>(a);
    CHECK(cudaGetLastError() == cudaErrorNoKernelImageForDevice);

    struct { bool is_on_host; int at; cudaError_t code; } faults[] = {
        {false, 4, cudaErrorIllegalAddress}, {false, -1, cudaErrorAssert}, {true, 0, cudaErrorIllegalAddress}};
    for (auto fault : faults) {
        OK(cudaMalloc(&a, 16));
        store<<<1, 1>>>(fault.is_on_host ? host : a, fault.at);
        OK(cudaGetLastError());
        CHECK(cudaDeviceSynchronize() == fault.code && cudaGetLastError() == fault.code);
        CHECK(cudaGetLastError() == fault.code && cudaMalloc(&a, 16) == fault.code);
        OK(cudaDeviceReset());
    }

    cublasHandle_t handle;
    CHECK(cublasCreate(&handle) == CUBLAS_STATUS_SUCCESS);
    printf("%s\n", cudaGetErrorName(cudaErrorAssert));
    float one = 1;
    cublasSscal(handle, 1, &one, &one, 1);
}
