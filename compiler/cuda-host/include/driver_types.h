/* The types and constants of the CUDA runtime API. */
#ifndef __DRIVER_TYPES_H__
#define __DRIVER_TYPES_H__
#include <limits.h>
#include <stddef.h>
#include <vector_types.h>

#define __KC_ERRORS(X) \
    X(cudaSuccess, 0, "no error") \
    X(cudaErrorInvalidValue, 1, "invalid argument") \
    X(cudaErrorMemoryAllocation, 2, "out of memory") \
    X(cudaErrorInitializationError, 3, "initialization error") \
    X(cudaErrorCudartUnloading, 4, "driver shutting down") \
    X(cudaErrorInvalidConfiguration, 9, "invalid configuration argument") \
    X(cudaErrorInvalidPitchValue, 12, "invalid pitch argument") \
    X(cudaErrorInvalidSymbol, 13, "invalid device symbol") \
    X(cudaErrorInvalidHostPointer, 16, "invalid host pointer") \
    X(cudaErrorInvalidDevicePointer, 17, "invalid device pointer") \
    X(cudaErrorInvalidMemcpyDirection, 21, "invalid copy direction for memcpy") \
    X(cudaErrorInsufficientDriver, 35, "the driver is too old") \
    X(cudaErrorDevicesUnavailable, 46, "the device is busy or unavailable") \
    X(cudaErrorMissingConfiguration, 52, "a kernel was called without a launch configuration") \
    X(cudaErrorInvalidDeviceFunction, 98, "invalid device function") \
    X(cudaErrorNoDevice, 100, "no CUDA-capable device is detected") \
    X(cudaErrorInvalidDevice, 101, "invalid device ordinal") \
    X(cudaErrorNoKernelImageForDevice, 209, "no kernel image is available for execution on the device") \
    X(cudaErrorECCUncorrectable, 214, "uncorrectable ECC error") \
    X(cudaErrorUnsupportedLimit, 215, "the limit is not supported") \
    X(cudaErrorPeerAccessUnsupported, 217, "peer access is not supported") \
    X(cudaErrorInvalidResourceHandle, 400, "invalid resource handle") \
    X(cudaErrorSymbolNotFound, 500, "named symbol not found") \
    X(cudaErrorNotReady, 600, "device not ready") \
    X(cudaErrorIllegalAddress, 700, "an illegal memory access was encountered") \
    X(cudaErrorLaunchOutOfResources, 701, "too many resources requested for launch") \
    X(cudaErrorLaunchTimeout, 702, "the launch timed out") \
    X(cudaErrorPeerAccessAlreadyEnabled, 704, "peer access is already enabled") \
    X(cudaErrorPeerAccessNotEnabled, 705, "peer access has not been enabled") \
    X(cudaErrorSetOnActiveProcess, 708, "the device is already active") \
    X(cudaErrorAssert, 710, "device-side assert triggered") \
    X(cudaErrorHostMemoryAlreadyRegistered, 712, "the memory is already registered") \
    X(cudaErrorHostMemoryNotRegistered, 713, "the memory is not registered") \
    X(cudaErrorIllegalInstruction, 715, "illegal instruction") \
    X(cudaErrorMisalignedAddress, 716, "misaligned address") \
    X(cudaErrorLaunchFailure, 719, "unspecified launch failure") \
    X(cudaErrorCooperativeLaunchTooLarge, 720, "too many blocks in a cooperative launch") \
    X(cudaErrorNotPermitted, 800, "operation not permitted") \
    X(cudaErrorNotSupported, 801, "operation not supported") \
    X(cudaErrorUnknown, 999, "unknown error")

#define __KC_ERROR_CODE(name, code, text) name = code,
typedef enum cudaError { __KC_ERRORS(__KC_ERROR_CODE) } cudaError_t;

enum cudaMemcpyKind {
    cudaMemcpyHostToHost, cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost, cudaMemcpyDeviceToDevice, cudaMemcpyDefault
};
enum cudaMemoryType { cudaMemoryTypeUnregistered, cudaMemoryTypeHost, cudaMemoryTypeDevice, cudaMemoryTypeManaged };
enum cudaMemoryAdvise {
    cudaMemAdviseSetReadMostly = 1, cudaMemAdviseUnsetReadMostly, cudaMemAdviseSetPreferredLocation,
    cudaMemAdviseUnsetPreferredLocation, cudaMemAdviseSetAccessedBy, cudaMemAdviseUnsetAccessedBy
};
enum cudaComputeMode {
    cudaComputeModeDefault, cudaComputeModeExclusive, cudaComputeModeProhibited, cudaComputeModeExclusiveProcess
};
enum cudaFuncCache {
    cudaFuncCachePreferNone, cudaFuncCachePreferShared, cudaFuncCachePreferL1, cudaFuncCachePreferEqual
};
enum cudaSharedMemConfig {
    cudaSharedMemBankSizeDefault, cudaSharedMemBankSizeFourByte, cudaSharedMemBankSizeEightByte
};
enum cudaSharedCarveout {
    cudaSharedmemCarveoutDefault = -1, cudaSharedmemCarveoutMaxL1, cudaSharedmemCarveoutMaxShared = 100
};
enum cudaFuncAttribute {
    cudaFuncAttributeMaxDynamicSharedMemorySize = 8, cudaFuncAttributePreferredSharedMemoryCarveout
};
enum cudaLimit {
    cudaLimitStackSize, cudaLimitPrintfFifoSize, cudaLimitMallocHeapSize, cudaLimitDevRuntimeSyncDepth,
    cudaLimitDevRuntimePendingLaunchCount, cudaLimitMaxL2FetchGranularity, cudaLimitPersistingL2CacheSize
};
enum cudaMemPoolAttr { cudaMemPoolAttrReleaseThreshold = 4 };
typedef enum cudaDataType_t {
    CUDA_R_32F, CUDA_R_64F, CUDA_R_16F, CUDA_R_8I, CUDA_C_32F, CUDA_C_64F, CUDA_C_16F, CUDA_C_8I, CUDA_R_8U,
    CUDA_C_8U, CUDA_R_32I, CUDA_C_32I, CUDA_R_32U, CUDA_C_32U, CUDA_R_16BF, CUDA_C_16BF
} cudaDataType, cudaDataType_t;

#define cudaHostAllocDefault 0
#define cudaHostAllocPortable 1
#define cudaHostAllocMapped 2
#define cudaHostAllocWriteCombined 4
#define cudaHostRegisterDefault 0
#define cudaHostRegisterPortable 1
#define cudaHostRegisterMapped 2
#define cudaHostRegisterReadOnly 8
#define cudaMemAttachGlobal 1
#define cudaMemAttachHost 2
#define cudaMemAttachSingle 4
#define cudaStreamDefault 0
#define cudaStreamNonBlocking 1
#define cudaStreamLegacy ((cudaStream_t)1)
#define cudaStreamPerThread ((cudaStream_t)2)
#define cudaEventDefault 0
#define cudaEventBlockingSync 1
#define cudaEventDisableTiming 2
#define cudaDeviceScheduleAuto 0
#define cudaDeviceScheduleSpin 1
#define cudaDeviceScheduleYield 2
#define cudaDeviceScheduleBlockingSync 4
#define cudaDeviceBlockingSync 4
#define cudaDeviceMapHost 8
#define cudaDeviceLmemResizeToMax 16
#define cudaCpuDeviceId (-1)
#define cudaInvalidDeviceId (-2)

typedef struct CUstream_st *cudaStream_t;
typedef struct CUevent_st *cudaEvent_t;
typedef struct CUmemPoolHandle_st *cudaMemPool_t;
typedef struct cudaArray *cudaArray_t;
typedef unsigned long long cudaTextureObject_t, cudaSurfaceObject_t;
typedef void (*cudaHostFn_t)(void *data);
typedef void (*cudaStreamCallback_t)(cudaStream_t stream, cudaError_t status, void *data);

struct cudaExtent { size_t width, height, depth; };
struct cudaPos { size_t x, y, z; };
struct cudaPitchedPtr { void *ptr; size_t pitch, xsize, ysize; };
struct cudaMemcpy3DParms {
    cudaArray_t srcArray;
    struct cudaPos srcPos;
    struct cudaPitchedPtr srcPtr;
    cudaArray_t dstArray;
    struct cudaPos dstPos;
    struct cudaPitchedPtr dstPtr;
    struct cudaExtent extent;
    enum cudaMemcpyKind kind;
};
enum cudaMemLocationType { cudaMemLocationTypeInvalid, cudaMemLocationTypeDevice, cudaMemLocationTypeHost };
struct cudaMemLocation { enum cudaMemLocationType type; int id; };
struct cudaPointerAttributes { enum cudaMemoryType type; int device; void *devicePointer, *hostPointer; };
struct cudaFuncAttributes {
    size_t sharedSizeBytes, constSizeBytes, localSizeBytes;
    int maxThreadsPerBlock, numRegs, ptxVersion, binaryVersion, cacheModeCA, maxDynamicSharedSizeBytes;
    int preferredShmemCarveout;
};

/* Every program that needs these features names one of these types, and so hears why it cannot be built. */
#define __KC_PRAGMA(text) _Pragma(#text)
#define __KC_ABSENT(message) __KC_PRAGMA(GCC error message) int
#define cudaGraph_t __KC_ABSENT("kc does not support CUDA graphs")
#define cudaChannelFormatDesc __KC_ABSENT("kc does not support textures or surfaces")
#define cudaResourceDesc cudaChannelFormatDesc

/* What the runtime knows of the device. */
struct __kcDevice { char name[256]; size_t memory; int processors, threads, shared, integrated; };

/* Each attribute: its name and number, its field of cudaDeviceProp, and its value for a __kcDevice `d`. */
#define __KC_ATTRIBUTES(X) \
    X(MaxThreadsPerBlock, 1, int, maxThreadsPerBlock, d.threads) \
    X(MaxSharedMemoryPerBlock, 8, size_t, sharedMemPerBlock, d.shared) \
    X(TotalConstantMemory, 9, size_t, totalConstMem, 65536) \
    X(WarpSize, 10, int, warpSize, 32) \
    X(MaxPitch, 11, size_t, memPitch, INT_MAX) \
    X(MaxRegistersPerBlock, 12, int, regsPerBlock, 65536) \
    X(ClockRate, 13, int, clockRate, 1000000) \
    X(TextureAlignment, 14, size_t, textureAlignment, 256) \
    X(GpuOverlap, 15, int, deviceOverlap, 1) \
    X(MultiProcessorCount, 16, int, multiProcessorCount, d.processors) \
    X(KernelExecTimeout, 17, int, kernelExecTimeoutEnabled, 0) \
    X(Integrated, 18, int, integrated, d.integrated) \
    X(CanMapHostMemory, 19, int, canMapHostMemory, 1) \
    X(ComputeMode, 20, int, computeMode, cudaComputeModeDefault) \
    X(MaxTexture1DWidth, 21, int, maxTexture1D, 0) \
    X(SurfaceAlignment, 30, size_t, surfaceAlignment, 0) \
    X(ConcurrentKernels, 31, int, concurrentKernels, 0) \
    X(EccEnabled, 32, int, ECCEnabled, 0) \
    X(PciBusId, 33, int, pciBusID, 0) \
    X(PciDeviceId, 34, int, pciDeviceID, 0) \
    X(TccDriver, 35, int, tccDriver, 0) \
    X(MemoryClockRate, 36, int, memoryClockRate, 1000000) \
    X(GlobalMemoryBusWidth, 37, int, memoryBusWidth, 256) \
    X(L2CacheSize, 38, int, l2CacheSize, d.processors << 18) \
    X(MaxThreadsPerMultiProcessor, 39, int, maxThreadsPerMultiProcessor, 2048) \
    X(AsyncEngineCount, 40, int, asyncEngineCount, 1) \
    X(UnifiedAddressing, 41, int, unifiedAddressing, 1) \
    X(PciDomainId, 50, int, pciDomainID, 0) \
    X(ComputeCapabilityMajor, 75, int, major, 7) \
    X(ComputeCapabilityMinor, 76, int, minor, 0) \
    X(StreamPrioritiesSupported, 78, int, streamPrioritiesSupported, 0) \
    X(GlobalL1CacheSupported, 79, int, globalL1CacheSupported, 1) \
    X(LocalL1CacheSupported, 80, int, localL1CacheSupported, 1) \
    X(MaxSharedMemoryPerMultiprocessor, 81, size_t, sharedMemPerMultiprocessor, 2 * d.shared) \
    X(MaxRegistersPerMultiprocessor, 82, int, regsPerMultiprocessor, 65536) \
    X(ManagedMemory, 83, int, managedMemory, 1) \
    X(IsMultiGpuBoard, 84, int, isMultiGpuBoard, 0) \
    X(HostNativeAtomicSupported, 86, int, hostNativeAtomicSupported, 0) \
    X(PageableMemoryAccess, 88, int, pageableMemoryAccess, 0) \
    X(ConcurrentManagedAccess, 89, int, concurrentManagedAccess, 0) \
    X(ComputePreemptionSupported, 90, int, computePreemptionSupported, 0) \
    X(CanUseHostPointerForRegisteredMem, 91, int, canUseHostPointerForRegisteredMem, 1) \
    X(CooperativeLaunch, 95, int, cooperativeLaunch, 0) \
    X(CooperativeMultiDeviceLaunch, 96, int, cooperativeMultiDeviceLaunch, 0) \
    X(MaxSharedMemoryPerBlockOptin, 97, size_t, sharedMemPerBlockOptin, d.shared) \
    X(HostRegisterSupported, 99, int, hostRegisterSupported, 1) \
    X(MaxBlocksPerMultiprocessor, 106, int, maxBlocksPerMultiProcessor, 32) \
    X(MaxPersistingL2CacheSize, 108, int, persistingL2CacheMaxSize, 0) \
    X(MemoryPoolsSupported, 115, int, memoryPoolsSupported, 1)

#define __KC_ATTRIBUTE_NAME(name, number, type, field, value) cudaDevAttr##name = number,
enum cudaDeviceAttr {
    cudaDevAttrMaxBlockDimX = 2, cudaDevAttrMaxBlockDimY, cudaDevAttrMaxBlockDimZ,
    cudaDevAttrMaxGridDimX, cudaDevAttrMaxGridDimY, cudaDevAttrMaxGridDimZ,
    __KC_ATTRIBUTES(__KC_ATTRIBUTE_NAME)
};

#define __KC_ATTRIBUTE_FIELD(name, number, type, field, value) type field;
struct cudaDeviceProp {
    char name[256];
    size_t totalGlobalMem;
    int maxThreadsDim[3], maxGridSize[3];
    int maxTexture2D[2], maxTexture3D[3], maxTexture1DLayered[2], maxTexture2DLayered[3];
    __KC_ATTRIBUTES(__KC_ATTRIBUTE_FIELD)
};
#endif
