// The twins of cpu/lapack/iterative.c. cuSOLVER has no least squares method that finds the rank.
#include "generated/cuda/solver/iterative.h"

#include "cuda/solver/solver.h"

static cusolverEigMode_t eigen_mode(bool with_vectors) {
    return with_vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
}

static Status hermitian_batched(Solver s, Out a, Out values, Out info, cublasFillMode_t triangle,
                                cusolverEigMode_t mode) {
    enum { MOST_ELEMENTS = 1 << 24 }; // the workspace is several times as large
    int64_t n = matrix_rows(a);
    cudaDataType type = data_type(a), real_type = data_type(values);
    FOR_EACH_PART(first, length, matrix_count(a), min_int(LONGEST_BATCH, MOST_ELEMENTS / (n * n))) {
        WORKSPACE(work);
        void *matrices = matrix_at(a, first), *results = vector_at(values, first);
        TRY_CUSOLVER(cusolverDnXsyevBatched_bufferSize(s.handle, s.params, mode, triangle, n, type,
                                                       matrices, n, real_type, results, type,
                                                       WORKSPACE_SIZES(work), length));
        TRY_STATUS(workspace_reserve(&work));
        TRY_CUSOLVER(cusolverDnXsyevBatched(s.handle, s.params, mode, triangle, n, type, matrices,
                                            n, real_type, results, type, WORKSPACE_BUFFERS(work),
                                            info_at(info, first), length));
    }
    return STATUS_OK;
}

KERNEL(hermitian_eigen, Out a, Out values, Out info, bool upper, bool with_vectors) {
    Solver s;
    TRY_STATUS(solver_begin(&s));
    cusolverEigMode_t mode = eigen_mode(with_vectors);
    if (suits_batched_call(a))
        return hermitian_batched(s, a, values, info, fill_mode(upper), mode);
    int n = matrix_rows(a);
    cudaDataType type = data_type(a), real_type = data_type(values);
    WORKSPACE(work);
    TRY_CUSOLVER(cusolverDnXsyevd_bufferSize(s.handle, s.params, mode, fill_mode(upper), n, type,
                                             a->data, n, real_type, values->data, type,
                                             WORKSPACE_SIZES(work)));
    TRY_STATUS(workspace_reserve(&work));
    for (int64_t i = 0; i < matrix_count(a); i++)
        TRY_CUSOLVER(cusolverDnXsyevd(s.handle, s.params, mode, fill_mode(upper), n, type,
                                      matrix_at(a, i), n, real_type, vector_at(values, i), type,
                                      WORKSPACE_BUFFERS(work), info_at(info, i)));
    return STATUS_OK;
}

KERNEL(general_eigen, Out a, Out values, Out vectors, Out info) {
    Solver s;
    TRY_STATUS(solver_begin(&s));
    int n = matrix_rows(a);
    cusolverEigMode_t no_left = eigen_mode(false), right = eigen_mode(vectors);
    cudaDataType type = data_type(a), complex_type = data_type(values);
    WORKSPACE(work);
    TRY_CUSOLVER(cusolverDnXgeev_bufferSize(s.handle, s.params, no_left, right, n, type, a->data, n,
                                            complex_type, values->data, type, NULL, 1, type,
                                            matrix_at(vectors, 0), n, type, WORKSPACE_SIZES(work)));
    TRY_STATUS(workspace_reserve(&work));
    for (int64_t i = 0; i < matrix_count(a); i++)
        TRY_CUSOLVER(cusolverDnXgeev(s.handle, s.params, no_left, right, n, type, matrix_at(a, i),
                                     n, complex_type, vector_at(values, i), type, NULL, 1, type,
                                     matrix_at(vectors, i), n, type, WORKSPACE_BUFFERS(work),
                                     info_at(info, i)));
    return STATUS_OK;
}

static bool wants_full(In u, In vh) { return u && matrix_columns(u) != matrix_rows(vh); }

static Status svd_by_qr(Solver s, Out a, Out values, Out u, Out vh, Out info) {
    int m = matrix_rows(a), n = matrix_columns(a);
    signed char task = !u ? 'N' : wants_full(u, vh) ? 'A' : 'S';
    cudaDataType type = data_type(a), real_type = data_type(values);
    WORKSPACE(work);
    TRY_CUSOLVER(cusolverDnXgesvd_bufferSize(
        s.handle, s.params, task, task, m, n, type, a->data, m, real_type, values->data, type,
        matrix_at(u, 0), m, type, matrix_at(vh, 0), n, type, WORKSPACE_SIZES(work)));
    TRY_STATUS(workspace_reserve(&work));
    for (int64_t i = 0; i < matrix_count(a); i++)
        TRY_CUSOLVER(cusolverDnXgesvd(s.handle, s.params, task, task, m, n, type, matrix_at(a, i),
                                      m, real_type, vector_at(values, i), type, matrix_at(u, i), m,
                                      type, matrix_at(vh, i), n, type, WORKSPACE_BUFFERS(work),
                                      info_at(info, i)));
    return STATUS_OK;
}

// Jacobi's method gives V, not its adjoint. It gets room for the vectors even if they are not
// wanted, since some releases write them regardless.
typedef struct {
    cusolverEigMode_t mode;
    int reduced;
    char *u, *v;
    int64_t u_step, v_step; // in bytes
} JacobiVectors;

static Status jacobi_batched(Solver s, Out a, Out values, Out info, JacobiVectors to) {
    int m = matrix_rows(a), n = matrix_columns(a), size;
    FOR_EACH_PART(first, length, matrix_count(a), LONGEST_BATCH) {
        WORKSPACE(work);
        void *u = to.u + first * to.u_step, *v = to.v + first * to.v_step;
        TRY_TYPED_CUSOLVER(a, gesvdjBatched_bufferSize, gesvdjBatched_bufferSize, s.handle, to.mode,
                           m, n, matrix_at(a, first), m, vector_at(values, first), u, m, v, n,
                           &size, s.jacobi, (int)length);
        TRY_STATUS(workspace_reserve_elements(&work, size, a->dtype));
        TRY_TYPED_CUSOLVER(a, gesvdjBatched, gesvdjBatched, s.handle, to.mode, m, n,
                           matrix_at(a, first), m, vector_at(values, first), u, m, v, n,
                           work.device, size, info_at(info, first), s.jacobi, (int)length);
    }
    return STATUS_OK;
}

static Status jacobi_each(Solver s, Out a, Out values, Out info, JacobiVectors to) {
    int m = matrix_rows(a), n = matrix_columns(a), size;
    WORKSPACE(work);
    TRY_TYPED_CUSOLVER(a, gesvdj_bufferSize, gesvdj_bufferSize, s.handle, to.mode, to.reduced, m, n,
                       a->data, m, values->data, (void *)to.u, m, (void *)to.v, n, &size, s.jacobi);
    TRY_STATUS(workspace_reserve_elements(&work, size, a->dtype));
    for (int64_t i = 0; i < matrix_count(a); i++) {
        void *u = to.u + i * to.u_step, *v = to.v + i * to.v_step;
        TRY_TYPED_CUSOLVER(a, gesvdj, gesvdj, s.handle, to.mode, to.reduced, m, n, matrix_at(a, i),
                           m, vector_at(values, i), u, m, v, n, work.device, size, info_at(info, i),
                           s.jacobi);
    }
    return STATUS_OK;
}

static Status svd_by_jacobi(Solver s, Out a, Out values, Out u, Out vh, Out info) {
    enum { LARGEST_SIDE = 32 }; // of the batched function, which always gives square factors
    int64_t m = matrix_rows(a), n = matrix_columns(a), count = matrix_count(a);
    bool batched = count > 1 && max_int(m, n) <= LARGEST_SIDE;
    bool reduced = !batched && !wants_full(u, vh);
    int64_t u_columns = reduced ? min_int(m, n) : m, v_columns = reduced ? min_int(m, n) : n;
    int64_t size = dtype_size(a->dtype), u_step = m * u_columns * size,
            v_step = n * v_columns * size;
    CUDA_SCRATCH char *left = cuda_scratch(count * u_step);
    CUDA_SCRATCH char *right = left ? cuda_scratch(count * v_step) : NULL;
    if (!right)
        return latest_status();
    JacobiVectors to = {eigen_mode(u), reduced, left, right, u_step, v_step};
    TRY_STATUS((batched ? jacobi_batched : jacobi_each)(s, a, values, info, to));
    if (!u)
        return STATUS_OK;
    TRY_STATUS(copy_corners(u, left, m, u_columns, false));
    return copy_corners(vh, right, n, v_columns, true);
}

KERNEL(singular_values, Out a, Out values, Out u, Out vh, Out info, SvdDriver method) {
    if (method == SVD_GESVDA)
        return kernel_error(STATUS_NOT_IMPLEMENTED,
                            "the approximate driver 'gesvda' is not implemented");
    Solver s;
    TRY_STATUS(solver_begin(&s));
    return (method == SVD_GESVD ? svd_by_qr : svd_by_jacobi)(s, a, values, u, vh, info);
}
