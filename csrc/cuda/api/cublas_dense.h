// The part of cuBLAS's classic interface that linear algebra uses, under NVIDIA's names.
// header: cublas_v2.h
// library: libcublas.so.13
#pragma once

typedef struct CUstream_st *cudaStream_t;
typedef struct cublasContext *cublasHandle_t;
typedef struct float2 cuComplex;
typedef struct double2 cuDoubleComplex;

typedef enum {
    CUBLAS_STATUS_SUCCESS = 0,
} cublasStatus_t;

typedef enum {
    CUBLAS_FILL_MODE_LOWER = 0,
    CUBLAS_FILL_MODE_UPPER = 1,
} cublasFillMode_t;

typedef enum {
    CUBLAS_DIAG_NON_UNIT = 0,
    CUBLAS_DIAG_UNIT = 1,
} cublasDiagType_t;

typedef enum {
    CUBLAS_SIDE_LEFT = 0,
    CUBLAS_SIDE_RIGHT = 1,
} cublasSideMode_t;

typedef enum {
    CUBLAS_OP_N = 0,
    CUBLAS_OP_T = 1,
} cublasOperation_t;

// clang-format off
#define CUBLAS_DENSE_FUNCTIONS(X)                                                                  \
    X(cublasStatus_t, cublasCreate_v2, cublasHandle_t *)                                           \
    X(cublasStatus_t, cublasSetStream_v2, cublasHandle_t, cudaStream_t)                            \
    X(cublasStatus_t, cublasStrsm_v2, cublasHandle_t, cublasSideMode_t, cublasFillMode_t,          \
      cublasOperation_t, cublasDiagType_t, int, int, const float *, const float *, int, float *,   \
      int)                                                                                         \
    X(cublasStatus_t, cublasDtrsm_v2, cublasHandle_t, cublasSideMode_t, cublasFillMode_t,          \
      cublasOperation_t, cublasDiagType_t, int, int, const double *, const double *, int,          \
      double *, int)                                                                               \
    X(cublasStatus_t, cublasCtrsm_v2, cublasHandle_t, cublasSideMode_t, cublasFillMode_t,          \
      cublasOperation_t, cublasDiagType_t, int, int, const cuComplex *, const cuComplex *, int,    \
      cuComplex *, int)                                                                            \
    X(cublasStatus_t, cublasZtrsm_v2, cublasHandle_t, cublasSideMode_t, cublasFillMode_t,          \
      cublasOperation_t, cublasDiagType_t, int, int, const cuDoubleComplex *,                      \
      const cuDoubleComplex *, int, cuDoubleComplex *, int)                                        \
    X(cublasStatus_t, cublasStrsmBatched, cublasHandle_t, cublasSideMode_t, cublasFillMode_t,      \
      cublasOperation_t, cublasDiagType_t, int, int, const float *, const float *const *, int,     \
      float *const *, int, int)                                                                    \
    X(cublasStatus_t, cublasDtrsmBatched, cublasHandle_t, cublasSideMode_t, cublasFillMode_t,      \
      cublasOperation_t, cublasDiagType_t, int, int, const double *, const double *const *, int,   \
      double *const *, int, int)                                                                   \
    X(cublasStatus_t, cublasCtrsmBatched, cublasHandle_t, cublasSideMode_t, cublasFillMode_t,      \
      cublasOperation_t, cublasDiagType_t, int, int, const cuComplex *, const cuComplex *const *,  \
      int, cuComplex *const *, int, int)                                                           \
    X(cublasStatus_t, cublasZtrsmBatched, cublasHandle_t, cublasSideMode_t, cublasFillMode_t,      \
      cublasOperation_t, cublasDiagType_t, int, int, const cuDoubleComplex *,                      \
      const cuDoubleComplex *const *, int, cuDoubleComplex *const *, int, int)                     \
    X(cublasStatus_t, cublasSgetrfBatched, cublasHandle_t, int, float *const *, int, int *, int *, \
      int)                                                                                         \
    X(cublasStatus_t, cublasDgetrfBatched, cublasHandle_t, int, double *const *, int, int *,       \
      int *, int)                                                                                  \
    X(cublasStatus_t, cublasCgetrfBatched, cublasHandle_t, int, cuComplex *const *, int, int *,    \
      int *, int)                                                                                  \
    X(cublasStatus_t, cublasZgetrfBatched, cublasHandle_t, int, cuDoubleComplex *const *, int,     \
      int *, int *, int)
// clang-format on
