// Eigenvalues, singular values and least squares, on the operands that core/matrices.h describes.
// Each kernel overwrites `a`. A positive `info` means that the iteration did not converge.
#include "generated/cpu/lapack/iterative.h"

#include <float.h>
#include <math.h>

#include "cpu/fold.h"
#include "cpu/lapack/lapack.h"

// LAPACK may print complaints, or never return, if it is given anything else.
static bool all_finite(const void *data, int64_t count, DType dtype) {
    bool finite = true;
    count *= 1 + is_complex(dtype);
    if (real_dtype(dtype) == DTYPE_FLOAT32)
        for (int64_t i = 0; i < count; i++)
            finite &= isfinite(((const float *)data)[i]) != 0;
    else
        for (int64_t i = 0; i < count; i++)
            finite &= isfinite(((const double *)data)[i]) != 0;
    return finite;
}

static bool matrix_is_finite(In a, int64_t i) {
    return all_finite(matrix_at(a, i), (int64_t)matrix_rows(a) * matrix_columns(a), a->dtype);
}

static bool triangle_is_finite(In a, int64_t i, bool upper) {
    int64_t n = matrix_rows(a), size = dtype_size(a->dtype);
    const char *column = matrix_at(a, i);
    for (int64_t j = 0; j < n; j++, column += n * size)
        if (!all_finite(upper ? column : column + j * size, upper ? j + 1 : n - j, a->dtype))
            return false;
    return true;
}

// LAPACK counts the workspace of its divide-and-conquer methods in 32 bits.
static Status check_workspace(In a, int squares) {
    double side = (double)min_int(matrix_rows(a), matrix_columns(a)) + 4;
    if (squares * side * side <= INT32_MAX)
        return STATUS_OK;
    return kernel_error(STATUS_RUNTIME_ERROR, "a %d by %d matrix is too large for 32-bit LAPACK",
                        matrix_rows(a), matrix_columns(a));
}

static int hermitian_step(const LapackJob *job, int64_t i) {
    In a = job->a;
    int n = matrix_rows(a);
    if (n > 2 && !triangle_is_finite(a, i, job->upper)) // smaller ones have a closed form
        return INFO_NOT_FINITE;
    return lapack.heevd[precision_of(a)](COLUMN_MAJOR, job->with_vectors ? 'V' : 'N',
                                         job->upper ? 'U' : 'L', n, matrix_at(a, i), n,
                                         vector_at(job->values, i));
}

// Reads one triangle. The values are real and ascend, and the vectors take the place of `a`.
KERNEL(hermitian_eigen, Out a, Out values, Out info, bool upper, bool with_vectors) {
    TRY_STATUS(check_workspace(a, with_vectors ? 2 : 0));
    return for_each_matrix(
        hermitian_step,
        &(LapackJob){
            .a = a, .values = values, .info = info, .upper = upper, .with_vectors = with_vectors});
}

static int general_step(const LapackJob *job, int64_t i) {
    In a = job->a;
    int n = matrix_rows(a);
    char task = job->vectors ? 'V' : 'N', *values = vector_at(job->values, i);
    if (is_complex(a->dtype))
        return lapack.complex_geev[precision_of(a)](COLUMN_MAJOR, 'N', task, n, matrix_at(a, i), n,
                                                    values, NULL, 1, matrix_at(job->vectors, i), n);
    int64_t size = dtype_size(a->dtype);
    SCRATCH char *parts = scratch_allocate(n, 2 * size);
    if (!parts)
        return LAPACK_NO_MEMORY;
    int info =
        lapack.real_geev[precision_of(a)](COLUMN_MAJOR, 'N', task, n, matrix_at(a, i), n, parts,
                                          parts + n * size, NULL, 1, matrix_at(job->vectors, i), n);
    for (int64_t j = 0; j < 2 * (int64_t)n; j++)
        memcpy(values + j * size, parts + (j / 2 + j % 2 * n) * size, size);
    return info;
}

// `a` is finite, and `values` complex. `vectors` is optional and has the dtype of `a`: for a
// conjugate pair of values, a real one holds the real and imaginary parts of the first's vector.
KERNEL(general_eigen, Out a, Out values, Out vectors, Out info) {
    return for_each_matrix(
        general_step, &(LapackJob){.a = a, .values = values, .vectors = vectors, .info = info});
}

static int svd_step(const LapackJob *job, int64_t i) {
    In a = job->a, u = job->vectors, vh = job->right_vectors;
    int m = matrix_rows(a), n = matrix_columns(a);
    if (!matrix_is_finite(a, i))
        return INFO_NOT_FINITE;
    char task = 'N';
    if (u)
        task = matrix_columns(u) == matrix_rows(vh) ? 'S' : 'A';
    return lapack.gesdd[precision_of(a)](COLUMN_MAJOR, task, m, n, matrix_at(a, i), m,
                                         vector_at(job->values, i), matrix_at(u, i), m,
                                         matrix_at(vh, i), vh ? matrix_rows(vh) : 1);
}

// The values descend. `u` and `vh` are both absent, both square, or both reduced. With SVD_GESVD or
// SVD_GESVDA, `a` is not wide.
KERNEL(singular_values, Out a, Out values, Out u, Out vh, Out info, SvdDriver driver UNUSED) {
    TRY_STATUS(check_workspace(a, u ? 5 : 0));
    return for_each_matrix(
        svd_step,
        &(LapackJob){.a = a, .values = values, .vectors = u, .right_vectors = vh, .info = info});
}

static double sum_of_squares(const void *data, int64_t count, DType dtype) {
    double sum = 0;
    cpu_fold(&(Fold){.kind = REDUCE_SQUARES,
                     .dtype = dtype,
                     .along_lines = true,
                     .values = data,
                     .outputs = 1,
                     .length = count,
                     .totals = &sum,
                     .centers = &(double){0}});
    return sum;
}

// Exchanging columns is half of gelsy's work, and serves only to find the rank. So this tries plain
// QR, and keeps the result if |A| |inverse of R|, which bounds the condition, proves the rank full.
static bool solve_if_well_conditioned(const LapackJob *job, int64_t i) {
    enum { FEWEST_COLUMNS = 16 };
    DType dtype = job->a->dtype;
    int m = matrix_rows(job->a), n = matrix_columns(job->a), count = matrix_columns(job->b);
    if (job->driver != LSTSQ_GELSY || !suits_reflections(job->a) || m < n || n < FEWEST_COLUMNS ||
        count > INT32_MAX - n)
        return false;
    int64_t size = dtype_size(dtype), column = m * size;
    SCRATCH char *r = scratch_allocate((int64_t)n + count + 1, column);
    SCRATCH char *inverse = scratch_allocate(n, n * size);
    if (!r || !inverse)
        return false;
    char *x = r + n * column, *tau = x + count * column;
    memcpy(r, matrix_at(job->a, i), n * column);
    memcpy(x, matrix_at(job->b, i), count * column);
    cpu_householder_factor(dtype, r, m, n + count, n, tau);
    double one;
    scalar_store(&one, dtype, scalar_int(1));
    memset(inverse, 0, size * n * n);
    cpu_cast_strided(inverse, dtype, (n + 1) * size, &one, dtype, 0, n);
    lapack.trsm[precision_of(job->a)]("L", "U", "N", "N", &n, &n, &one, r, &m, inverse, &n);
    double bound = sqrt(sum_of_squares(matrix_at(job->a, i), (int64_t)m * n, dtype)) *
                   sqrt(sum_of_squares(inverse, (int64_t)n * n, dtype));
    double rcond = fmax(job->rcond, size == 4 ? FLT_EPSILON : DBL_EPSILON);
    if (!(bound >= 1 && bound * rcond < 0.5)) // below 1, squares have underflowed
        return false;
    lapack.trsm[precision_of(job->a)]("L", "U", "N", "N", &n, &count, &one, r, &m, x, &m);
    if (!all_finite(x, (int64_t)m * count, dtype))
        return false;
    memcpy(matrix_at(job->b, i), x, count * column);
    ((int *)job->rank->data)[i] = n;
    return true;
}

static int least_squares_step(const LapackJob *job, int64_t i) {
    In a = job->a, b = job->b;
    int m = matrix_rows(a), n = matrix_columns(a), *rank = (int *)job->rank->data + i;
    if (!matrix_is_finite(a, i) || !matrix_is_finite(b, i))
        return INFO_NOT_FINITE;
    if (solve_if_well_conditioned(job, i))
        return 0;
    SCRATCH int *order = scratch_allocate(n, sizeof(int));
    if (!order)
        return LAPACK_NO_MEMORY;
    memset(order, 0, n * sizeof(int)); // every column is free to move
    void *extra = job->driver == LSTSQ_GELSY ? order : vector_at(job->values, i);
    int method = (int)job->driver - LSTSQ_GELSY, precision = precision_of(a);
    if (real_dtype(a->dtype) == DTYPE_FLOAT32)
        return lapack.single_gels[method][precision](
            COLUMN_MAJOR, m, n, matrix_columns(b), matrix_at(a, i), m, matrix_at(b, i),
            matrix_rows(b), extra, (float)job->rcond, rank);
    return lapack.double_gels[method][precision](COLUMN_MAJOR, m, n, matrix_columns(b),
                                                 matrix_at(a, i), m, matrix_at(b, i),
                                                 matrix_rows(b), extra, job->rcond, rank);
}

// The drivers that find the rank, which is int32. `b` has as many rows as the longer side of `a`,
// and the solutions take the place of its first ones. LSTSQ_GELSY gives no singular `values`.
KERNEL(least_squares, Out a, Out b, Out values, Out rank, Out info, LstsqDriver driver,
       double rcond) {
    LapackJob job = {.a = a, .b = b, .values = values, .rank = rank, .info = info};
    job.driver = driver;
    job.rcond = rcond;
    return for_each_matrix(least_squares_step, &job);
}
