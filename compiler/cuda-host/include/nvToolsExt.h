/* Marks for a profiler, of which there is none. */
#pragma once
#include <host_defines.h>
__KC_INLINE int nvtxRangePushA(const char *name) { return 0; }
__KC_INLINE int nvtxRangePop(void) { return 0; }
__KC_INLINE void nvtxMarkA(const char *name) {}
#define nvtxRangePush nvtxRangePushA
#define nvtxMark nvtxMarkA
#define nvtxNameCudaStreamA(stream, name) ((void)0)
#define nvtxNameCudaEventA(event, name) ((void)0)
