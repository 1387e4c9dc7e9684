#include "generated/cpu/gemm/openblas.h"

#include "cpu/gemm/openblas.h"

#ifdef HAVE_OPENBLAS
#include <cblas.h>
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>

#include "cpu/libraries.h"

#define BLAS_FUNCTIONS(X)                                                                          \
    X(openblas_set_num_threads)                                                                    \
    X(openblas_get_config)                                                                         \
    X(cblas_sgemm)                                                                                 \
    X(cblas_dgemm)                                                                                 \
    X(cblas_cgemm)                                                                                 \
    X(cblas_zgemm)                                                                                 \
    X(cblas_dgemv)                                                                                 \
    X(cblas_cgemv)                                                                                 \
    X(cblas_zgemv)

static struct {
#define X(name) __typeof__(scipy_##name) *(name);
    BLAS_FUNCTIONS(X)
#undef X
    bool ready;
} blas;

// As it loads, the library starts a spinning thread for each further core that its caller may use.
// Our own pool splits the products, so it is shown only one.
static void *open_without_pool(void) {
    cpu_set_t allowed, one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    bool narrowed = sched_getaffinity(0, sizeof allowed, &allowed) == 0 &&
                    sched_setaffinity(0, sizeof one, &one) == 0;
    void *library = open_bundled_library("libscipy_openblas.so");
    if (narrowed)
        sched_setaffinity(0, sizeof allowed, &allowed);
    return library;
}

static void load(void) {
    void *library = open_without_pool();
    if (!library)
        return;
#define X(name)                                                                                    \
    if (!(blas.name = dlsym(library, "scipy_" #name)))                                             \
        return;
    BLAS_FUNCTIONS(X)
#undef X
    blas.openblas_set_num_threads(1);
    blas.ready = true;
}

bool openblas_available(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return blas.ready;
}

Text openblas_version(void) {
    Text version = {""};
    if (openblas_available())
        snprintf(version.text, sizeof version.text, "%s", blas.openblas_get_config());
    return version;
}

// The distance between rows if BLAS can take the matrix as row-major, or else 0.
static int row_distance(Matrix matrix, int64_t rows, int64_t columns) {
    int64_t distance = rows == 1 ? columns : matrix.row_stride;
    bool usable = (matrix.column_stride == 1 || columns == 1) && distance >= columns;
    return usable && distance <= INT32_MAX ? (int)distance : 0;
}

typedef struct {
    const void *data;
    int distance;
    CBLAS_TRANSPOSE form;
} BlasMatrix;

// `copy` receives scratch memory if the strides are ones that BLAS cannot express.
static Status describe(Matrix matrix, int64_t rows, int64_t columns, BlasMatrix *result,
                       void **copy) {
    *result = (BlasMatrix){matrix.data, row_distance(matrix, rows, columns), CblasNoTrans};
    if (!result->distance)
        *result =
            (BlasMatrix){matrix.data, row_distance(transposed(matrix), columns, rows), CblasTrans};
    if (!result->distance) {
        *copy = TRY_SCRATCH(rows * columns, dtype_size(matrix.dtype));
        cpu_copy_matrix(row_major(*copy, matrix.dtype, columns), matrix, rows, columns);
        *result = (BlasMatrix){*copy, (int)columns, CblasNoTrans};
    }
    return STATUS_OK;
}

// Adds to the row-major `c`. One row goes to gemv, which does not copy the matrix first.
static void call_blas(const Gemm *p, BlasMatrix a, BlasMatrix b, void *c, int c_distance) {
    DType dtype = p->c.dtype;
    double alpha[2], beta[2];
    scalar_store(alpha, dtype, p->alpha);
    scalar_store(beta, dtype, p->addend.data ? p->beta : scalar_int(0));
    int m = (int)p->m, n = (int)p->n, k = (int)p->k;
    if (dtype == DTYPE_FLOAT32) {
        blas.cblas_sgemm(CblasRowMajor, a.form, b.form, m, n, k, (float)scalar_as_double(p->alpha),
                         a.data, a.distance, b.data, b.distance,
                         p->addend.data ? (float)scalar_as_double(p->beta) : 0, c, c_distance);
    } else if (m == 1) {
        bool flipped = b.form == CblasTrans;
        CBLAS_TRANSPOSE form = flipped ? CblasNoTrans : CblasTrans;
        int rows = flipped ? n : k, columns = flipped ? k : n;
        int step = a.form == CblasTrans ? a.distance : 1;
        if (dtype == DTYPE_FLOAT64)
            blas.cblas_dgemv(CblasRowMajor, form, rows, columns, *alpha, b.data, b.distance, a.data,
                             step, *beta, c, 1);
        else
            (dtype == DTYPE_COMPLEX64 ? blas.cblas_cgemv : blas.cblas_zgemv)(
                CblasRowMajor, form, rows, columns, alpha, b.data, b.distance, a.data, step, beta,
                c, 1);
    } else if (dtype == DTYPE_FLOAT64) {
        blas.cblas_dgemm(CblasRowMajor, a.form, b.form, m, n, k, *alpha, a.data, a.distance, b.data,
                         b.distance, *beta, c, c_distance);
    } else {
        (dtype == DTYPE_COMPLEX64 ? blas.cblas_cgemm : blas.cblas_zgemm)(
            CblasRowMajor, a.form, b.form, m, n, k, alpha, a.data, a.distance, b.data, b.distance,
            beta, c, c_distance);
    }
}

Status openblas_gemm(const Gemm *p) {
    SCRATCH void *a_copy = NULL;
    SCRATCH void *b_copy = NULL;
    BlasMatrix a, b;
    TRY_STATUS(describe(p->a, p->m, p->k, &a, &a_copy));
    TRY_STATUS(describe(p->b, p->k, p->n, &b, &b_copy));
    bool direct = row_distance(p->c, p->m, p->n);
    SCRATCH void *c_copy = direct ? NULL : TRY_SCRATCH(p->m * p->n, dtype_size(p->c.dtype));
    Matrix c = direct ? p->c : row_major(c_copy, p->c.dtype, p->n);
    if (p->addend.data && p->addend.data != c.data)
        cpu_copy_matrix(c, p->addend, p->m, p->n);
    call_blas(p, a, b, c.data, row_distance(c, p->m, p->n));
    if (!direct)
        cpu_copy_matrix(p->c, c, p->m, p->n);
    return STATUS_OK;
}
#else
bool openblas_available(void) { return false; }
Text openblas_version(void) { return (Text){""}; }
Status openblas_gemm(const Gemm *p) { return cpu_gemm_plain(p); }
#endif
