// The part of NCCL's interface that we use, under NVIDIA's names.
// header: nccl.h
// library: libnccl.so.2
#pragma once

#include <stddef.h>

#define NCCL_UNIQUE_ID_BYTES 128

typedef struct ncclComm *ncclComm_t;
typedef struct CUstream_st *cudaStream_t;

typedef struct {
    char internal[NCCL_UNIQUE_ID_BYTES];
} ncclUniqueId;

typedef enum { ncclSuccess = 0, ncclInProgress = 7 } ncclResult_t;

typedef enum { ncclSum = 0, ncclProd = 1, ncclMax = 2, ncclMin = 3 } ncclRedOp_t;

typedef enum {
    ncclInt8 = 0,
    ncclUint8 = 1,
    ncclInt32 = 2,
    ncclUint32 = 3,
    ncclInt64 = 4,
    ncclUint64 = 5,
    ncclFloat16 = 6,
    ncclFloat32 = 7,
    ncclFloat64 = 8,
    ncclBfloat16 = 9,
} ncclDataType_t;

// clang-format off
#define NCCL_FUNCTIONS(X)                                                                          \
    X(ncclResult_t, ncclGetVersion, int *)                                                         \
    X(const char *, ncclGetErrorString, ncclResult_t)                                              \
    X(const char *, ncclGetLastError, ncclComm_t)                                                  \
    X(ncclResult_t, ncclGetUniqueId, ncclUniqueId *)                                               \
    X(ncclResult_t, ncclCommInitRank, ncclComm_t *, int, ncclUniqueId, int)                        \
    X(ncclResult_t, ncclCommGetAsyncError, ncclComm_t, ncclResult_t *)                             \
    X(ncclResult_t, ncclCommAbort, ncclComm_t)                                                     \
    X(ncclResult_t, ncclCommDestroy, ncclComm_t)                                                   \
    X(ncclResult_t, ncclGroupStart, void)                                                          \
    X(ncclResult_t, ncclGroupEnd, void)                                                            \
    X(ncclResult_t, ncclAllReduce, const void *, void *, size_t, ncclDataType_t, ncclRedOp_t,      \
      ncclComm_t, cudaStream_t)                                                                    \
    X(ncclResult_t, ncclReduceScatter, const void *, void *, size_t, ncclDataType_t, ncclRedOp_t,  \
      ncclComm_t, cudaStream_t)                                                                    \
    X(ncclResult_t, ncclReduce, const void *, void *, size_t, ncclDataType_t, ncclRedOp_t, int,    \
      ncclComm_t, cudaStream_t)                                                                    \
    X(ncclResult_t, ncclBroadcast, const void *, void *, size_t, ncclDataType_t, int, ncclComm_t,  \
      cudaStream_t)                                                                                \
    X(ncclResult_t, ncclAllGather, const void *, void *, size_t, ncclDataType_t, ncclComm_t,       \
      cudaStream_t)                                                                                \
    X(ncclResult_t, ncclSend, const void *, size_t, ncclDataType_t, int, ncclComm_t, cudaStream_t) \
    X(ncclResult_t, ncclRecv, void *, size_t, ncclDataType_t, int, ncclComm_t, cudaStream_t)
// clang-format on
