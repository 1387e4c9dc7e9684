#include "generated/cuda/solver/solver.h"

#include "cuda/solver/solver.h"

#include <stdlib.h>

#include "cuda/kernels/matrix_stack.h"

enum { THREADS = 256 };

Cusolver cusolver;
DenseCublas dense_cublas;

Status solver_error(const char *library, int code) {
    return kernel_error(STATUS_RUNTIME_ERROR,
                        "%s failed with status %d. It may do so for a matrix with NaN or infinity, "
                        "or when the device's memory is full",
                        library, code);
}

Status solver_begin(Solver *solver) {
    static Library library = LIBRARY("cuSOLVER", "libcusolver.so.12", cusolver, CUSOLVER_FUNCTIONS);
    static Solver solvers[CUDA_MAX_DEVICES];
    Solver *own = &solvers[cuda_device()->index];
    if (!own->jacobi) {
        CUDA_BESIDE_CAPTURE;
        TRY_STATUS(library_open(&library));
        if (!own->handle)
            TRY_CUSOLVER(cusolverDnCreate(&own->handle));
        if (!own->params)
            TRY_CUSOLVER(cusolverDnCreateParams(&own->params));
        TRY_CUSOLVER(cusolverDnCreateGesvdjInfo(&own->jacobi));
    }
    TRY_CUSOLVER(cusolverDnSetStream(own->handle, cuda_stream()));
    *solver = *own;
    return STATUS_OK;
}

Status dense_cublas_begin(cublasHandle_t *handle) {
    static Library library =
        LIBRARY("cuBLAS", "libcublas.so.13", dense_cublas, CUBLAS_DENSE_FUNCTIONS);
    static cublasHandle_t handles[CUDA_MAX_DEVICES];
    cublasHandle_t *own = &handles[cuda_device()->index];
    if (!*own) {
        CUDA_BESIDE_CAPTURE;
        TRY_STATUS(library_open(&library));
        TRY_CUBLAS(cublasCreate_v2(own));
    }
    TRY_CUBLAS(cublasSetStream_v2(*own, cuda_stream()));
    *handle = *own;
    return STATUS_OK;
}

Status workspace_reserve(Workspace *work) {
    int64_t nbytes = round_up((int64_t)work->device_bytes, sizeof(int));
    if (!(work->device = cuda_scratch(nbytes + (int64_t)sizeof(int))))
        return latest_status();
    work->spare_info = (int *)((char *)work->device + nbytes);
    if (work->host_bytes && !(work->host = malloc(work->host_bytes)))
        return out_of_memory((int64_t)work->host_bytes);
    return STATUS_OK;
}

Status workspace_reserve_elements(Workspace *work, int count, DType dtype) {
    if (count < 0)
        return kernel_error(STATUS_RUNTIME_ERROR, "the matrix is too large for 32-bit cuSOLVER");
    work->device_bytes = count * dtype_size(dtype);
    return workspace_reserve(work);
}

void workspace_release(Workspace *work) {
    cuda_free(work->device);
    free(work->host);
}

Status list_addresses(In stack, int64_t count, void ***addresses) {
    if (!(*addresses = cuda_scratch(count * (int64_t)sizeof(void *))))
        return latest_status();
    AddressArguments arguments = {(char **)*addresses, stack->data, matrix_step(stack), count};
    return cuda_launch(&(Program){"matrix_stack", "list_addresses", .types = {stack->dtype}},
                       grid_for(count, THREADS), THREADS, &arguments);
}

Status copy_corners(In out, const void *in, int64_t in_rows, int64_t in_columns, bool adjoint) {
    CornerArguments arguments = {
        out->data,           in,      out->numel,           matrix_rows(out),
        matrix_columns(out), in_rows, in_rows * in_columns, adjoint};
    return cuda_launch(&(Program){"matrix_stack", "copy_corners", .types = {out->dtype}},
                       grid_for(out->numel, THREADS), THREADS, &arguments);
}
