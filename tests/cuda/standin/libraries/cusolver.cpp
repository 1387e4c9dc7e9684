// cuSOLVER's dense functions, which check the documented rules and then call LAPACK.
// With MYTORCH_STANDIN_JACOBI_FAILS set, gesvdj reports that it has not converged.
// library: libcusolver.so.12
#include <cusolverDn.h>

#include <algorithm>

#include "libraries/lapack.h"

using namespace lapack;

struct cusolverDnContext : Handle {};
struct cusolverDnParams {};
struct gesvdjInfo {};

#define CHECK(condition) REQUIRE(condition, CUSOLVER_STATUS_INVALID_VALUE)
#define PREAMBLE cusolverDnHandle_t handle, cusolverDnParams_t params
#define SIZES size_t *device_bytes, size_t *host_bytes
#define BUFFERS void *device, size_t device_bytes, void *host, size_t host_bytes, int *info
#define CHECK_BUFFERS(count)                                                                       \
    CHECK(device_bytes >= DEVICE_BYTES && is_array((char *)device, device_bytes));                 \
    CHECK(host_bytes >= HOST_BYTES && host && is_array(info, count));                              \
    memset(host, 0, host_bytes)

namespace {

using Status = cusolverStatus_t;
using Fill = cublasFillMode_t;
using Mode = cusolverEigMode_t;
using Type = cudaDataType;
using Size = int64_t;

constexpr size_t DEVICE_BYTES = 1001, HOST_BYTES = 24;
constexpr int WORK_ELEMENTS = 77;

char letter_of(Type type) { return "sd??cz"[type]; }
char triangle(Fill fill) { return fill == CUBLAS_FILL_MODE_UPPER ? 'U' : 'L'; }
char task(Mode mode) { return mode == CUSOLVER_EIG_MODE_VECTOR ? 'V' : 'N'; }

Status submit(cusolverDnHandle_t handle, std::function<void()> work) {
    CHECK(handle && handle->is_current());
    return handle->enqueue(work) ? CUSOLVER_STATUS_SUCCESS : CUSOLVER_STATUS_EXECUTION_FAILED;
}

Status give_sizes(SIZES) {
    *device_bytes = DEVICE_BYTES, *host_bytes = HOST_BYTES;
    return CUSOLVER_STATUS_SUCCESS;
}

Status give_size(int *size) {
    *size = WORK_ELEMENTS;
    return CUSOLVER_STATUS_SUCCESS;
}

template <class T> bool is_work(const T *work, int size) {
    return size >= WORK_ELEMENTS && is_array(work, size);
}

// The batched function is documented to use the other triangle as workspace.
template <class T>
Status cholesky_all(cusolverDnHandle_t handle, Fill fill, int n, T **a, int lda, int *info,
                    int count) {
    CHECK(count > 0 && is_array(a, count) && is_array(info, count));
    return submit(handle, [=] {
        for (int i = 0; i < count && reaches(letter(a[i]), a[i], n, n, lda); i++) {
            info[i] = call(letter(a[i]), "potrf", triangle(fill), n, a[i], lda);
            if (n > 1)
                memset(a[i] + (triangle(fill) == 'U' ? 1 : lda), 0xFF, sizeof(T));
        }
    });
}

template <class T>
Status expand(cusolverDnHandle_t handle, int m, int n, int k, T *a, int lda, const T *tau, T *work,
              int size, int *info) {
    char t = letter(a);
    CHECK(m >= n && n >= k && is_matrix(t, a, m, n, lda) && is_array(tau, k));
    CHECK(is_work(work, size) && is_array(info, 1));
    const char *name = is_complex(t) ? "ungqr" : "orgqr";
    return submit(handle, [=] { *info = call(t, name, m, n, k, a, lda, tau); });
}

template <class T>
Status ldl(cusolverDnHandle_t handle, Fill fill, int n, T *a, int lda, int *pivots, T *work,
           int size, int *info) {
    CHECK(is_matrix(letter(a), a, n, n, lda) && is_array(pivots, n));
    CHECK(is_work(work, size) && is_array(info, 1));
    return submit(handle,
                  [=] { *info = call(letter(a), "sytrf", triangle(fill), n, a, lda, pivots); });
}

template <class T> T conjugate(T x) {
    if constexpr (std::is_class_v<T>)
        x.y = -x.y;
    return x;
}

template <class T, class Real>
Status jacobi(cusolverDnHandle_t handle, Mode mode, bool reduced, int m, int n, T *a, int lda,
              Real *s, T *u, int ldu, T *v, int ldv, int *info, int count) {
    char t = letter(a), job = task(mode) == 'N' ? 'N' : reduced ? 'S' : 'A';
    int k = std::min(m, n), u_columns = reduced ? k : m, v_columns = reduced ? k : n;
    CHECK(is_matrix(t, a, m, (Size)n * count, lda) && is_array(s, (Size)k * count));
    CHECK(is_matrix(t, u, m, (Size)u_columns * count, ldu));
    CHECK(is_matrix(t, v, n, (Size)v_columns * count, ldv) && is_array(info, count));
    bool fails = getenv("MYTORCH_STANDIN_JACOBI_FAILS");
    return submit(handle, [=] {
        std::vector<T> vh((size_t)v_columns * n);
        for (Size i = 0; i < count; i++) {
            int code = fails ? 1
                             : call(t, "gesdd", job, m, n, a + i * lda * n, lda, s + i * k,
                                    u + i * ldu * m, ldu, vh.data(), v_columns);
            info[i] = code ? k + 1 : 0;
            for (int j = 0; job != 'N' && j < v_columns * n; j++)
                v[i * ldv * n + j % v_columns * ldv + j / v_columns] = conjugate(vh[j]);
        }
    });
}

} // namespace

Status cusolverDnCreate(cusolverDnHandle_t *handle) {
    REQUIRE(standin::current_device() >= 0, CUSOLVER_STATUS_NOT_INITIALIZED);
    *handle = new cusolverDnContext;
    return CUSOLVER_STATUS_SUCCESS;
}

Status cusolverDnSetStream(cusolverDnHandle_t handle, cudaStream_t stream) {
    CHECK(handle && handle->is_current());
    handle->stream = stream;
    return CUSOLVER_STATUS_SUCCESS;
}

Status cusolverDnCreateParams(cusolverDnParams_t *params) {
    *params = new cusolverDnParams;
    return CUSOLVER_STATUS_SUCCESS;
}

Status cusolverDnCreateGesvdjInfo(gesvdjInfo_t *params) {
    *params = new gesvdjInfo;
    return CUSOLVER_STATUS_SUCCESS;
}

#define SIZE_QUERY(name, ...)                                                                      \
    Status cusolverDnX##name##_bufferSize(cusolverDnHandle_t, __VA_ARGS__) {                       \
        return give_sizes(device_bytes, host_bytes);                                               \
    }
#define MATRIX Type, const void *, Size
#define VECTOR Type, const void *

SIZE_QUERY(potrf, cusolverDnParams_t, Fill, Size, MATRIX, Type, SIZES)
SIZE_QUERY(getrf, cusolverDnParams_t, Size, Size, MATRIX, Type, SIZES)
SIZE_QUERY(geqrf, cusolverDnParams_t, Size, Size, MATRIX, VECTOR, Type, SIZES)
SIZE_QUERY(sytrs, Fill, Size, Size, MATRIX, const Size *, Type, void *, Size, SIZES)
SIZE_QUERY(syevd, cusolverDnParams_t, Mode, Fill, Size, MATRIX, VECTOR, Type, SIZES)
SIZE_QUERY(syevBatched, cusolverDnParams_t, Mode, Fill, Size, MATRIX, VECTOR, Type, SIZES, Size)
SIZE_QUERY(geev, cusolverDnParams_t, Mode, Mode, Size, MATRIX, VECTOR, MATRIX, MATRIX, Type, SIZES)
SIZE_QUERY(gesvd, cusolverDnParams_t, signed char, signed char, Size, Size, MATRIX, VECTOR, MATRIX,
           MATRIX, Type, SIZES)

Status cusolverDnXpotrf(PREAMBLE, Fill fill, Size n, Type type, void *a, Size lda, Type compute,
                        BUFFERS) {
    char t = letter_of(type);
    CHECK(params && compute == type && is_matrix(t, a, n, n, lda));
    CHECK_BUFFERS(1);
    return submit(handle, [=] { *info = call(t, "potrf", triangle(fill), (int)n, a, (int)lda); });
}

Status cusolverDnXgetrf(PREAMBLE, Size m, Size n, Type type, void *a, Size lda, Size *pivots,
                        Type compute, BUFFERS) {
    char t = letter_of(type);
    CHECK(params && compute == type && is_matrix(t, a, m, n, lda));
    CHECK(!pivots || is_array(pivots, std::min(m, n)));
    CHECK_BUFFERS(1);
    return submit(handle, [=] {
        std::vector<int> narrow(pivots ? std::min(m, n) : 0);
        *info = factor(t, m, n, a, lda, pivots ? narrow.data() : nullptr);
        std::copy(narrow.begin(), narrow.end(), pivots);
    });
}

Status cusolverDnXgeqrf(PREAMBLE, Size m, Size n, Type type, void *a, Size lda, Type tau_type,
                        void *tau, Type compute, BUFFERS) {
    char t = letter_of(type);
    CHECK(params && compute == type && tau_type == type && is_matrix(t, a, m, n, lda));
    CHECK(is_matrix(t, tau, 1, std::min(m, n), 1));
    CHECK_BUFFERS(1);
    return submit(handle, [=] { *info = call(t, "geqrf", (int)m, (int)n, a, (int)lda, tau); });
}

Status cusolverDnXsytrs(cusolverDnHandle_t handle, Fill fill, Size n, Size sides, Type type,
                        const void *a, Size lda, const Size *pivots, Type b_type, void *b, Size ldb,
                        BUFFERS) {
    char t = letter_of(type);
    CHECK(b_type == type && is_matrix(t, a, n, n, lda) && is_matrix(t, b, n, sides, ldb));
    CHECK(is_array(pivots, n));
    CHECK_BUFFERS(1);
    return submit(handle, [=] {
        std::vector<int> narrow(pivots, pivots + n);
        *info = call(t, "sytrs", triangle(fill), (int)n, (int)sides, a, (int)lda, narrow.data(), b,
                     (int)ldb);
    });
}

Status cusolverDnXsyevBatched(PREAMBLE, Mode mode, Fill fill, Size n, Type type, void *a, Size lda,
                              Type value_type, void *values, Type compute, BUFFERS, Size count) {
    char t = letter_of(type), r = real_of(t);
    CHECK(params && compute == type && letter_of(value_type) == r && n * lda * count <= INT32_MAX);
    CHECK(is_matrix(t, a, n, n * count, lda) && is_matrix(r, values, n, count, n));
    CHECK_BUFFERS(count);
    return submit(handle, [=] {
        for (Size i = 0; i < count; i++)
            info[i] = call(t, is_complex(t) ? "heevd" : "syevd", task(mode), triangle(fill), (int)n,
                           (char *)a + i * n * lda * size_of(t), (int)lda,
                           (char *)values + i * n * size_of(r));
    });
}

Status cusolverDnXsyevd(PREAMBLE, Mode mode, Fill fill, Size n, Type type, void *a, Size lda,
                        Type value_type, void *values, Type compute, BUFFERS) {
    return cusolverDnXsyevBatched(handle, params, mode, fill, n, type, a, lda, value_type, values,
                                  compute, device, device_bytes, host, host_bytes, info, 1);
}

// Only the form with complex values, which a real matrix may choose too.
Status cusolverDnXgeev(PREAMBLE, Mode left, Mode right, Size n, Type type, void *a, Size lda,
                       Type value_type, void *values, Type left_type, void *, Size ldl,
                       Type right_type, void *vectors, Size ldr, Type compute, BUFFERS) {
    char t = letter_of(type), c = letter_of(value_type);
    CHECK(params && compute == type && left_type == type && right_type == type);
    CHECK(is_complex(c) && real_of(c) == real_of(t) && task(left) == 'N' && ldl >= 1 && ldr >= 1);
    CHECK(is_matrix(t, a, n, n, lda) && is_matrix(c, values, n, 1, n));
    CHECK(task(right) == 'N' || is_matrix(t, vectors, n, n, ldr));
    CHECK_BUFFERS(1);
    return submit(handle, [=] {
        size_t size = size_of(t);
        std::vector<char> parts(2 * n * size);
        if (t == c) {
            *info = call(t, "geev", 'N', task(right), (int)n, a, (int)lda, values, (void *)0, 1,
                         vectors, (int)ldr);
            return;
        }
        *info = call(t, "geev", 'N', task(right), (int)n, a, (int)lda, &parts[0], &parts[n * size],
                     (void *)0, 1, vectors, (int)ldr);
        for (Size j = 0; j < 2 * n; j++)
            memcpy((char *)values + j * size, &parts[(j / 2 + j % 2 * n) * size], size);
    });
}

Status cusolverDnXgesvd(PREAMBLE, signed char u_job, signed char vh_job, Size m, Size n, Type type,
                        void *a, Size lda, Type value_type, void *values, Type u_type, void *u,
                        Size ldu, Type vh_type, void *vh, Size ldvh, Type compute, BUFFERS) {
    char t = letter_of(type), r = real_of(t);
    CHECK(params && compute == type && u_type == type && vh_type == type);
    CHECK(m >= n && u_job == vh_job && strchr("ASN", u_job) && ldu >= m && ldvh >= n);
    CHECK(is_matrix(t, a, m, n, lda) && letter_of(value_type) == r &&
          is_matrix(r, values, n, 1, n));
    CHECK(u_job == 'N' ||
          (is_matrix(t, u, m, u_job == 'A' ? m : n, ldu) && is_matrix(t, vh, n, n, ldvh)));
    CHECK_BUFFERS(1);
    return submit(handle, [=] {
        int code = call(t, "gesdd", (char)u_job, (int)m, (int)n, a, (int)lda, values, u, (int)ldu,
                        vh, (int)ldvh);
        *info = std::abs(code);
    });
}

#define JACOBI_OPERANDS(T, Real)                                                                   \
    int m, int n, T *a, int lda, Real *s, T *u, int ldu, T *v, int ldv, T *work, int size,         \
        int *info, gesvdjInfo_t params
#define JACOBI_QUERY(T, Real)                                                                      \
    int, int, const T *, int, const Real *, const T *, int, const T *, int, int *size, gesvdjInfo_t

#define DEFINE_FOR(P, orgqr, T, Real)                                                              \
    Status cusolverDn##P##potrfBatched(cusolverDnHandle_t handle, Fill fill, int n, T *a[],        \
                                       int lda, int *info, int count) {                            \
        return cholesky_all(handle, fill, n, a, lda, info, count);                                 \
    }                                                                                              \
    Status cusolverDn##P##orgqr##_bufferSize(cusolverDnHandle_t, int, int, int, const T *, int,    \
                                             const T *, int *size) {                               \
        return give_size(size);                                                                    \
    }                                                                                              \
    Status cusolverDn##P##orgqr(cusolverDnHandle_t handle, int m, int n, int k, T *a, int lda,     \
                                const T *tau, T *work, int size, int *info) {                      \
        return expand(handle, m, n, k, a, lda, tau, work, size, info);                             \
    }                                                                                              \
    Status cusolverDn##P##sytrf_bufferSize(cusolverDnHandle_t, int, T *, int, int *size) {         \
        return give_size(size);                                                                    \
    }                                                                                              \
    Status cusolverDn##P##sytrf(cusolverDnHandle_t handle, Fill fill, int n, T *a, int lda,        \
                                int *pivots, T *work, int size, int *info) {                       \
        return ldl(handle, fill, n, a, lda, pivots, work, size, info);                             \
    }                                                                                              \
    Status cusolverDn##P##gesvdj_bufferSize(cusolverDnHandle_t, Mode, int,                         \
                                            JACOBI_QUERY(T, Real)) {                               \
        return give_size(size);                                                                    \
    }                                                                                              \
    Status cusolverDn##P##gesvdj(cusolverDnHandle_t handle, Mode mode, int reduced,                \
                                 JACOBI_OPERANDS(T, Real)) {                                       \
        CHECK(params && is_work(work, size));                                                      \
        return jacobi(handle, mode, reduced, m, n, a, lda, s, u, ldu, v, ldv, info, 1);            \
    }                                                                                              \
    Status cusolverDn##P##gesvdjBatched_bufferSize(cusolverDnHandle_t, Mode,                       \
                                                   JACOBI_QUERY(T, Real), int) {                   \
        return give_size(size);                                                                    \
    }                                                                                              \
    Status cusolverDn##P##gesvdjBatched(cusolverDnHandle_t handle, Mode mode,                      \
                                        JACOBI_OPERANDS(T, Real), int count) {                     \
        CHECK(params && is_work(work, size) && m <= 32 && n <= 32 && count > 0);                   \
        return jacobi(handle, mode, false, m, n, a, lda, s, u, ldu, v, ldv, info, count);          \
    }

DEFINE_FOR(S, orgqr, float, float)
DEFINE_FOR(D, orgqr, double, double)
DEFINE_FOR(C, ungqr, cuComplex, float)
DEFINE_FOR(Z, ungqr, cuDoubleComplex, double)
