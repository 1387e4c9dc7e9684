// The part of cuSOLVER's dense interface that we use, under NVIDIA's names.
// header: cusolverDn.h
// library: libcusolver.so.12
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "cuda/api/cublas_dense.h"

typedef struct cusolverDnContext *cusolverDnHandle_t;
typedef struct cusolverDnParams *cusolverDnParams_t;
typedef struct gesvdjInfo *gesvdjInfo_t;

typedef enum {
    CUSOLVER_STATUS_SUCCESS = 0,
} cusolverStatus_t;

typedef enum {
    CUSOLVER_EIG_MODE_NOVECTOR = 0,
    CUSOLVER_EIG_MODE_VECTOR = 1,
} cusolverEigMode_t;

typedef enum {
    CUDA_R_32F = 0,
    CUDA_R_64F = 1,
    CUDA_C_32F = 4,
    CUDA_C_64F = 5,
} cudaDataType;

// clang-format off
#define CUSOLVER_FUNCTIONS(X)                                                                      \
    X(cusolverStatus_t, cusolverDnCreate, cusolverDnHandle_t *)                                    \
    X(cusolverStatus_t, cusolverDnSetStream, cusolverDnHandle_t, cudaStream_t)                     \
    X(cusolverStatus_t, cusolverDnCreateParams, cusolverDnParams_t *)                              \
    X(cusolverStatus_t, cusolverDnCreateGesvdjInfo, gesvdjInfo_t *)                                \
    X(cusolverStatus_t, cusolverDnXpotrf_bufferSize, cusolverDnHandle_t, cusolverDnParams_t,       \
      cublasFillMode_t, int64_t, cudaDataType, const void *, int64_t, cudaDataType, size_t *,      \
      size_t *)                                                                                    \
    X(cusolverStatus_t, cusolverDnXpotrf, cusolverDnHandle_t, cusolverDnParams_t,                  \
      cublasFillMode_t, int64_t, cudaDataType, void *, int64_t, cudaDataType, void *, size_t,      \
      void *, size_t, int *)                                                                       \
    X(cusolverStatus_t, cusolverDnXgetrf_bufferSize, cusolverDnHandle_t, cusolverDnParams_t,       \
      int64_t, int64_t, cudaDataType, const void *, int64_t, cudaDataType, size_t *, size_t *)     \
    X(cusolverStatus_t, cusolverDnXgetrf, cusolverDnHandle_t, cusolverDnParams_t, int64_t,         \
      int64_t, cudaDataType, void *, int64_t, int64_t *, cudaDataType, void *, size_t, void *,     \
      size_t, int *)                                                                               \
    X(cusolverStatus_t, cusolverDnXgeqrf_bufferSize, cusolverDnHandle_t, cusolverDnParams_t,       \
      int64_t, int64_t, cudaDataType, const void *, int64_t, cudaDataType, const void *,           \
      cudaDataType, size_t *, size_t *)                                                            \
    X(cusolverStatus_t, cusolverDnXgeqrf, cusolverDnHandle_t, cusolverDnParams_t, int64_t,         \
      int64_t, cudaDataType, void *, int64_t, cudaDataType, void *, cudaDataType, void *, size_t,  \
      void *, size_t, int *)                                                                       \
    X(cusolverStatus_t, cusolverDnXsytrs_bufferSize, cusolverDnHandle_t, cublasFillMode_t,         \
      int64_t, int64_t, cudaDataType, const void *, int64_t, const int64_t *, cudaDataType,        \
      void *, int64_t, size_t *, size_t *)                                                         \
    X(cusolverStatus_t, cusolverDnXsytrs, cusolverDnHandle_t, cublasFillMode_t, int64_t, int64_t,  \
      cudaDataType, const void *, int64_t, const int64_t *, cudaDataType, void *, int64_t, void *, \
      size_t, void *, size_t, int *)                                                               \
    X(cusolverStatus_t, cusolverDnXsyevd_bufferSize, cusolverDnHandle_t, cusolverDnParams_t,       \
      cusolverEigMode_t, cublasFillMode_t, int64_t, cudaDataType, const void *, int64_t,           \
      cudaDataType, const void *, cudaDataType, size_t *, size_t *)                                \
    X(cusolverStatus_t, cusolverDnXsyevd, cusolverDnHandle_t, cusolverDnParams_t,                  \
      cusolverEigMode_t, cublasFillMode_t, int64_t, cudaDataType, void *, int64_t, cudaDataType,   \
      void *, cudaDataType, void *, size_t, void *, size_t, int *)                                 \
    X(cusolverStatus_t, cusolverDnXsyevBatched_bufferSize, cusolverDnHandle_t, cusolverDnParams_t, \
      cusolverEigMode_t, cublasFillMode_t, int64_t, cudaDataType, const void *, int64_t,           \
      cudaDataType, const void *, cudaDataType, size_t *, size_t *, int64_t)                       \
    X(cusolverStatus_t, cusolverDnXsyevBatched, cusolverDnHandle_t, cusolverDnParams_t,            \
      cusolverEigMode_t, cublasFillMode_t, int64_t, cudaDataType, void *, int64_t, cudaDataType,   \
      void *, cudaDataType, void *, size_t, void *, size_t, int *, int64_t)                        \
    X(cusolverStatus_t, cusolverDnXgeev_bufferSize, cusolverDnHandle_t, cusolverDnParams_t,        \
      cusolverEigMode_t, cusolverEigMode_t, int64_t, cudaDataType, const void *, int64_t,          \
      cudaDataType, const void *, cudaDataType, const void *, int64_t, cudaDataType, const void *, \
      int64_t, cudaDataType, size_t *, size_t *)                                                   \
    X(cusolverStatus_t, cusolverDnXgeev, cusolverDnHandle_t, cusolverDnParams_t,                   \
      cusolverEigMode_t, cusolverEigMode_t, int64_t, cudaDataType, void *, int64_t, cudaDataType,  \
      void *, cudaDataType, void *, int64_t, cudaDataType, void *, int64_t, cudaDataType, void *,  \
      size_t, void *, size_t, int *)                                                               \
    X(cusolverStatus_t, cusolverDnXgesvd_bufferSize, cusolverDnHandle_t, cusolverDnParams_t,       \
      signed char, signed char, int64_t, int64_t, cudaDataType, const void *, int64_t,             \
      cudaDataType, const void *, cudaDataType, const void *, int64_t, cudaDataType, const void *, \
      int64_t, cudaDataType, size_t *, size_t *)                                                   \
    X(cusolverStatus_t, cusolverDnXgesvd, cusolverDnHandle_t, cusolverDnParams_t, signed char,     \
      signed char, int64_t, int64_t, cudaDataType, void *, int64_t, cudaDataType, void *,          \
      cudaDataType, void *, int64_t, cudaDataType, void *, int64_t, cudaDataType, void *, size_t,  \
      void *, size_t, int *)                                                                       \
    X(cusolverStatus_t, cusolverDnSpotrfBatched, cusolverDnHandle_t, cublasFillMode_t, int,        \
      float **, int, int *, int)                                                                   \
    X(cusolverStatus_t, cusolverDnDpotrfBatched, cusolverDnHandle_t, cublasFillMode_t, int,        \
      double **, int, int *, int)                                                                  \
    X(cusolverStatus_t, cusolverDnCpotrfBatched, cusolverDnHandle_t, cublasFillMode_t, int,        \
      cuComplex **, int, int *, int)                                                               \
    X(cusolverStatus_t, cusolverDnZpotrfBatched, cusolverDnHandle_t, cublasFillMode_t, int,        \
      cuDoubleComplex **, int, int *, int)                                                         \
    X(cusolverStatus_t, cusolverDnSorgqr_bufferSize, cusolverDnHandle_t, int, int, int,            \
      const float *, int, const float *, int *)                                                    \
    X(cusolverStatus_t, cusolverDnSorgqr, cusolverDnHandle_t, int, int, int, float *, int,         \
      const float *, float *, int, int *)                                                          \
    X(cusolverStatus_t, cusolverDnDorgqr_bufferSize, cusolverDnHandle_t, int, int, int,            \
      const double *, int, const double *, int *)                                                  \
    X(cusolverStatus_t, cusolverDnDorgqr, cusolverDnHandle_t, int, int, int, double *, int,        \
      const double *, double *, int, int *)                                                        \
    X(cusolverStatus_t, cusolverDnCungqr_bufferSize, cusolverDnHandle_t, int, int, int,            \
      const cuComplex *, int, const cuComplex *, int *)                                            \
    X(cusolverStatus_t, cusolverDnCungqr, cusolverDnHandle_t, int, int, int, cuComplex *, int,     \
      const cuComplex *, cuComplex *, int, int *)                                                  \
    X(cusolverStatus_t, cusolverDnZungqr_bufferSize, cusolverDnHandle_t, int, int, int,            \
      const cuDoubleComplex *, int, const cuDoubleComplex *, int *)                                \
    X(cusolverStatus_t, cusolverDnZungqr, cusolverDnHandle_t, int, int, int, cuDoubleComplex *,    \
      int, const cuDoubleComplex *, cuDoubleComplex *, int, int *)                                 \
    X(cusolverStatus_t, cusolverDnSsytrf_bufferSize, cusolverDnHandle_t, int, float *, int, int *) \
    X(cusolverStatus_t, cusolverDnSsytrf, cusolverDnHandle_t, cublasFillMode_t, int, float *, int, \
      int *, float *, int, int *)                                                                  \
    X(cusolverStatus_t, cusolverDnDsytrf_bufferSize, cusolverDnHandle_t, int, double *, int,       \
      int *)                                                                                       \
    X(cusolverStatus_t, cusolverDnDsytrf, cusolverDnHandle_t, cublasFillMode_t, int, double *,     \
      int, int *, double *, int, int *)                                                            \
    X(cusolverStatus_t, cusolverDnCsytrf_bufferSize, cusolverDnHandle_t, int, cuComplex *, int,    \
      int *)                                                                                       \
    X(cusolverStatus_t, cusolverDnCsytrf, cusolverDnHandle_t, cublasFillMode_t, int, cuComplex *,  \
      int, int *, cuComplex *, int, int *)                                                         \
    X(cusolverStatus_t, cusolverDnZsytrf_bufferSize, cusolverDnHandle_t, int, cuDoubleComplex *,   \
      int, int *)                                                                                  \
    X(cusolverStatus_t, cusolverDnZsytrf, cusolverDnHandle_t, cublasFillMode_t, int,               \
      cuDoubleComplex *, int, int *, cuDoubleComplex *, int, int *)                                \
    X(cusolverStatus_t, cusolverDnSgesvdj_bufferSize, cusolverDnHandle_t, cusolverEigMode_t, int,  \
      int, int, const float *, int, const float *, const float *, int, const float *, int, int *,  \
      gesvdjInfo_t)                                                                                \
    X(cusolverStatus_t, cusolverDnSgesvdj, cusolverDnHandle_t, cusolverEigMode_t, int, int, int,   \
      float *, int, float *, float *, int, float *, int, float *, int, int *, gesvdjInfo_t)        \
    X(cusolverStatus_t, cusolverDnDgesvdj_bufferSize, cusolverDnHandle_t, cusolverEigMode_t, int,  \
      int, int, const double *, int, const double *, const double *, int, const double *, int,     \
      int *, gesvdjInfo_t)                                                                         \
    X(cusolverStatus_t, cusolverDnDgesvdj, cusolverDnHandle_t, cusolverEigMode_t, int, int, int,   \
      double *, int, double *, double *, int, double *, int, double *, int, int *, gesvdjInfo_t)   \
    X(cusolverStatus_t, cusolverDnCgesvdj_bufferSize, cusolverDnHandle_t, cusolverEigMode_t, int,  \
      int, int, const cuComplex *, int, const float *, const cuComplex *, int, const cuComplex *,  \
      int, int *, gesvdjInfo_t)                                                                    \
    X(cusolverStatus_t, cusolverDnCgesvdj, cusolverDnHandle_t, cusolverEigMode_t, int, int, int,   \
      cuComplex *, int, float *, cuComplex *, int, cuComplex *, int, cuComplex *, int, int *,      \
      gesvdjInfo_t)                                                                                \
    X(cusolverStatus_t, cusolverDnZgesvdj_bufferSize, cusolverDnHandle_t, cusolverEigMode_t, int,  \
      int, int, const cuDoubleComplex *, int, const double *, const cuDoubleComplex *, int,        \
      const cuDoubleComplex *, int, int *, gesvdjInfo_t)                                           \
    X(cusolverStatus_t, cusolverDnZgesvdj, cusolverDnHandle_t, cusolverEigMode_t, int, int, int,   \
      cuDoubleComplex *, int, double *, cuDoubleComplex *, int, cuDoubleComplex *, int,            \
      cuDoubleComplex *, int, int *, gesvdjInfo_t)                                                 \
    X(cusolverStatus_t, cusolverDnSgesvdjBatched_bufferSize, cusolverDnHandle_t,                   \
      cusolverEigMode_t, int, int, const float *, int, const float *, const float *, int,          \
      const float *, int, int *, gesvdjInfo_t, int)                                                \
    X(cusolverStatus_t, cusolverDnSgesvdjBatched, cusolverDnHandle_t, cusolverEigMode_t, int, int, \
      float *, int, float *, float *, int, float *, int, float *, int, int *, gesvdjInfo_t, int)   \
    X(cusolverStatus_t, cusolverDnDgesvdjBatched_bufferSize, cusolverDnHandle_t,                   \
      cusolverEigMode_t, int, int, const double *, int, const double *, const double *, int,       \
      const double *, int, int *, gesvdjInfo_t, int)                                               \
    X(cusolverStatus_t, cusolverDnDgesvdjBatched, cusolverDnHandle_t, cusolverEigMode_t, int, int, \
      double *, int, double *, double *, int, double *, int, double *, int, int *, gesvdjInfo_t,   \
      int)                                                                                         \
    X(cusolverStatus_t, cusolverDnCgesvdjBatched_bufferSize, cusolverDnHandle_t,                   \
      cusolverEigMode_t, int, int, const cuComplex *, int, const float *, const cuComplex *, int,  \
      const cuComplex *, int, int *, gesvdjInfo_t, int)                                            \
    X(cusolverStatus_t, cusolverDnCgesvdjBatched, cusolverDnHandle_t, cusolverEigMode_t, int, int, \
      cuComplex *, int, float *, cuComplex *, int, cuComplex *, int, cuComplex *, int, int *,      \
      gesvdjInfo_t, int)                                                                           \
    X(cusolverStatus_t, cusolverDnZgesvdjBatched_bufferSize, cusolverDnHandle_t,                   \
      cusolverEigMode_t, int, int, const cuDoubleComplex *, int, const double *,                   \
      const cuDoubleComplex *, int, const cuDoubleComplex *, int, int *, gesvdjInfo_t, int)        \
    X(cusolverStatus_t, cusolverDnZgesvdjBatched, cusolverDnHandle_t, cusolverEigMode_t, int, int, \
      cuDoubleComplex *, int, double *, cuDoubleComplex *, int, cuDoubleComplex *, int,            \
      cuDoubleComplex *, int, int *, gesvdjInfo_t, int)
// clang-format on
