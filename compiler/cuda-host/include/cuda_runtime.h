/* The C++ forms of the CUDA runtime API. */
#ifndef __CUDA_RUNTIME_H__
#define __CUDA_RUNTIME_H__
#include <cuda_runtime_api.h>

#ifdef __cplusplus
#include <utility>

template <class T> cudaError_t cudaMalloc(T **to, size_t bytes) { return cudaMalloc((void **)to, bytes); }
template <class T> cudaError_t cudaMallocAsync(T **to, size_t bytes, cudaStream_t) { return cudaMalloc(to, bytes); }
template <class T> cudaError_t cudaMallocManaged(T **to, size_t bytes, unsigned flags = cudaMemAttachGlobal) {
    return cudaMallocManaged((void **)to, bytes, flags);
}
template <class T> cudaError_t cudaHostAlloc(T **to, size_t bytes, unsigned flags) {
    return cudaHostAlloc((void **)to, bytes, flags);
}
template <class T> cudaError_t cudaMallocHost(T **to, size_t bytes, unsigned flags = 0) {
    return cudaHostAlloc(to, bytes, flags);
}
template <class T> cudaError_t cudaMallocPitch(T **to, size_t *pitch, size_t width, size_t height) {
    return cudaMallocPitch((void **)to, pitch, width, height);
}
template <class T> cudaError_t cudaHostGetDevicePointer(T **to, void *pointer, unsigned flags) {
    return cudaHostGetDevicePointer((void **)to, pointer, flags);
}
inline cudaError_t cudaMemPrefetchAsync(const void *, size_t, cudaMemLocation, unsigned, __KC_STREAM) { return __KC_OK; }
inline cudaError_t cudaMemAdvise(const void *, size_t, cudaMemoryAdvise, cudaMemLocation) { return __KC_OK; }
inline cudaError_t cudaEventCreate(cudaEvent_t *to, unsigned flags) { return cudaEventCreateWithFlags(to, flags); }

template <class T> cudaError_t cudaGetSymbolAddress(void **to, const T &symbol) {
    return cudaGetSymbolAddress(to, (const void *)&symbol);
}
template <class T> cudaError_t cudaGetSymbolSize(size_t *to, const T &symbol) {
    return cudaGetSymbolSize(to, (const void *)&symbol);
}
template <class T> cudaError_t cudaMemcpyToSymbol(const T &symbol, const void *from, __KC_TO_SYMBOL) {
    return cudaMemcpyToSymbol((const void *)&symbol, from, bytes, offset, kind);
}
template <class T> cudaError_t cudaMemcpyFromSymbol(void *to, const T &symbol, __KC_FROM_SYMBOL) {
    return cudaMemcpyFromSymbol(to, (const void *)&symbol, bytes, offset, kind);
}
template <class T> cudaError_t cudaMemcpyToSymbolAsync(const T &symbol, const void *from, __KC_TO_SYMBOL, __KC_STREAM) {
    return cudaMemcpyToSymbolAsync((const void *)&symbol, from, bytes, offset, kind, stream);
}
template <class T> cudaError_t cudaMemcpyFromSymbolAsync(void *to, const T &symbol, __KC_FROM_SYMBOL, __KC_STREAM) {
    return cudaMemcpyFromSymbolAsync(to, (const void *)&symbol, bytes, offset, kind, stream);
}

template <class T>
cudaError_t cudaLaunchKernel(T *kernel, dim3 grid, dim3 block, void **arguments, size_t shared = 0, __KC_STREAM) {
    return cudaLaunchKernel((const void *)kernel, grid, block, arguments, shared, stream);
}
template <class T>
cudaError_t cudaLaunchCooperativeKernel(T *kernel, dim3 grid, dim3 block, void **arguments, size_t shared = 0, __KC_STREAM) {
    return cudaLaunchKernel(kernel, grid, block, arguments, shared, stream);
}
template <class T> cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *to, T *kernel) {
    return cudaFuncGetAttributes(to, (const void *)kernel);
}
template <class T> cudaError_t cudaFuncSetAttribute(T *kernel, cudaFuncAttribute attribute, int value) {
    return cudaFuncSetAttribute((const void *)kernel, attribute, value);
}
template <class T> cudaError_t cudaFuncSetCacheConfig(T *kernel, cudaFuncCache config) {
    return cudaFuncSetCacheConfig((const void *)kernel, config);
}
template <class T>
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, T kernel, int threads, size_t shared) {
    return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, (const void *)kernel, threads, shared);
}

/* The largest block of those that keep the most threads running. */
template <class T, class SharedFor>
cudaError_t cudaOccupancyMaxPotentialBlockSizeVariableSMem(int *grid, int *block, T kernel, SharedFor shared_for, int most = 0) {
    cudaDeviceProp device;
    __KC_TRY(cudaGetDeviceProperties(&device, 0));
    int best = *grid = *block = 0;
    if (most <= 0 || most > device.maxThreadsPerBlock) most = device.maxThreadsPerBlock;
    for (int threads = most, blocks; threads > 0; threads = (threads - 1) & ~31) {
        __KC_TRY(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, shared_for(threads)));
        if (blocks * threads > best) best = blocks * threads, *block = threads, *grid = blocks * device.multiProcessorCount;
    }
    return cudaSuccess;
}
template <class T>
cudaError_t cudaOccupancyMaxPotentialBlockSize(int *grid, int *block, T kernel, size_t shared = 0, int most = 0) {
    return cudaOccupancyMaxPotentialBlockSizeVariableSMem(grid, block, kernel, [=](int) { return shared; }, most);
}
#endif
#endif
