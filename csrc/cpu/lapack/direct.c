// The factorisations that take a fixed number of steps, and solves with them. They work in place,
// on the operands that core/matrices.h describes.
#include "generated/cpu/lapack/direct.h"

#include "cpu/lapack/lapack.h"
#include "cpu/lapack/small.h"

static int cholesky_step(const LapackJob *job, int64_t i) {
    In a = job->a;
    int n = matrix_rows(a);
    char *matrix = matrix_at(a, i);
    if (is_small(a))
        return SMALL(cholesky, a)(matrix, n, job->upper);
    int info = lapack.potrf[precision_of(a)](COLUMN_MAJOR, job->upper ? 'U' : 'L', n, matrix, n);
    // OpenBLAS takes NaN for a positive pivot.
    for (int64_t j = 0; j < n && !info; j++)
        if (isnan(scalar_load(matrix + j * (n + 1) * dtype_size(a->dtype), a->dtype).real))
            info = (int)j + 1;
    return info;
}

// Replaces one triangle by its Cholesky factor. The other is not read, and is left undefined.
KERNEL(cholesky_factor, Out a, Out info, bool upper) {
    return for_each_matrix(cholesky_step, &(LapackJob){.a = a, .info = info, .upper = upper});
}

static int lu_step(const LapackJob *job, int64_t i) {
    In a = job->a;
    if (is_small(a))
        return SMALL(lu, a)(matrix_at(a, i), matrix_rows(a), matrix_columns(a),
                            vector_at(job->pivots, i));
    return lapack.getrf[precision_of(a)](COLUMN_MAJOR, matrix_rows(a), matrix_columns(a),
                                         matrix_at(a, i), matrix_rows(a),
                                         vector_at(job->pivots, i));
}

// Leaves U, and below it L without its unit diagonal. Without `pivots` no rows are exchanged.
KERNEL(lu_factor, Out a, Out pivots, Out info) {
    if (!pivots)
        return kernel_error(STATUS_NOT_IMPLEMENTED,
                            "LU without pivoting is not implemented on the CPU");
    return for_each_matrix(lu_step, &(LapackJob){.a = a, .pivots = pivots, .info = info});
}

static int qr_step(const LapackJob *job, int64_t i) {
    In a = job->a;
    if (suits_reflections(a)) {
        cpu_householder_factor(a->dtype, matrix_at(a, i), matrix_rows(a), matrix_columns(a),
                               vector_length(job->values), vector_at(job->values, i));
        return 0;
    }
    return lapack.geqrf[precision_of(a)](COLUMN_MAJOR, matrix_rows(a), matrix_columns(a),
                                         matrix_at(a, i), matrix_rows(a),
                                         vector_at(job->values, i));
}

// Leaves R, and below it the Householder vectors whose scales are `tau`.
KERNEL(qr_factor, Out a, Out tau) {
    return for_each_matrix(qr_step, &(LapackJob){.a = a, .values = tau});
}

static int expand_step(const LapackJob *job, int64_t i) {
    In a = job->a;
    if (suits_reflections(a)) {
        cpu_householder_expand(a->dtype, matrix_at(a, i), matrix_rows(a), matrix_columns(a),
                               vector_length(job->values), vector_at(job->values, i));
        return 0;
    }
    return lapack.orgqr[precision_of(a)](COLUMN_MAJOR, matrix_rows(a), matrix_columns(a),
                                         vector_length(job->values), matrix_at(a, i),
                                         matrix_rows(a), vector_at(job->values, i));
}

// Replaces Householder vectors by the leading columns of their product. `a` is not wide.
KERNEL(qr_expand, Out a, In tau) {
    return for_each_matrix(expand_step, &(LapackJob){.a = a, .values = tau});
}

static int ldl_step(const LapackJob *job, int64_t i) {
    int n = matrix_rows(job->a);
    return (job->hermitian ? lapack.hetrf : lapack.sytrf)[precision_of(job->a)](
        COLUMN_MAJOR, 'L', n, matrix_at(job->a, i), n, vector_at(job->pivots, i));
}

// Replaces the lower triangle by its Bunch-Kaufman factors.
KERNEL(ldl_factor, Out a, Out pivots, Out info, bool hermitian) {
    return for_each_matrix(
        ldl_step, &(LapackJob){.a = a, .pivots = pivots, .info = info, .hermitian = hermitian});
}

static int ldl_solve_step(const LapackJob *job, int64_t i) {
    int n = matrix_rows(job->a);
    return (job->hermitian ? lapack.hetrs : lapack.sytrs)[precision_of(job->a)](
        COLUMN_MAJOR, 'L', n, matrix_columns(job->b), matrix_at(job->a, i), n,
        vector_at(job->pivots, i), matrix_at(job->b, i), n);
}

// Replaces `b` by the solutions. The stacks are equally long, and the pivots have been checked.
KERNEL(ldl_solve, In factors, In pivots, Out b, bool hermitian) {
    return for_each_matrix(
        ldl_solve_step,
        &(LapackJob){.a = factors, .pivots = pivots, .b = b, .hermitian = hermitian});
}

// The right-hand sides are independent, so those of one matrix are cut into panels for the threads.
typedef struct {
    In a, b;
    TriangularSystem system;
    int64_t sides, panel_width, panels;
} Substitution;

static Status substitute(const void *context, int64_t begin, int64_t end) {
    const Substitution *s = context;
    TriangularSystem system = s->system;
    int n = matrix_rows(s->a), ldb = matrix_rows(s->b);
    double one[2];
    scalar_store(one, s->a->dtype, scalar_int(1));
    for (int64_t task = begin; task < end; task++) {
        int64_t i = task / s->panels, first = task % s->panels * s->panel_width;
        int width = (int)min_int(s->panel_width, s->sides - first);
        char *b = matrix_at(s->b, i);
        b += first * (system.left ? ldb : 1) * dtype_size(s->b->dtype);
        lapack.trsm[precision_of(s->a)](
            system.left ? "L" : "R", system.upper ? "U" : "L", system.transposed ? "T" : "N",
            system.unit_diagonal ? "U" : "N", system.left ? &n : &width, system.left ? &width : &n,
            one, matrix_at(s->a, i), &n, b, &ldb);
    }
    return STATUS_OK;
}

static Status substitute_small(const void *context, int64_t begin, int64_t end) {
    const Substitution *s = context;
    for (int64_t i = begin; i < end; i++)
        SMALL(substitute, s->a)(matrix_at(s->a, i), matrix_at(s->b, i), matrix_rows(s->a), s->sides,
                                s->system);
    return STATUS_OK;
}

// Replaces `b` by the solutions. `a` has one matrix, or as many as `b`.
KERNEL(triangular_solve, In a, Out b, TriangularSystem system) {
    enum { NARROWEST_PANEL = 128, CALL_COST = 128 };
    TRY_STATUS(require_lapack());
    int64_t n = min_int(matrix_rows(a), GRAIN);
    Substitution s = {a, b, system, .sides = system.left ? matrix_columns(b) : matrix_rows(b)};
    s.panel_width = min_int(s.sides, round_up(GRAIN / n, NARROWEST_PANEL));
    s.panels = ceil_div(s.sides, s.panel_width);
    return parallel_for(matrix_count(b) * s.panels, grain_for(CALL_COST + n * n * s.panel_width),
                        is_small(b) ? substitute_small : substitute, &s);
}
