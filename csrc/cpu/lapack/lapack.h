// LAPACK, from the bundled OpenBLAS, and the loop that runs it over a stack of matrices.
#pragma once

#include "core/matrices.h"
#include "core/status.h"

enum { COLUMN_MAJOR = 102, LAPACK_NO_MEMORY = -1010 };

// LAPACKE's functions, which find their own workspace, by precision_of(). Where the parameters
// differ between precisions there is an entry for each form.
typedef struct {
    int (*potrf[4])(int layout, char triangle, int n, void *a, int lda);
    int (*getrf[4])(int layout, int m, int n, void *a, int lda, int *pivots);
    int (*geqrf[4])(int layout, int m, int n, void *a, int lda, void *tau);
    int (*orgqr[4])(int layout, int m, int n, int k, void *a, int lda, const void *tau);
    int (*sytrf[4])(int layout, char triangle, int n, void *a, int lda, int *pivots);
    int (*hetrf[4])(int layout, char triangle, int n, void *a, int lda, int *pivots);
    int (*sytrs[4])(int layout, char triangle, int n, int count, const void *a, int lda,
                    const int *pivots, void *b, int ldb);
    int (*hetrs[4])(int layout, char triangle, int n, int count, const void *a, int lda,
                    const int *pivots, void *b, int ldb);
    int (*heevd[4])(int layout, char job, char triangle, int n, void *a, int lda, void *values);
    int (*real_geev[4])(int layout, char left_job, char right_job, int n, void *a, int lda,
                        void *real, void *imag, void *left, int ldl, void *right, int ldr);
    int (*complex_geev[4])(int layout, char left_job, char right_job, int n, void *a, int lda,
                           void *values, void *left, int ldl, void *right, int ldr);
    int (*gesdd[4])(int layout, char job, int m, int n, void *a, int lda, void *values, void *u,
                    int ldu, void *vh, int ldvh);
    // gelsy, gelsd and gelss. `extra` is the column order of the first, and the others' values.
    int (*single_gels[3][4])(int layout, int m, int n, int count, void *a, int lda, void *b,
                             int ldb, void *extra, float rcond, int *rank);
    int (*double_gels[3][4])(int layout, int m, int n, int count, void *a, int lda, void *b,
                             int ldb, void *extra, double rcond, int *rank);
    // From the Fortran interface, whose parameters are alike in all precisions.
    void (*trsm[4])(const char *side, const char *triangle, const char *form, const char *diagonal,
                    const int *m, const int *n, const void *alpha, const void *a, const int *lda,
                    void *b, const int *ldb);
} Lapack;

extern Lapack lapack; // filled by require_lapack()

Status require_lapack(void);

// Whether vector/householder.c is faster than LAPACK, which wins only by working in blocks.
static inline bool suits_reflections(In a) {
    int64_t m = matrix_rows(a), n = matrix_columns(a);
    return !is_complex(a->dtype) &&
           (min_int(m, n) <= 128 || m * n * dtype_size(a->dtype) <= 1 << 19);
}

// The operands of one kernel. Each uses those that it needs.
typedef struct {
    In a, b, pivots, values, vectors, right_vectors, rank, info;
    bool upper, hermitian, with_vectors;
    LstsqDriver driver;
    double rcond;
} LapackJob;

// Calls `step` for each matrix of job->a, across the threads. It returns LAPACK's info, which
// goes to job->info if that is present.
Status for_each_matrix(int (*step)(const LapackJob *job, int64_t i), const LapackJob *job);
