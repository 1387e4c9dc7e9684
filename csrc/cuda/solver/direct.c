// The twins of cpu/lapack/direct.c. Many small matrices go to a batched function where one exists.
#include "generated/cuda/solver/direct.h"

#include "cuda/solver/solver.h"

static Status cholesky_batched(Solver s, Out a, Out info, bool upper) {
    int n = matrix_rows(a);
    CUDA_SCRATCH void **matrices = NULL;
    TRY_STATUS(list_addresses(a, matrix_count(a), &matrices));
    FOR_EACH_PART(first, length, matrix_count(a), LONGEST_BATCH) {
        TRY_TYPED_CUSOLVER(a, potrfBatched, potrfBatched, s.handle, fill_mode(upper), n,
                           (void *)(matrices + first), n, info_at(info, first), (int)length);
    }
    return STATUS_OK;
}

KERNEL(cholesky_factor, Out a, Out info, bool upper) {
    Solver s;
    TRY_STATUS(solver_begin(&s));
    if (suits_batched_call(a))
        return cholesky_batched(s, a, info, upper);
    int n = matrix_rows(a);
    cudaDataType type = data_type(a);
    WORKSPACE(work);
    TRY_CUSOLVER(cusolverDnXpotrf_bufferSize(s.handle, s.params, fill_mode(upper), n, type, a->data,
                                             n, type, WORKSPACE_SIZES(work)));
    TRY_STATUS(workspace_reserve(&work));
    for (int64_t i = 0; i < matrix_count(a); i++)
        TRY_CUSOLVER(cusolverDnXpotrf(s.handle, s.params, fill_mode(upper), n, type,
                                      matrix_at(a, i), n, type, WORKSPACE_BUFFERS(work),
                                      info_at(info, i)));
    return STATUS_OK;
}

static Status lu_batched(Out a, Out pivots, Out info) {
    cublasHandle_t handle;
    TRY_STATUS(dense_cublas_begin(&handle));
    int n = matrix_rows(a);
    CUDA_SCRATCH void **matrices = NULL;
    TRY_STATUS(list_addresses(a, matrix_count(a), &matrices));
    FOR_EACH_PART(first, length, matrix_count(a), LONGEST_BATCH) {
        TRY_TYPED_CUBLAS(a, getrfBatched, handle, n, (void *)(matrices + first), n,
                         vector_at(pivots, first), info_at(info, first), (int)length);
    }
    return STATUS_OK;
}

// cuSOLVER's newer functions have 64-bit pivots. Free the data of `wide`.
static Status allocate_wide_pivots(In pivots, Array *wide) {
    array_init(wide, cuda_scratch(pivots->numel * (int64_t)sizeof(int64_t)), DTYPE_INT64,
               array_shape(pivots), NULL);
    return wide->data ? STATUS_OK : latest_status();
}

KERNEL(lu_factor, Out a, Out pivots, Out info) {
    int m = matrix_rows(a), n = matrix_columns(a);
    if (m == n && suits_batched_call(a))
        return lu_batched(a, pivots, info);
    Solver s;
    TRY_STATUS(solver_begin(&s));
    Array wide;
    if (pivots)
        TRY_STATUS(allocate_wide_pivots(pivots, &wide));
    CUDA_SCRATCH void *wide_data = pivots ? wide.data : NULL;
    cudaDataType type = data_type(a);
    WORKSPACE(work);
    TRY_CUSOLVER(cusolverDnXgetrf_bufferSize(s.handle, s.params, m, n, type, a->data, m, type,
                                             WORKSPACE_SIZES(work)));
    TRY_STATUS(workspace_reserve(&work));
    for (int64_t i = 0; i < matrix_count(a); i++)
        TRY_CUSOLVER(cusolverDnXgetrf(s.handle, s.params, m, n, type, matrix_at(a, i), m,
                                      wide_data ? vector_at(&wide, i) : NULL, type,
                                      WORKSPACE_BUFFERS(work), info_at(info, i)));
    return pivots ? cuda_copy(pivots, &wide) : STATUS_OK;
}

KERNEL(qr_factor, Out a, Out tau) {
    Solver s;
    TRY_STATUS(solver_begin(&s));
    int m = matrix_rows(a), n = matrix_columns(a);
    cudaDataType type = data_type(a);
    WORKSPACE(work);
    TRY_CUSOLVER(cusolverDnXgeqrf_bufferSize(s.handle, s.params, m, n, type, a->data, m, type,
                                             tau->data, type, WORKSPACE_SIZES(work)));
    TRY_STATUS(workspace_reserve(&work));
    for (int64_t i = 0; i < matrix_count(a); i++)
        TRY_CUSOLVER(cusolverDnXgeqrf(s.handle, s.params, m, n, type, matrix_at(a, i), m, type,
                                      vector_at(tau, i), type, WORKSPACE_BUFFERS(work),
                                      work.spare_info));
    return STATUS_OK;
}

KERNEL(qr_expand, Out a, In tau) {
    Solver s;
    TRY_STATUS(solver_begin(&s));
    int m = matrix_rows(a), n = matrix_columns(a), k = vector_length(tau), size;
    WORKSPACE(work);
    TRY_TYPED_CUSOLVER(a, orgqr_bufferSize, ungqr_bufferSize, s.handle, m, n, k, a->data, m,
                       tau->data, &size);
    TRY_STATUS(workspace_reserve_elements(&work, size, a->dtype));
    for (int64_t i = 0; i < matrix_count(a); i++)
        TRY_TYPED_CUSOLVER(a, orgqr, ungqr, s.handle, m, n, k, matrix_at(a, i), m,
                           vector_at(tau, i), work.device, size, work.spare_info);
    return STATUS_OK;
}

static Status check_symmetric(In a, bool hermitian) {
    if (!hermitian || !is_complex(a->dtype))
        return STATUS_OK;
    return kernel_error(
        STATUS_NOT_IMPLEMENTED,
        "cuSOLVER has no LDL factorisation of complex matrices with hermitian=True");
}

KERNEL(ldl_factor, Out a, Out pivots, Out info, bool hermitian) {
    TRY_STATUS(check_symmetric(a, hermitian));
    Solver s;
    TRY_STATUS(solver_begin(&s));
    int n = matrix_rows(a), size;
    WORKSPACE(work);
    TRY_TYPED_CUSOLVER(a, sytrf_bufferSize, sytrf_bufferSize, s.handle, n, a->data, n, &size);
    TRY_STATUS(workspace_reserve_elements(&work, size, a->dtype));
    for (int64_t i = 0; i < matrix_count(a); i++)
        TRY_TYPED_CUSOLVER(a, sytrf, sytrf, s.handle, CUBLAS_FILL_MODE_LOWER, n, matrix_at(a, i), n,
                           vector_at(pivots, i), work.device, size, info_at(info, i));
    return STATUS_OK;
}

KERNEL(ldl_solve, In factors, In pivots, Out b, bool hermitian) {
    TRY_STATUS(check_symmetric(b, hermitian));
    Solver s;
    TRY_STATUS(solver_begin(&s));
    Array wide;
    TRY_STATUS(allocate_wide_pivots(pivots, &wide));
    CUDA_SCRATCH void *wide_data = wide.data;
    TRY_STATUS(cuda_copy(&wide, pivots));
    int n = matrix_rows(b), sides = matrix_columns(b);
    cudaDataType type = data_type(b);
    WORKSPACE(work);
    TRY_CUSOLVER(cusolverDnXsytrs_bufferSize(s.handle, CUBLAS_FILL_MODE_LOWER, n, sides, type,
                                             factors->data, n, wide_data, type, b->data, n,
                                             WORKSPACE_SIZES(work)));
    TRY_STATUS(workspace_reserve(&work));
    for (int64_t i = 0; i < matrix_count(b); i++)
        TRY_CUSOLVER(cusolverDnXsytrs(s.handle, CUBLAS_FILL_MODE_LOWER, n, sides, type,
                                      matrix_at(factors, i), n, vector_at(&wide, i), type,
                                      matrix_at(b, i), n, WORKSPACE_BUFFERS(work),
                                      work.spare_info));
    return STATUS_OK;
}

KERNEL(triangular_solve, In a, Out b, TriangularSystem system) {
    cublasHandle_t handle;
    TRY_STATUS(dense_cublas_begin(&handle));
    cublasSideMode_t side = system.left ? CUBLAS_SIDE_LEFT : CUBLAS_SIDE_RIGHT;
    cublasOperation_t form = system.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
    cublasDiagType_t diagonal = system.unit_diagonal ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT;
    int m = matrix_rows(b), n = matrix_columns(b), lda = matrix_rows(a);
    int64_t count = matrix_count(b);
    _Alignas(16) double one[2];
    scalar_store(one, a->dtype, scalar_int(1));
    if (count == 1 || lda > LARGEST_BATCHED_SIDE) {
        for (int64_t i = 0; i < count; i++)
            TRY_TYPED_CUBLAS(a, trsm_v2, handle, side, fill_mode(system.upper), form, diagonal, m,
                             n, (void *)one, matrix_at(a, i), lda, matrix_at(b, i), m);
        return STATUS_OK;
    }
    CUDA_SCRATCH void **triangles = NULL;
    CUDA_SCRATCH void **sides = NULL;
    TRY_STATUS(list_addresses(a, count, &triangles));
    TRY_STATUS(list_addresses(b, count, &sides));
    FOR_EACH_PART(first, length, count, LONGEST_BATCH) {
        TRY_TYPED_CUBLAS(a, trsmBatched, handle, side, fill_mode(system.upper), form, diagonal, m,
                         n, (void *)one, (void *)(triangles + first), lda, (void *)(sides + first),
                         m, (int)length);
    }
    return STATUS_OK;
}
