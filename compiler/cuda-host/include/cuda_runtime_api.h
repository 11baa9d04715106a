/* The CUDA runtime API. What has no body here is in kc's runtime library; the rest is those calls in other forms.
   All streams share one queue, which keeps every order that CUDA promises. */
#ifndef __CUDA_RUNTIME_API_H__
#define __CUDA_RUNTIME_API_H__
#include <driver_types.h>
#include <stdlib.h>
#include <string.h>

#define CUDART_VERSION 12040
#define __KC_API __KC_INLINE cudaError_t
#define __KC_LINKED(name, parameters) cudaError_t name parameters __asm__("kc_" #name)
#define __KC_STREAM cudaStream_t stream __KC_OR(0)

__KC_BEGIN_C

/* Errors. */

__KC_LINKED(cudaGetLastError, (void));
__KC_LINKED(cudaPeekAtLastError, (void));
/* Ends a call that has this outcome, unless a sticky error or the lack of a device overrides it. */
cudaError_t kc_cudaReturn(cudaError_t outcome);
#define __KC_OK kc_cudaReturn(cudaSuccess)
#define __KC_TRY(call) do { cudaError_t __error = (call); if (__error) return __error; } while (0)
#define __KC_NEED(condition, error) do { if (!(condition)) return kc_cudaReturn(error); } while (0)

#define __KC_ERROR_NAME(name, code, text) case name: return #name;
#define __KC_ERROR_TEXT(name, code, text) case name: return text;
__KC_INLINE const char *cudaGetErrorName(cudaError_t error) {
    switch (error) { __KC_ERRORS(__KC_ERROR_NAME) }
    return "unrecognized error code";
}
__KC_INLINE const char *cudaGetErrorString(cudaError_t error) {
    switch (error) { __KC_ERRORS(__KC_ERROR_TEXT) }
    return "unrecognized error code";
}

/* The device. A program sees one: that which KC_DEVICE chooses. */

__KC_LINKED(cudaDeviceSynchronize, (void));
__KC_LINKED(cudaDeviceReset, (void));
__KC_LINKED(cudaMemGetInfo, (size_t *available, size_t *total));
cudaError_t kc_cudaDescribeDevice(struct __kcDevice *device);

__KC_API cudaThreadSynchronize(void) { return cudaDeviceSynchronize(); }
__KC_API cudaThreadExit(void) { return cudaDeviceReset(); }
__KC_API cudaGetDeviceCount(int *count) { cudaError_t e = __KC_OK; *count = e != cudaErrorNoDevice; return e; }
__KC_API cudaSetDevice(int device) { return kc_cudaReturn(device ? cudaErrorInvalidDevice : cudaSuccess); }
__KC_API cudaGetDevice(int *device) { *device = 0; return __KC_OK; }
__KC_API cudaChooseDevice(int *device, const struct cudaDeviceProp *wanted) { return cudaGetDevice(device); }
__KC_API cudaDriverGetVersion(int *version) { *version = CUDART_VERSION; return cudaSuccess; }
__KC_API cudaRuntimeGetVersion(int *version) { *version = CUDART_VERSION; return cudaSuccess; }
__KC_API cudaDeviceCanAccessPeer(int *can, int device, int peer) { *can = 0; return cudaSetDevice(device | peer); }
__KC_API cudaDeviceEnablePeerAccess(int peer, unsigned flags) { return kc_cudaReturn(cudaErrorInvalidDevice); }
__KC_API cudaDeviceDisablePeerAccess(int peer) { return kc_cudaReturn(cudaErrorInvalidDevice); }

#define __KC_ATTRIBUTE_SET(name, number, type, field, value) to->field = value;
__KC_API cudaGetDeviceProperties(struct cudaDeviceProp *to, int device) {
    struct __kcDevice d;
    __KC_NEED(to, cudaErrorInvalidValue);
    __KC_TRY(cudaSetDevice(device));
    __KC_TRY(kc_cudaDescribeDevice(&d));
    memset(to, 0, sizeof *to);
    memcpy(to->name, d.name, sizeof d.name);
    to->totalGlobalMem = d.memory;
    to->maxThreadsDim[0] = to->maxThreadsDim[1] = d.threads, to->maxThreadsDim[2] = 64;
    to->maxGridSize[0] = INT_MAX, to->maxGridSize[1] = to->maxGridSize[2] = 65535;
    __KC_ATTRIBUTES(__KC_ATTRIBUTE_SET)
    return cudaSuccess;
}

#define __KC_ATTRIBUTE_GET(name, number, type, field, value) case number: *to = (int)all.field; break;
__KC_API cudaDeviceGetAttribute(int *to, enum cudaDeviceAttr attribute, int device) {
    struct cudaDeviceProp all;
    __KC_TRY(cudaGetDeviceProperties(&all, device));
    switch ((int)attribute) {
    case 2: case 3: case 4: *to = all.maxThreadsDim[attribute - cudaDevAttrMaxBlockDimX]; break;
    case 5: case 6: case 7: *to = all.maxGridSize[attribute - cudaDevAttrMaxGridDimX]; break;
    __KC_ATTRIBUTES(__KC_ATTRIBUTE_GET)
    default: return kc_cudaReturn(cudaErrorInvalidValue);
    }
    return cudaSuccess;
}

/* Allocation. */

__KC_LINKED(cudaMalloc, (void **to, size_t bytes));
__KC_LINKED(cudaMallocManaged, (void **to, size_t bytes, unsigned flags __KC_OR(cudaMemAttachGlobal)));
__KC_LINKED(cudaHostAlloc, (void **to, size_t bytes, unsigned flags));
__KC_LINKED(cudaHostRegister, (void *start, size_t bytes, unsigned flags));
__KC_LINKED(cudaFree, (void *start));
__KC_LINKED(cudaFreeHost, (void *start));
__KC_LINKED(cudaHostUnregister, (void *start));
cudaError_t kc_cudaMemoryType(enum cudaMemoryType *to, const void *pointer);

__KC_API cudaMallocHost(void **to, size_t bytes) { return cudaHostAlloc(to, bytes, cudaHostAllocDefault); }
__KC_API cudaMallocAsync(void **to, size_t bytes, cudaStream_t stream) { return cudaMalloc(to, bytes); }
__KC_API cudaFreeAsync(void *start, cudaStream_t stream) { return cudaFree(start); }
__KC_API cudaMallocPitch(void **to, size_t *pitch, size_t width, size_t height) {
    *pitch = (width + 255) & ~(size_t)255;
    __KC_NEED(*pitch >= width && (!height || *pitch <= (size_t)-1 / height), cudaErrorMemoryAllocation);
    return cudaMalloc(to, *pitch * height);
}
__KC_API cudaMalloc3D(struct cudaPitchedPtr *to, struct cudaExtent size) {
    __KC_NEED(!size.depth || size.height <= (size_t)-1 / size.depth, cudaErrorMemoryAllocation);
    to->xsize = size.width, to->ysize = size.height;
    return cudaMallocPitch(&to->ptr, &to->pitch, size.width, size.height * size.depth);
}
__KC_API cudaPointerGetAttributes(struct cudaPointerAttributes *to, const void *pointer) {
    __KC_TRY(kc_cudaMemoryType(&to->type, pointer));
    to->device = to->type == cudaMemoryTypeUnregistered ? cudaInvalidDeviceId : 0;
    to->devicePointer = to->type == cudaMemoryTypeUnregistered ? NULL : (void *)pointer;
    to->hostPointer = to->type == cudaMemoryTypeDevice ? NULL : (void *)pointer;
    return cudaSuccess;
}
__KC_API cudaHostGetDevicePointer(void **to, void *pointer, unsigned flags) {
    enum cudaMemoryType type;
    __KC_TRY(kc_cudaMemoryType(&type, pointer));
    __KC_NEED(type == cudaMemoryTypeHost, cudaErrorInvalidValue);
    *to = pointer;
    return cudaSuccess;
}
__KC_INLINE struct cudaExtent make_cudaExtent(size_t width, size_t height, size_t depth) {
    struct cudaExtent made = {width, height, depth};
    return made;
}
__KC_INLINE struct cudaPos make_cudaPos(size_t x, size_t y, size_t z) {
    struct cudaPos made = {x, y, z};
    return made;
}
__KC_INLINE struct cudaPitchedPtr make_cudaPitchedPtr(void *start, size_t pitch, size_t xsize, size_t ysize) {
    struct cudaPitchedPtr made = {start, pitch, xsize, ysize};
    return made;
}

/* Copies. */

#define __KC_ROWS void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width, size_t height
struct __kcRows { const void *start; size_t pitch; };
struct __kcExtent { size_t width, height; };
cudaError_t kc_cudaCopy(struct __kcRows to, struct __kcRows from, struct __kcExtent extent, int kind, int waits);
__KC_LINKED(cudaMemset2D, (void *to, size_t pitch, int value, size_t width, size_t height));

__KC_API __kcCopyRows(__KC_ROWS, enum cudaMemcpyKind kind, int waits) {
    struct __kcRows target = {to, to_pitch}, source = {from, from_pitch};
    struct __kcExtent extent = {width, height};
    return kc_cudaCopy(target, source, extent, kind, waits);
}
__KC_API cudaMemcpy2D(__KC_ROWS, enum cudaMemcpyKind kind) {
    return __kcCopyRows(to, to_pitch, from, from_pitch, width, height, kind, 1);
}
__KC_API cudaMemcpy2DAsync(__KC_ROWS, enum cudaMemcpyKind kind, __KC_STREAM) {
    return __kcCopyRows(to, to_pitch, from, from_pitch, width, height, kind, 0);
}
__KC_API cudaMemcpy(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind) {
    return cudaMemcpy2D(to, bytes, from, bytes, bytes, 1, kind);
}
__KC_API cudaMemcpyAsync(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind, __KC_STREAM) {
    return cudaMemcpy2DAsync(to, bytes, from, bytes, bytes, 1, kind, stream);
}
__KC_API cudaMemcpyPeer(void *to, int to_device, const void *from, int from_device, size_t bytes) {
    __KC_TRY(cudaSetDevice(to_device | from_device));
    return cudaMemcpy(to, from, bytes, cudaMemcpyDeviceToDevice);
}
__KC_INLINE char *__kcSlice(struct cudaPitchedPtr in, struct cudaPos at, size_t z) {
    return (char *)in.ptr + ((at.z + z) * in.ysize + at.y) * in.pitch + at.x;
}
__KC_API cudaMemcpy3D(const struct cudaMemcpy3DParms *p) {
    __KC_NEED(!p->srcArray && !p->dstArray, cudaErrorNotSupported);
    for (size_t z = 0; z < p->extent.depth; z++)
        __KC_TRY(cudaMemcpy2D(__kcSlice(p->dstPtr, p->dstPos, z), p->dstPtr.pitch, __kcSlice(p->srcPtr, p->srcPos, z),
                              p->srcPtr.pitch, p->extent.width, p->extent.height, p->kind));
    return __KC_OK;
}
__KC_API cudaMemcpy3DAsync(const struct cudaMemcpy3DParms *p, __KC_STREAM) { return cudaMemcpy3D(p); }
__KC_API cudaMemset(void *to, int value, size_t bytes) { return cudaMemset2D(to, bytes, value, bytes, 1); }
__KC_API cudaMemsetAsync(void *to, int value, size_t bytes, __KC_STREAM) { return cudaMemset(to, value, bytes); }
__KC_API cudaMemset2DAsync(void *to, size_t pitch, int value, size_t width, size_t height, __KC_STREAM) {
    return cudaMemset2D(to, pitch, value, width, height);
}
__KC_API cudaMemset3D(struct cudaPitchedPtr to, int value, struct cudaExtent size) {
    for (size_t z = 0; z < size.depth; z++)
        __KC_TRY(cudaMemset2D(__kcSlice(to, make_cudaPos(0, 0, 0), z), to.pitch, value, size.width, size.height));
    return __KC_OK;
}

/* Symbols. The host's variable stands for the device's. */

__KC_LINKED(cudaGetSymbolAddress, (void **to, const void *symbol));
__KC_LINKED(cudaGetSymbolSize, (size_t *to, const void *symbol));

#define __KC_TO_SYMBOL size_t bytes, size_t offset __KC_OR(0), enum cudaMemcpyKind kind __KC_OR(cudaMemcpyHostToDevice)
#define __KC_FROM_SYMBOL size_t bytes, size_t offset __KC_OR(0), enum cudaMemcpyKind kind __KC_OR(cudaMemcpyDeviceToHost)
__KC_API __kcCopySymbol(const void *symbol, int is_target, const void *other, size_t bytes, size_t offset,
                        enum cudaMemcpyKind kind, int waits) {
    size_t size;
    void *at;
    __KC_TRY(cudaGetSymbolSize(&size, symbol));
    __KC_TRY(cudaGetSymbolAddress(&at, symbol));
    __KC_NEED(offset <= size && bytes <= size - offset, cudaErrorInvalidValue);
    at = (char *)at + offset;
    return __kcCopyRows(is_target ? at : (void *)other, bytes, is_target ? other : at, bytes, bytes, 1, kind, waits);
}
__KC_API cudaMemcpyToSymbol(const void *symbol, const void *from, __KC_TO_SYMBOL) {
    return __kcCopySymbol(symbol, 1, from, bytes, offset, kind, 1);
}
__KC_API cudaMemcpyFromSymbol(void *to, const void *symbol, __KC_FROM_SYMBOL) {
    return __kcCopySymbol(symbol, 0, to, bytes, offset, kind, 1);
}
__KC_API cudaMemcpyToSymbolAsync(const void *symbol, const void *from, __KC_TO_SYMBOL, __KC_STREAM) {
    return __kcCopySymbol(symbol, 1, from, bytes, offset, kind, 0);
}
__KC_API cudaMemcpyFromSymbolAsync(void *to, const void *symbol, __KC_FROM_SYMBOL, __KC_STREAM) {
    return __kcCopySymbol(symbol, 0, to, bytes, offset, kind, 0);
}

/* Streams. */

struct CUstream_st { unsigned flags; };
__KC_API cudaStreamCreateWithFlags(cudaStream_t *to, unsigned flags) {
    __KC_TRY(__KC_OK);
    __KC_NEED(to && flags <= cudaStreamNonBlocking, cudaErrorInvalidValue);
    __KC_NEED(*to = (cudaStream_t)malloc(sizeof **to), cudaErrorMemoryAllocation);
    (*to)->flags = flags;
    return cudaSuccess;
}
__KC_API cudaStreamCreate(cudaStream_t *to) { return cudaStreamCreateWithFlags(to, cudaStreamDefault); }
__KC_API cudaStreamCreateWithPriority(cudaStream_t *to, unsigned flags, int priority) {
    return cudaStreamCreateWithFlags(to, flags);
}
__KC_API cudaStreamDestroy(cudaStream_t stream) {
    __KC_NEED(stream > cudaStreamPerThread, cudaErrorInvalidResourceHandle);
    free(stream);
    return __KC_OK;
}
__KC_API cudaStreamGetFlags(cudaStream_t stream, unsigned *flags) {
    *flags = stream > cudaStreamPerThread ? stream->flags : cudaStreamDefault;
    return __KC_OK;
}
__KC_API cudaStreamGetPriority(cudaStream_t stream, int *priority) { *priority = 0; return __KC_OK; }
__KC_API cudaDeviceGetStreamPriorityRange(int *least, int *greatest) {
    if (least) *least = 0;
    if (greatest) *greatest = 0;
    return __KC_OK;
}
__KC_API cudaStreamSynchronize(cudaStream_t stream) { return cudaDeviceSynchronize(); }
__KC_API cudaStreamQuery(cudaStream_t stream) { return cudaDeviceSynchronize(); }
__KC_API cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags __KC_OR(0)) { return __KC_OK; }
__KC_API cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void *data, unsigned flags) {
    cudaError_t status = cudaDeviceSynchronize();
    callback(stream, status, data);
    return status;
}
__KC_API cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void *data) {
    __KC_TRY(cudaDeviceSynchronize());
    function(data);
    return cudaSuccess;
}

/* Events. */

__KC_LINKED(cudaEventCreateWithFlags, (cudaEvent_t *to, unsigned flags));
__KC_LINKED(cudaEventRecord, (cudaEvent_t event, __KC_STREAM));
__KC_LINKED(cudaEventSynchronize, (cudaEvent_t event));
__KC_LINKED(cudaEventElapsedTime, (float *milliseconds, cudaEvent_t start, cudaEvent_t end));
__KC_LINKED(cudaEventDestroy, (cudaEvent_t event));
__KC_API cudaEventCreate(cudaEvent_t *to) { return cudaEventCreateWithFlags(to, cudaEventDefault); }
__KC_API cudaEventQuery(cudaEvent_t event) { return cudaEventSynchronize(event); }

/* Kernels. */

cudaError_t kc_cudaLaunch(const void *kernel, const unsigned *grid, const unsigned *block, void **arguments, size_t shared);
cudaError_t kc_cudaDescribeKernel(const void *kernel, size_t *shared, int *threads);

__KC_API cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments, size_t shared, cudaStream_t stream) {
    return kc_cudaLaunch(kernel, &grid.x, &block.x, arguments, shared);
}
/* Kernels that wait for their whole grid are refused when they are compiled, so any other may start this way. */
__KC_API cudaLaunchCooperativeKernel(const void *kernel, dim3 grid, dim3 block, void **arguments, size_t shared, cudaStream_t stream) {
    return cudaLaunchKernel(kernel, grid, block, arguments, shared, stream);
}
__KC_API cudaFuncGetAttributes(struct cudaFuncAttributes *to, const void *kernel) {
    struct __kcDevice d;
    memset(to, 0, sizeof *to);
    __KC_TRY(kc_cudaDescribeDevice(&d));
    __KC_TRY(kc_cudaDescribeKernel(kernel, &to->sharedSizeBytes, &to->maxThreadsPerBlock));
    to->numRegs = 32, to->ptxVersion = to->binaryVersion = 70, to->preferredShmemCarveout = -1;
    to->maxDynamicSharedSizeBytes = d.shared - (int)to->sharedSizeBytes;
    return cudaSuccess;
}
__KC_API cudaFuncSetAttribute(const void *kernel, enum cudaFuncAttribute attribute, int value) {
    struct cudaFuncAttributes now;
    __KC_TRY(cudaFuncGetAttributes(&now, kernel));
    __KC_NEED(attribute != cudaFuncAttributeMaxDynamicSharedMemorySize || value <= now.maxDynamicSharedSizeBytes,
              cudaErrorInvalidValue);
    return cudaSuccess;
}
__KC_API cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, const void *kernel, int threads, size_t shared) {
    struct cudaFuncAttributes its;
    struct cudaDeviceProp device;
    __KC_NEED(threads > 0, cudaErrorInvalidValue);
    __KC_TRY(cudaFuncGetAttributes(&its, kernel));
    __KC_TRY(cudaGetDeviceProperties(&device, 0));
    shared += its.sharedSizeBytes;
    if (threads > its.maxThreadsPerBlock || shared > device.sharedMemPerBlock) return *blocks = 0, cudaSuccess;
    *blocks = device.maxThreadsPerMultiProcessor / ((threads + 31) & ~31);
    if (*blocks > device.maxBlocksPerMultiProcessor) *blocks = device.maxBlocksPerMultiProcessor;
    if (*blocks * shared > device.sharedMemPerMultiprocessor) *blocks = (int)(device.sharedMemPerMultiprocessor / shared);
    return cudaSuccess;
}

/* Hints, which change no result and are ignored. */

__KC_API cudaSetDeviceFlags(unsigned flags) { return __KC_OK; }
__KC_API cudaDeviceSetLimit(enum cudaLimit limit, size_t value) { return __KC_OK; }
__KC_API cudaDeviceSetCacheConfig(enum cudaFuncCache config) { return __KC_OK; }
__KC_API cudaDeviceSetSharedMemConfig(enum cudaSharedMemConfig config) { return __KC_OK; }
__KC_API cudaFuncSetCacheConfig(const void *kernel, enum cudaFuncCache config) { return __KC_OK; }
__KC_API cudaMemPrefetchAsync(const void *start, size_t bytes, int device, __KC_STREAM) { return __KC_OK; }
__KC_API cudaMemAdvise(const void *start, size_t bytes, enum cudaMemoryAdvise advice, int device) { return __KC_OK; }
__KC_API cudaStreamAttachMemAsync(cudaStream_t stream, void *start, size_t bytes __KC_OR(0),
                                  unsigned flags __KC_OR(cudaMemAttachSingle)) { return __KC_OK; }
__KC_API cudaDeviceGetDefaultMemPool(cudaMemPool_t *to, int device) { *to = NULL; return cudaSetDevice(device); }
__KC_API cudaMemPoolSetAttribute(cudaMemPool_t pool, enum cudaMemPoolAttr attribute, void *value) { return __KC_OK; }
__KC_API cudaProfilerStart(void) { return __KC_OK; }
__KC_API cudaProfilerStop(void) { return __KC_OK; }

/* Says that a function of one of NVIDIA's libraries was asked to compute, and ends the program. */
void kc_cudaMissingFunction(const char *name) __attribute__((noreturn));
#define __KC_MISSING(Status, name, First) __KC_INLINE Status name(First first, ...) { kc_cudaMissingFunction(#name); }

__KC_END_C
#endif
