// The functions of classic cuBLAS that linear algebra uses.
// library: libcublas.so.13
#include <cublas_v2.h>

#include "libraries/lapack.h"

using namespace lapack;

struct cublasContext : Handle {};

#define CHECK(condition) REQUIRE(condition, CUBLAS_STATUS_INVALID_VALUE)

namespace {

cublasStatus_t submit(cublasHandle_t handle, std::function<void()> work) {
    CHECK(handle && handle->is_current());
    return handle->enqueue(work) ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_EXECUTION_FAILED;
}

template <class T> struct Substitution {
    cublasSideMode_t side;
    cublasFillMode_t fill;
    cublasOperation_t form;
    cublasDiagType_t diagonal;
    int m, n, lda, ldb;
    T alpha;

    void run(const T *a, T *b) const {
        int order = side == CUBLAS_SIDE_LEFT ? m : n;
        if (reaches(letter(a), a, order, order, lda) && reaches(letter(a), b, m, n, ldb))
            call_symbol(letter(a) + std::string("trsm_"), &"LR"[side], &"LU"[fill], &"NTC"[form],
                        &"NU"[diagonal], &m, &n, &alpha, a, &lda, b, &ldb);
    }
};

template <class T>
cublasStatus_t factor_all(cublasHandle_t handle, int n, T *const *a, int lda, int *pivots,
                          int *info, int count) {
    CHECK(count > 0 && is_array(a, count) && is_array(info, count));
    CHECK(!pivots || is_array(pivots, (int64_t)n * count));
    return submit(handle, [=] {
        for (int i = 0; i < count && reaches(letter(a[i]), a[i], n, n, lda); i++)
            info[i] = factor(letter(a[i]), n, n, a[i], lda, pivots ? pivots + i * n : nullptr);
    });
}

} // namespace

cublasStatus_t cublasCreate_v2(cublasHandle_t *handle) {
    REQUIRE(standin::current_device() >= 0, CUBLAS_STATUS_NOT_INITIALIZED);
    *handle = new cublasContext;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, cudaStream_t stream) {
    CHECK(handle && handle->is_current());
    handle->stream = stream;
    return CUBLAS_STATUS_SUCCESS;
}

#define TRSM_OPTIONS(T)                                                                            \
    cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t fill, cublasOperation_t form,   \
        cublasDiagType_t diagonal, int m, int n, const T *alpha

#define DEFINE_FOR(P, T)                                                                           \
    cublasStatus_t cublas##P##trsm_v2(TRSM_OPTIONS(T), const T *a, int lda, T *b, int ldb) {       \
        Substitution<T> job{side, fill, form, diagonal, m, n, lda, ldb, *alpha};                   \
        return submit(handle, [=] { job.run(a, b); });                                             \
    }                                                                                              \
    cublasStatus_t cublas##P##trsmBatched(TRSM_OPTIONS(T), const T *const a[], int lda,            \
                                          T *const b[], int ldb, int count) {                      \
        CHECK(count > 0 && is_array(a, count) && is_array(b, count));                              \
        Substitution<T> job{side, fill, form, diagonal, m, n, lda, ldb, *alpha};                   \
        return submit(handle, [=] {                                                                \
            for (int i = 0; i < count; i++)                                                        \
                job.run(a[i], b[i]);                                                               \
        });                                                                                        \
    }                                                                                              \
    cublasStatus_t cublas##P##getrfBatched(cublasHandle_t handle, int n, T *const a[], int lda,    \
                                           int *pivots, int *info, int count) {                    \
        return factor_all(handle, n, a, lda, pivots, info, count);                                 \
    }

DEFINE_FOR(S, float)
DEFINE_FOR(D, double)
DEFINE_FOR(C, cuComplex)
DEFINE_FOR(Z, cuDoubleComplex)
