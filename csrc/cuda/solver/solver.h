// cuSOLVER and classic cuBLAS, opened at first use, for operands as core/matrices.h describes them.
#pragma once

#include "core/matrices.h"
#include "cuda/api/cusolver.h"
#include "cuda/memory.h"

typedef FUNCTION_TABLE(CUSOLVER_FUNCTIONS) Cusolver;
typedef FUNCTION_TABLE(CUBLAS_DENSE_FUNCTIONS) DenseCublas;
extern Cusolver cusolver;
extern DenseCublas dense_cublas;

typedef struct {
    cusolverDnHandle_t handle;
    cusolverDnParams_t params;
    gesvdjInfo_t jacobi;
} Solver;

// The entered device's handles, set to its current stream.
Status solver_begin(Solver *solver);
Status dense_cublas_begin(cublasHandle_t *handle);

COLD Status solver_error(const char *library, int code);

#define TRY_LIBRARY(library, call)                                                                 \
    do {                                                                                           \
        int code_ = (int)(call);                                                                   \
        if (UNLIKELY(code_ != 0))                                                                  \
            return solver_error(library, code_);                                                   \
    } while (0)
#define TRY_CUSOLVER(call) TRY_LIBRARY("cuSOLVER", cusolver.call)
#define TRY_CUBLAS(call) TRY_LIBRARY("cuBLAS", dense_cublas.call)

// Calls the function for the dtype of `stack`, such as cusolverDnZungqr. Pass data as `void *`.
#define BY_PRECISION(stack, prefix, real_name, complex_name, ...)                                  \
    (precision_of(stack) == 0   ? prefix##S##real_name(__VA_ARGS__)                                \
     : precision_of(stack) == 1 ? prefix##D##real_name(__VA_ARGS__)                                \
     : precision_of(stack) == 2 ? prefix##C##complex_name(__VA_ARGS__)                             \
                                : prefix##Z##complex_name(__VA_ARGS__))
#define TRY_TYPED_CUSOLVER(stack, ...)                                                             \
    TRY_LIBRARY("cuSOLVER", BY_PRECISION(stack, cusolver.cusolverDn, __VA_ARGS__))
#define TRY_TYPED_CUBLAS(stack, name, ...)                                                         \
    TRY_LIBRARY("cuBLAS", BY_PRECISION(stack, dense_cublas.cublas, name, name, __VA_ARGS__))

static inline cudaDataType data_type(In array) {
    static const cudaDataType types[] = {CUDA_R_32F, CUDA_R_64F, CUDA_C_32F, CUDA_C_64F};
    return types[precision_of(array)];
}

static inline cublasFillMode_t fill_mode(bool upper) {
    return upper ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER;
}

static inline int *info_at(In info, int64_t i) { return (int *)info->data + i; }

// A library's working memory, until the end of the scope. Set the sizes, then reserve it.
typedef struct {
    size_t device_bytes, host_bytes;
    void *device, *host;
    int *spare_info; // for calls that can fail only through their arguments
} Workspace;

#define WORKSPACE(name) __attribute__((cleanup(workspace_release))) Workspace name = {0}
#define WORKSPACE_SIZES(work) &(work).device_bytes, &(work).host_bytes
#define WORKSPACE_BUFFERS(work) (work).device, (work).device_bytes, (work).host, (work).host_bytes

Status workspace_reserve(Workspace *work);
Status workspace_reserve_elements(Workspace *work, int count, DType dtype);
void workspace_release(Workspace *work);

// The batched functions run one block or more for a matrix, and are for many small ones.
enum { LARGEST_BATCHED_SIDE = 512, LONGEST_BATCH = 32768 };

static inline bool suits_batched_call(In stack) {
    return matrix_count(stack) > 1 && matrix_rows(stack) <= LARGEST_BATCHED_SIDE;
}

// Runs the statement for each part of a stack that one batched call takes.
#define FOR_EACH_PART(first, length, count, longest)                                               \
    for (int64_t first = 0, length; (length = min_int((count) - first, longest)) > 0;              \
         first += length)

// Allocates and fills a device array with the addresses of `count` matrices. Free it.
Status list_addresses(In stack, int64_t count, void ***addresses);

// Fills each matrix of `out` from the leading rows and columns of one of `in`, or of its adjoint.
Status copy_corners(In out, const void *in, int64_t in_rows, int64_t in_columns, bool adjoint);
