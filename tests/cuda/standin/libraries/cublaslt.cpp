// library: libcublasLt.so.13
//
// A plain product of column-major matrices, under the documented rules for its arguments.
#include <cublasLt.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstring>
#include <vector>

#include "standin.h"

#define CHECK(condition) REQUIRE(condition, CUBLAS_STATUS_INVALID_VALUE)
#define SUPPORT(condition) REQUIRE(condition, CUBLAS_STATUS_NOT_SUPPORTED)
#define TRY(call)                                                                                  \
    if (cublasStatus_t status = (call))                                                            \
    return status

struct cublasLtContext {
    int device;
};

namespace {

struct Operation {
    cublasComputeType_t compute;
    cudaDataType scale;
    int32_t transpose_a = CUBLAS_OP_N, transpose_b = CUBLAS_OP_N;
    uint32_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
    const void *bias = nullptr;
};

struct Layout {
    cudaDataType type;
    int64_t rows, columns, leading;
    int32_t batches = 1;
    int64_t batch_stride = 0;

    size_t item_bytes() const {
        return type == CUDA_C_64F                         ? 16
               : type == CUDA_R_64F || type == CUDA_C_32F ? 8
               : type == CUDA_R_32F                       ? 4
                                                          : 2;
    }
    size_t matrix_items() const { return (columns - 1) * leading + rows; }
    size_t bytes() const { return ((batches - 1) * batch_stride + matrix_items()) * item_bytes(); }
    int64_t index(int64_t batch, int64_t row, int64_t column) const {
        return batch * batch_stride + row + column * leading;
    }
};

struct Preference {
    uint64_t workspace = 0;
    uint32_t reductions = CUBLASLT_REDUCTION_SCHEME_MASK;
    uint32_t alignments[4] = {256, 256, 256, 256};
};

// An algorithm serves only the problem and the alignments that it was chosen for.
struct Algorithm {
    uint64_t problem, workspace;
    uint32_t alignments[4];
};
static_assert(sizeof(Algorithm) <= sizeof(cublasLtMatmulAlgo_t));

struct Problem {
    Operation operation;
    Layout a, b, c, d;

    int64_t depth() const { return operation.transpose_a ? a.rows : a.columns; }
    uint64_t hash() const {
        uint64_t sum = operation.compute * 64 + operation.epilogue * 4 + operation.transpose_a * 2 +
                       operation.transpose_b;
        for (const Layout &m : {a, b, c, d})
            for (int64_t part : {(int64_t)m.type, m.rows, m.columns, m.leading, m.batch_stride})
                sum = sum * 1000003 + part;
        return sum;
    }
};

template <class T> cublasStatus_t set(T &attribute, const void *value, size_t bytes) {
    CHECK(value && bytes == sizeof attribute);
    memcpy(&attribute, value, bytes);
    return CUBLAS_STATUS_SUCCESS;
}

bool are_types_supported(const Problem &p) {
    cudaDataType type = p.a.type, scale = p.operation.scale;
    cublasComputeType_t compute = p.operation.compute;
    if (p.b.type != type || p.c.type != p.d.type)
        return false;
    if (type == CUDA_R_16F || type == CUDA_R_16BF)
        return compute == CUBLAS_COMPUTE_32F && scale == CUDA_R_32F &&
               (p.c.type == type || p.c.type == CUDA_R_32F);
    if (p.c.type != type || scale != type)
        return false;
    if (type == CUDA_R_32F || type == CUDA_C_32F)
        return compute == CUBLAS_COMPUTE_32F || compute == CUBLAS_COMPUTE_32F_FAST_TF32;
    return (type == CUDA_R_64F || type == CUDA_C_64F) && compute == CUBLAS_COMPUTE_64F;
}

cublasStatus_t check_problem(cublasLtHandle_t handle, const Problem &p) {
    REQUIRE(handle, CUBLAS_STATUS_NOT_INITIALIZED);
    CHECK(handle->device == standin::current_device());
    const auto &[operation, a, b, c, d] = p;
    for (const Layout &m : {a, b, c, d}) {
        CHECK(m.rows > 0 && m.columns > 0 && m.leading >= m.rows);
        CHECK(m.batches > 0 && m.batches == d.batches && m.batch_stride >= 0);
        SUPPORT(std::max({m.rows, m.columns, m.leading}) <= INT32_MAX && m.batches <= 65535);
    }
    SUPPORT(operation.transpose_a == CUBLAS_OP_N || operation.transpose_a == CUBLAS_OP_T);
    SUPPORT(operation.transpose_b == CUBLAS_OP_N || operation.transpose_b == CUBLAS_OP_T);
    CHECK((operation.transpose_a ? a.columns : a.rows) == d.rows);
    CHECK((operation.transpose_b ? b.rows : b.columns) == d.columns);
    CHECK((operation.transpose_b ? b.columns : b.rows) == p.depth());
    CHECK(c.rows == d.rows && c.columns == d.columns);
    CHECK(d.batches == 1 || d.batch_stride >= d.rows); // or the results would overlap
    SUPPORT(are_types_supported(p));
    SUPPORT(operation.epilogue == CUBLASLT_EPILOGUE_DEFAULT ||
            operation.epilogue == CUBLASLT_EPILOGUE_BIAS);
    return CUBLAS_STATUS_SUCCESS;
}

// The nearest float with `digits` significant bits, and no step finer than 2^`finest`.
float rounded(float x, int digits, int finest) {
    if (x == 0 || !std::isfinite(x))
        return x;
    int step = std::max(ilogbf(x) + 1 - digits, finest);
    return ldexp(rint(ldexp(x, -step)), step);
}

template <class T> T load(const void *data, int64_t i, cudaDataType) { return ((T *)data)[i]; }
template <class T> void store(void *data, int64_t i, cudaDataType, T x) { ((T *)data)[i] = x; }

template <> float load(const void *data, int64_t i, cudaDataType type) {
    if (type == CUDA_R_16F)
        return ((const __half *)data)[i];
    return type == CUDA_R_16BF ? (float)((const __nv_bfloat16 *)data)[i] : ((const float *)data)[i];
}

template <> void store(void *data, int64_t i, cudaDataType type, float x) {
    if (type == CUDA_R_16F)
        ((__half *)data)[i] = x;
    else if (type == CUDA_R_16BF)
        ((__nv_bfloat16 *)data)[i] = x;
    else
        ((float *)data)[i] = x;
}

template <class T> T as_tf32(T x) { return x; }
float as_tf32(float x) { return rounded(x, 11, -136); }

// One matrix of the batch, dense and in the type of the arithmetic.
template <class T>
std::vector<T> unpack(const void *data, const Layout &m, int64_t batch, bool transpose, bool tf32) {
    std::vector<T> dense(m.rows * m.columns);
    for (int64_t column = 0; column < m.columns; column++)
        for (int64_t row = 0; row < m.rows; row++) {
            T x = load<T>(data, m.index(batch, row, column), m.type);
            dense[transpose ? column + row * m.columns : row + column * m.rows] =
                tf32 ? as_tf32(x) : x;
        }
    return dense;
}

template <class T>
__attribute__((optimize("O3"))) void combine_columns(T *__restrict sums, const T *matrix,
                                                     const T *weights, int64_t rows,
                                                     int64_t count) {
    for (int64_t k = 0; k < count; k++)
        for (int64_t row = 0; row < rows; row++)
            sums[row] += matrix[k * rows + row] * weights[k];
}

struct Call {
    const void *a, *b, *c;
    void *d, *workspace;
    size_t workspace_bytes;
};

template <class T> void multiply(const Problem &p, const Call &call, T alpha, T beta) {
    const Operation &operation = p.operation;
    bool tf32 = operation.compute == CUBLAS_COMPUTE_32F_FAST_TF32;
    if (call.workspace_bytes)
        memset(call.workspace, 0xFF, call.workspace_bytes);
    for (int64_t batch = 0; batch < p.d.batches; batch++) {
        auto a = unpack<T>(call.a, p.a, batch, operation.transpose_a, tf32);
        auto b = unpack<T>(call.b, p.b, batch, operation.transpose_b, tf32);
        for (int64_t column = 0; column < p.d.columns; column++) {
            std::vector<T> sums(p.d.rows);
            combine_columns(sums.data(), a.data(), &b[column * p.depth()], p.d.rows, p.depth());
            for (int64_t row = 0; row < p.d.rows; row++) {
                T x = alpha * sums[row];
                if (beta != T(0))
                    x += beta * load<T>(call.c, p.c.index(batch, row, column), p.c.type);
                if (operation.epilogue == CUBLASLT_EPILOGUE_BIAS)
                    x += load<T>(operation.bias, row, p.d.type);
                store(call.d, p.d.index(batch, row, column), p.d.type, x);
            }
        }
    }
}

template <class T>
cublasStatus_t submit(const Problem &p, const Call &call, const void *alpha, const void *beta,
                      cudaStream_t stream) {
    auto work = [p, call, alpha = *(const T *)alpha, beta = *(const T *)beta] {
        multiply(p, call, alpha, beta);
    };
    return standin::enqueue(stream, work) ? CUBLAS_STATUS_EXECUTION_FAILED : CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t check_matrix(const void *data, const Layout &m, uint32_t alignment) {
    CHECK(standin::is_device_range(data, m.bytes()));
    SUPPORT((uintptr_t)data % m.item_bytes() == 0 && (uintptr_t)data % alignment == 0);
    return CUBLAS_STATUS_SUCCESS;
}

} // namespace

const char *cublasLtGetStatusName(cublasStatus_t status) {
    switch (status) {
    case CUBLAS_STATUS_SUCCESS: return "CUBLAS_STATUS_SUCCESS";
    case CUBLAS_STATUS_NOT_INITIALIZED: return "CUBLAS_STATUS_NOT_INITIALIZED";
    case CUBLAS_STATUS_INVALID_VALUE: return "CUBLAS_STATUS_INVALID_VALUE";
    case CUBLAS_STATUS_NOT_SUPPORTED: return "CUBLAS_STATUS_NOT_SUPPORTED";
    default: return "CUBLAS_STATUS_EXECUTION_FAILED";
    }
}

cublasStatus_t cublasLtCreate(cublasLtHandle_t *handle) {
    REQUIRE(standin::current_device() >= 0, CUBLAS_STATUS_NOT_INITIALIZED);
    *handle = new cublasLtContext{standin::current_device()};
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t *made, cublasComputeType_t compute,
                                        cudaDataType_t scale) {
    return *made = (cublasLtMatmulDesc_t) new Operation{compute, scale}, CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t handle,
                                              cublasLtMatmulDescAttributes_t attribute,
                                              const void *value, size_t bytes) {
    Operation &operation = *(Operation *)handle;
    switch (attribute) {
    case CUBLASLT_MATMUL_DESC_TRANSA: return set(operation.transpose_a, value, bytes);
    case CUBLASLT_MATMUL_DESC_TRANSB: return set(operation.transpose_b, value, bytes);
    case CUBLASLT_MATMUL_DESC_EPILOGUE: return set(operation.epilogue, value, bytes);
    case CUBLASLT_MATMUL_DESC_BIAS_POINTER: return set(operation.bias, value, bytes);
    default: return CUBLAS_STATUS_NOT_SUPPORTED;
    }
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t handle) {
    return delete (Operation *)handle, CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t *made, cudaDataType type,
                                          uint64_t rows, uint64_t columns, int64_t leading) {
    *made = (cublasLtMatrixLayout_t) new Layout{type, (int64_t)rows, (int64_t)columns, leading};
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t handle,
                                                cublasLtMatrixLayoutAttribute_t attribute,
                                                const void *value, size_t bytes) {
    Layout &layout = *(Layout *)handle;
    switch (attribute) {
    case CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT: return set(layout.batches, value, bytes);
    case CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET: return set(layout.batch_stride, value, bytes);
    default: return CUBLAS_STATUS_NOT_SUPPORTED;
    }
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t handle) {
    return delete (Layout *)handle, CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t *made) {
    return *made = (cublasLtMatmulPreference_t) new Preference, CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t handle,
                                                    cublasLtMatmulPreferenceAttributes_t attribute,
                                                    const void *value, size_t bytes) {
    Preference &preference = *(Preference *)handle;
    if (attribute == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES)
        return set(preference.workspace, value, bytes);
    if (attribute == CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK)
        return set(preference.reductions, value, bytes);
    unsigned matrix = attribute - CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES;
    SUPPORT(matrix < 4);
    return set(preference.alignments[matrix], value, bytes);
}

cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t handle) {
    return delete (Preference *)handle, CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t handle,
                                              cublasLtMatmulDesc_t operation,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t wishes, int wanted,
                                              cublasLtMatmulHeuristicResult_t results[],
                                              int *found) {
    CHECK(operation && a && b && c && d && wishes && wanted > 0);
    Problem p = {*(Operation *)operation, *(Layout *)a, *(Layout *)b, *(Layout *)c, *(Layout *)d};
    *found = 0;
    TRY(check_problem(handle, p));
    // Complex types have no epilogues.
    if (p.operation.epilogue != CUBLASLT_EPILOGUE_DEFAULT &&
        (p.d.type == CUDA_C_32F || p.d.type == CUDA_C_64F))
        return CUBLAS_STATUS_NOT_SUPPORTED;
    const Preference &preference = *(Preference *)wishes;
    Algorithm algorithm = {
        p.hash(), std::min<uint64_t>(preference.workspace, p.depth() % 2 * 4096), {}};
    std::copy_n(preference.alignments, 4, algorithm.alignments);
    for (uint32_t alignment : algorithm.alignments)
        CHECK(alignment && !(alignment & (alignment - 1)));
    results[0] = {{}, algorithm.workspace, CUBLAS_STATUS_SUCCESS, 1, {}};
    memcpy(&results[0].algo, &algorithm, sizeof algorithm);
    return *found = 1, CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation,
                              const void *alpha, const void *A, cublasLtMatrixLayout_t a,
                              const void *B, cublasLtMatrixLayout_t b, const void *beta,
                              const void *C, cublasLtMatrixLayout_t c, void *D,
                              cublasLtMatrixLayout_t d, const cublasLtMatmulAlgo_t *chosen,
                              void *workspace, size_t workspace_bytes, cudaStream_t stream) {
    CHECK(operation && a && b && c && d && alpha && beta && chosen);
    Problem p = {*(Operation *)operation, *(Layout *)a, *(Layout *)b, *(Layout *)c, *(Layout *)d};
    TRY(check_problem(handle, p));
    Algorithm algorithm;
    memcpy(&algorithm, chosen, sizeof algorithm);
    SUPPORT(algorithm.problem == p.hash() && workspace_bytes >= algorithm.workspace);
    CHECK((uintptr_t)workspace % 256 == 0 && standin::is_device_range(workspace, workspace_bytes));
    TRY(check_matrix(A, p.a, algorithm.alignments[0]));
    TRY(check_matrix(B, p.b, algorithm.alignments[1]));
    TRY(check_matrix(C, p.c, algorithm.alignments[2]));
    TRY(check_matrix(D, p.d, algorithm.alignments[3]));
    CHECK(C != D || (p.c.leading == p.d.leading && p.c.batch_stride == p.d.batch_stride));
    CHECK(A != D && B != D);
    if (p.operation.epilogue == CUBLASLT_EPILOGUE_BIAS)
        TRY(check_matrix(p.operation.bias, {p.d.type, p.d.rows, 1, p.d.rows}, 1));
    Call call = {A, B, C, D, workspace, algorithm.workspace};
    switch (p.operation.scale) {
    case CUDA_R_32F: return submit<float>(p, call, alpha, beta, stream);
    case CUDA_R_64F: return submit<double>(p, call, alpha, beta, stream);
    case CUDA_C_32F: return submit<std::complex<float>>(p, call, alpha, beta, stream);
    default: return submit<std::complex<double>>(p, call, alpha, beta, stream);
    }
}
