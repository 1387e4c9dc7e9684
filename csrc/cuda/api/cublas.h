// The part of cuBLASLt's interface that we use, under NVIDIA's names.
// header: cublasLt.h
// library: libcublasLt.so.13
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct CUstream_st *cudaStream_t;
typedef struct cublasLtContext *cublasLtHandle_t;

typedef struct {
    uint64_t data[32];
} cublasLtMatmulDescOpaque_t;

typedef struct {
    uint64_t data[8];
} cublasLtMatrixLayoutOpaque_t;

typedef struct {
    uint64_t data[8];
} cublasLtMatmulPreferenceOpaque_t;

typedef struct {
    uint64_t data[8];
} cublasLtMatmulAlgo_t;

typedef cublasLtMatmulDescOpaque_t *cublasLtMatmulDesc_t;
typedef cublasLtMatrixLayoutOpaque_t *cublasLtMatrixLayout_t;
typedef cublasLtMatmulPreferenceOpaque_t *cublasLtMatmulPreference_t;

typedef enum {
    CUBLAS_STATUS_SUCCESS = 0,
    CUBLAS_STATUS_NOT_SUPPORTED = 15,
} cublasStatus_t;

typedef enum {
    CUDA_R_32F = 0,
    CUDA_R_64F = 1,
    CUDA_R_16F = 2,
    CUDA_C_32F = 4,
    CUDA_C_64F = 5,
    CUDA_R_16BF = 14,
} cudaDataType_t;

typedef enum {
    CUBLAS_COMPUTE_32F = 68,
    CUBLAS_COMPUTE_64F = 70,
    CUBLAS_COMPUTE_32F_FAST_TF32 = 77,
} cublasComputeType_t;

typedef enum {
    CUBLASLT_MATMUL_DESC_TRANSA = 3,
    CUBLASLT_MATMUL_DESC_TRANSB = 4,
    CUBLASLT_MATMUL_DESC_EPILOGUE = 7,
    CUBLASLT_MATMUL_DESC_BIAS_POINTER = 8,
} cublasLtMatmulDescAttributes_t;

typedef enum {
    CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT = 5,
    CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET = 6,
} cublasLtMatrixLayoutAttribute_t;

typedef enum {
    CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES = 1,
    CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK = 3,
    CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES = 5,
    CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES = 6,
    CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES = 7,
    CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES = 8,
} cublasLtMatmulPreferenceAttributes_t;

enum {
    CUBLAS_OP_N = 0,
    CUBLAS_OP_T = 1,
    CUBLASLT_EPILOGUE_BIAS = 4,
    CUBLASLT_REDUCTION_SCHEME_NONE = 0,
    CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE = 2,
    CUBLASLT_REDUCTION_SCHEME_MASK = 7,
};

typedef struct {
    cublasLtMatmulAlgo_t algo;
    size_t workspaceSize;
    cublasStatus_t state;
    float wavesCount;
    int reserved[4];
} cublasLtMatmulHeuristicResult_t;

// clang-format off
#define CUBLAS_FUNCTIONS(X)                                                                        \
    X(cublasStatus_t, cublasLtCreate, cublasLtHandle_t *)                                          \
    X(const char *, cublasLtGetStatusName, cublasStatus_t)                                         \
    X(cublasStatus_t, cublasLtMatmulDescCreate, cublasLtMatmulDesc_t *, cublasComputeType_t,       \
      cudaDataType_t)                                                                              \
    X(cublasStatus_t, cublasLtMatmulDescSetAttribute, cublasLtMatmulDesc_t,                        \
      cublasLtMatmulDescAttributes_t, const void *, size_t)                                        \
    X(cublasStatus_t, cublasLtMatmulDescDestroy, cublasLtMatmulDesc_t)                             \
    X(cublasStatus_t, cublasLtMatrixLayoutCreate, cublasLtMatrixLayout_t *, cudaDataType_t,        \
      uint64_t, uint64_t, int64_t)                                                                 \
    X(cublasStatus_t, cublasLtMatrixLayoutSetAttribute, cublasLtMatrixLayout_t,                    \
      cublasLtMatrixLayoutAttribute_t, const void *, size_t)                                       \
    X(cublasStatus_t, cublasLtMatrixLayoutDestroy, cublasLtMatrixLayout_t)                         \
    X(cublasStatus_t, cublasLtMatmulPreferenceCreate, cublasLtMatmulPreference_t *)                \
    X(cublasStatus_t, cublasLtMatmulPreferenceSetAttribute, cublasLtMatmulPreference_t,            \
      cublasLtMatmulPreferenceAttributes_t, const void *, size_t)                                  \
    X(cublasStatus_t, cublasLtMatmulPreferenceDestroy, cublasLtMatmulPreference_t)                 \
    X(cublasStatus_t, cublasLtMatmulAlgoGetHeuristic, cublasLtHandle_t, cublasLtMatmulDesc_t,      \
      cublasLtMatrixLayout_t, cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,                      \
      cublasLtMatrixLayout_t, cublasLtMatmulPreference_t, int, cublasLtMatmulHeuristicResult_t *,  \
      int *)                                                                                       \
    X(cublasStatus_t, cublasLtMatmul, cublasLtHandle_t, cublasLtMatmulDesc_t, const void *,        \
      const void *, cublasLtMatrixLayout_t, const void *, cublasLtMatrixLayout_t, const void *,    \
      const void *, cublasLtMatrixLayout_t, void *, cublasLtMatrixLayout_t,                        \
      const cublasLtMatmulAlgo_t *, void *, size_t, cudaStream_t)
// clang-format on
