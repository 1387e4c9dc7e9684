// The part of the CUDA driver's interface that we use, under NVIDIA's names.
// header: cuda.h
// library: libcuda.so.1
#pragma once

#include <stddef.h>

typedef int CUdevice;
typedef unsigned long long CUdeviceptr;
typedef unsigned long cuuint64_t;
typedef struct CUctx_st *CUcontext;
typedef struct CUmod_st *CUmodule;
typedef struct CUfunc_st *CUfunction;
typedef struct CUstream_st *CUstream;
typedef struct CUevent_st *CUevent;
typedef struct CUgraph_st *CUgraph;
typedef struct CUgraphNode_st *CUgraphNode;
typedef struct CUgraphExec_st *CUgraphExec;
typedef struct CUgraphEdgeData_st CUgraphEdgeData;

typedef struct {
    char bytes[16];
} CUuuid;

typedef enum {
    CUDA_SUCCESS = 0,
    CUDA_ERROR_OUT_OF_MEMORY = 2,
    CUDA_ERROR_NO_DEVICE = 100,
    CUDA_ERROR_NOT_READY = 600,
    CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED = 704,
    CUDA_ERROR_TOO_MANY_PEERS = 711,
} CUresult;

typedef enum {
    CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 1,
    CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK = 8,
    CU_DEVICE_ATTRIBUTE_WARP_SIZE = 10,
    CU_DEVICE_ATTRIBUTE_CLOCK_RATE = 13,
    CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16,
    CU_DEVICE_ATTRIBUTE_INTEGRATED = 18,
    CU_DEVICE_ATTRIBUTE_PCI_BUS_ID = 33,
    CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID = 34,
    CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE = 36,
    CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH = 37,
    CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE = 38,
    CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR = 39,
    CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID = 50,
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75,
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76,
    CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR = 81,
    CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR = 82,
    CU_DEVICE_ATTRIBUTE_MULTI_GPU_BOARD = 84,
    CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = 97,
} CUdevice_attribute;

typedef enum {
    CU_STREAM_CAPTURE_MODE_GLOBAL = 0,
    CU_STREAM_CAPTURE_MODE_THREAD_LOCAL = 1,
    CU_STREAM_CAPTURE_MODE_RELAXED = 2,
} CUstreamCaptureMode;

typedef enum {
    CU_STREAM_CAPTURE_STATUS_NONE = 0,
    CU_STREAM_CAPTURE_STATUS_ACTIVE = 1,
    CU_STREAM_CAPTURE_STATUS_INVALIDATED = 2,
} CUstreamCaptureStatus;

enum {
    CU_STREAM_NON_BLOCKING = 1,
    CU_EVENT_BLOCKING_SYNC = 1,
    CU_EVENT_DISABLE_TIMING = 2,
    CU_EVENT_RECORD_EXTERNAL = 1,
    CU_EVENT_WAIT_EXTERNAL = 1,
    CU_MEMHOSTALLOC_PORTABLE = 1,
    CU_MEMHOSTALLOC_DEVICEMAP = 2,
    CU_GRAPH_DEBUG_DOT_FLAGS_VERBOSE = 1,
};

// clang-format off
#define DRIVER_FUNCTIONS(X)                                                                        \
    X(CUresult, cuInit, unsigned)                                                                  \
    X(CUresult, cuDriverGetVersion, int *)                                                         \
    X(CUresult, cuGetErrorName, CUresult, const char **)                                           \
    X(CUresult, cuGetErrorString, CUresult, const char **)                                         \
    X(CUresult, cuDeviceGetCount, int *)                                                           \
    X(CUresult, cuDeviceGet, CUdevice *, int)                                                      \
    X(CUresult, cuDeviceGetName, char *, int, CUdevice)                                            \
    X(CUresult, cuDeviceGetUuid_v2, CUuuid *, CUdevice)                                            \
    X(CUresult, cuDeviceTotalMem_v2, size_t *, CUdevice)                                           \
    X(CUresult, cuDeviceGetAttribute, int *, CUdevice_attribute, CUdevice)                         \
    X(CUresult, cuDeviceCanAccessPeer, int *, CUdevice, CUdevice)                                  \
    X(CUresult, cuDevicePrimaryCtxRetain, CUcontext *, CUdevice)                                   \
    X(CUresult, cuCtxGetCurrent, CUcontext *)                                                      \
    X(CUresult, cuCtxSetCurrent, CUcontext)                                                        \
    X(CUresult, cuCtxSynchronize, void)                                                            \
    X(CUresult, cuCtxEnablePeerAccess, CUcontext, unsigned)                                        \
    X(CUresult, cuCtxGetStreamPriorityRange, int *, int *)                                         \
    X(CUresult, cuModuleLoadData, CUmodule *, const void *)                                        \
    X(CUresult, cuModuleGetFunction, CUfunction *, CUmodule, const char *)                         \
    X(CUresult, cuLaunchKernel, CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned,      \
      unsigned, unsigned, CUstream, void **, void **)                                              \
    X(CUresult, cuMemGetInfo_v2, size_t *, size_t *)                                               \
    X(CUresult, cuMemAlloc_v2, CUdeviceptr *, size_t)                                              \
    X(CUresult, cuMemFree_v2, CUdeviceptr)                                                         \
    X(CUresult, cuMemHostAlloc, void **, size_t, unsigned)                                         \
    X(CUresult, cuMemHostGetDevicePointer_v2, CUdeviceptr *, void *, unsigned)                     \
    X(CUresult, cuMemFreeHost, void *)                                                             \
    X(CUresult, cuMemcpyHtoDAsync_v2, CUdeviceptr, const void *, size_t, CUstream)                 \
    X(CUresult, cuMemcpyDtoHAsync_v2, void *, CUdeviceptr, size_t, CUstream)                       \
    X(CUresult, cuMemcpyDtoDAsync_v2, CUdeviceptr, CUdeviceptr, size_t, CUstream)                  \
    X(CUresult, cuMemcpyPeerAsync, CUdeviceptr, CUcontext, CUdeviceptr, CUcontext, size_t,         \
      CUstream)                                                                                    \
    X(CUresult, cuMemsetD8Async, CUdeviceptr, unsigned char, size_t, CUstream)                     \
    X(CUresult, cuStreamCreateWithPriority, CUstream *, unsigned, int)                             \
    X(CUresult, cuStreamGetPriority, CUstream, int *)                                              \
    X(CUresult, cuStreamQuery, CUstream)                                                           \
    X(CUresult, cuStreamSynchronize, CUstream)                                                     \
    X(CUresult, cuStreamWaitEvent, CUstream, CUevent, unsigned)                                    \
    X(CUresult, cuEventCreate, CUevent *, unsigned)                                                \
    X(CUresult, cuEventRecord, CUevent, CUstream)                                                  \
    X(CUresult, cuEventRecordWithFlags, CUevent, CUstream, unsigned)                               \
    X(CUresult, cuEventQuery, CUevent)                                                             \
    X(CUresult, cuEventSynchronize, CUevent)                                                       \
    X(CUresult, cuEventElapsedTime_v2, float *, CUevent, CUevent)                                  \
    X(CUresult, cuEventDestroy_v2, CUevent)                                                        \
    X(CUresult, cuStreamBeginCapture_v2, CUstream, CUstreamCaptureMode)                            \
    X(CUresult, cuStreamEndCapture, CUstream, CUgraph *)                                           \
    X(CUresult, cuStreamGetCaptureInfo_v3, CUstream, CUstreamCaptureStatus *, cuuint64_t *,        \
      CUgraph *, const CUgraphNode **, const CUgraphEdgeData **, size_t *)                         \
    X(CUresult, cuThreadExchangeStreamCaptureMode, CUstreamCaptureMode *)                          \
    X(CUresult, cuGraphGetNodes, CUgraph, CUgraphNode *, size_t *)                                 \
    X(CUresult, cuGraphInstantiateWithFlags, CUgraphExec *, CUgraph, unsigned long long)           \
    X(CUresult, cuGraphLaunch, CUgraphExec, CUstream)                                              \
    X(CUresult, cuGraphDebugDotPrint, CUgraph, const char *, unsigned)                             \
    X(CUresult, cuGraphExecDestroy, CUgraphExec)                                                   \
    X(CUresult, cuGraphDestroy, CUgraph)
// clang-format on
