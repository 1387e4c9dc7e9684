// The part of cuFFT's interface that we use, under NVIDIA's names.
// header: cufftXt.h
// library: libcufft.so.12
#pragma once

#include <stddef.h>

typedef int cufftHandle;
typedef struct CUstream_st *cudaStream_t;

typedef enum {
    CUFFT_SUCCESS = 0,
    CUFFT_INVALID_PLAN = 1,
    CUFFT_ALLOC_FAILED = 2,
    CUFFT_INVALID_VALUE = 4,
    CUFFT_INVALID_SIZE = 8,
    CUFFT_NO_WORKSPACE = 13,
} cufftResult;

typedef enum {
    CUDA_R_32F = 0,
    CUDA_R_64F = 1,
    CUDA_C_32F = 4,
    CUDA_C_64F = 5,
} cudaDataType;

#define CUFFT_FORWARD -1
#define CUFFT_INVERSE 1

#define CUFFT_FUNCTIONS(X)                                                                         \
    X(cufftResult, cufftCreate, cufftHandle *)                                                     \
    X(cufftResult, cufftDestroy, cufftHandle)                                                      \
    X(cufftResult, cufftSetAutoAllocation, cufftHandle, int)                                       \
    X(cufftResult, cufftSetStream, cufftHandle, cudaStream_t)                                      \
    X(cufftResult, cufftSetWorkArea, cufftHandle, void *)                                          \
    X(cufftResult, cufftXtMakePlanMany, cufftHandle, int, long long *, long long *, long long,     \
      long long, cudaDataType, long long *, long long, long long, cudaDataType, long long,         \
      size_t *, cudaDataType)                                                                      \
    X(cufftResult, cufftXtExec, cufftHandle, void *, void *, int)
