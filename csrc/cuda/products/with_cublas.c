// Matrix products on cuBLASLt. Descriptors and the choice of algorithm are kept, so that a product
// seen before costs one call.
#include "core/switches.h"
#include "cuda/api/cublas.h"
#include "cuda/memory.h"
#include "cuda/plan_cache.h"
#include "cuda/products/product.h"

// What NVIDIA recommends from Hopper on. A call takes only what its algorithm needs, from our
// allocator, which keeps streams apart and serves graph capture.
enum { MOST_WORKSPACE = 32 << 20 };
enum { MATRICES = OPERAND_C + 1 };

static FUNCTION_TABLE(CUBLAS_FUNCTIONS) lt;
static Library library = LIBRARY("cuBLAS", "libcublasLt.so.13", lt, CUBLAS_FUNCTIONS);
static cublasLtHandle_t handles[CUDA_MAX_DEVICES];

static COLD Status cublas_error(cublasStatus_t status, const char *call) {
    return kernel_error(STATUS_RUNTIME_ERROR, "CUDA error: %s when calling %.*s",
                        lt.cublasLtGetStatusName(status), (int)strcspn(call, "("), call);
}

#define TRY_CUBLAS(call)                                                                           \
    do {                                                                                           \
        cublasStatus_t result_ = lt.call;                                                          \
        if (UNLIKELY(result_ != CUBLAS_STATUS_SUCCESS))                                            \
            return cublas_error(result_, #call);                                                   \
    } while (0)

#define ATTRIBUTE(Type, value) &(Type){(Type)(value)}, sizeof(Type)

// A matrix as cuBLAS sees it: by columns, which are our rows. It therefore computes c.T = b.T @ a.T.
typedef struct {
    int64_t dtype, operation, rows, columns, leading, batch_stride, alignment;
} Layout;

typedef struct {
    int64_t device, compute_type, reductions, batch, bias;
    Layout layouts[MATRICES];
} Key;

typedef struct {
    cublasLtMatmulDesc_t product;
    cublasLtMatrixLayout_t layouts[MATRICES];
    cublasLtMatmulHeuristicResult_t choice;
    bool supported;
} Prepared;

// Destroying a descriptor only frees host memory, and has no failure to report.
static void release_prepared(void *plan) {
    Prepared *prepared = plan;
    if (prepared->product)
        (void)lt.cublasLtMatmulDescDestroy(prepared->product);
    for (int i = 0; i < MATRICES; i++)
        if (prepared->layouts[i])
            (void)lt.cublasLtMatrixLayoutDestroy(prepared->layouts[i]);
}

static void release_preference(cublasLtMatmulPreference_t *preference) {
    if (*preference)
        (void)lt.cublasLtMatmulPreferenceDestroy(*preference);
}

static PlanCache cache = {.plan_size = sizeof(Prepared), .release = release_prepared};

static cudaDataType_t data_type(DType dtype) {
    static const cudaDataType_t types[DTYPE_COUNT] = {
        [DTYPE_FLOAT16] = CUDA_R_16F,   [DTYPE_BFLOAT16] = CUDA_R_16BF,
        [DTYPE_FLOAT32] = CUDA_R_32F,   [DTYPE_FLOAT64] = CUDA_R_64F,
        [DTYPE_COMPLEX64] = CUDA_C_32F, [DTYPE_COMPLEX128] = CUDA_C_64F};
    return types[dtype];
}

static cublasComputeType_t compute_type(const Product *p) {
    DType real = real_dtype(p->factor_dtype);
    if (real == DTYPE_FLOAT64)
        return CUBLAS_COMPUTE_64F;
    bool rounded = real == DTYPE_FLOAT32 && p->tf32 && cuda_device()->major >= 8;
    return rounded ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
}

// How the parts of a long sum may be joined, when several blocks share it.
static int64_t reduction_schemes(DType result) {
    static const int64_t schemes[] = {[SUM_UNSPLIT] = CUBLASLT_REDUCTION_SCHEME_NONE,
                                      [SUM_IN_FLOAT32] = CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE,
                                      [SUM_IN_ANY_TYPE] = CUBLASLT_REDUCTION_SCHEME_MASK};
    return schemes[result == DTYPE_FLOAT16    ? switches.float16_sums
                   : result == DTYPE_BFLOAT16 ? switches.bfloat16_sums
                                              : SUM_IN_ANY_TYPE];
}

static Layout layout_of(const Product *p, int operand, int rows, int columns) {
    DType dtype = operand == OPERAND_C ? p->result_dtype : p->factor_dtype;
    bool by_rows = leading_stride(p, operand, rows, columns);
    int outer = by_rows ? rows : columns, inner = by_rows ? columns : rows;
    int64_t step = p->dims[DIM_BATCH].size > 1 ? p->dims[DIM_BATCH].strides[operand] : 0;
    return (Layout){dtype,
                    by_rows ? CUBLAS_OP_N : CUBLAS_OP_T,
                    p->dims[inner].size,
                    p->dims[outer].size,
                    leading_stride(p, operand, outer, inner),
                    step,
                    alignment_of((uintptr_t)p->data[operand] | step * dtype_size(dtype), 256)};
}

static Status describe_matrix(cublasLtMatrixLayout_t *out, const Layout *layout, int64_t batch) {
    TRY_CUBLAS(cublasLtMatrixLayoutCreate(out, data_type(layout->dtype), layout->rows,
                                          layout->columns, layout->leading));
    if (batch == 1)
        return STATUS_OK;
    TRY_CUBLAS(cublasLtMatrixLayoutSetAttribute(*out, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT,
                                                ATTRIBUTE(int32_t, batch)));
    TRY_CUBLAS(cublasLtMatrixLayoutSetAttribute(*out, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
                                                ATTRIBUTE(int64_t, layout->batch_stride)));
    return STATUS_OK;
}

static Status set_bias(const Prepared *prepared, const void *bias) {
    TRY_CUBLAS(cublasLtMatmulDescSetAttribute(prepared->product, CUBLASLT_MATMUL_DESC_BIAS_POINTER,
                                              (const void *)&bias, sizeof bias));
    return STATUS_OK;
}

static Status describe_product(Prepared *prepared, const Key *key, const void *bias) {
    const Layout *layouts = key->layouts;
    TRY_CUBLAS(cublasLtMatmulDescCreate(&prepared->product, key->compute_type,
                                        data_type(arithmetic_dtype(layouts[OPERAND_C].dtype))));
    TRY_CUBLAS(cublasLtMatmulDescSetAttribute(prepared->product, CUBLASLT_MATMUL_DESC_TRANSA,
                                              ATTRIBUTE(int32_t, layouts[OPERAND_B].operation)));
    TRY_CUBLAS(cublasLtMatmulDescSetAttribute(prepared->product, CUBLASLT_MATMUL_DESC_TRANSB,
                                              ATTRIBUTE(int32_t, layouts[OPERAND_A].operation)));
    for (int i = 0; i < MATRICES; i++)
        TRY_STATUS(describe_matrix(&prepared->layouts[i], &layouts[i], key->batch));
    if (!bias)
        return STATUS_OK;
    TRY_CUBLAS(cublasLtMatmulDescSetAttribute(prepared->product, CUBLASLT_MATMUL_DESC_EPILOGUE,
                                              ATTRIBUTE(uint32_t, CUBLASLT_EPILOGUE_BIAS)));
    return set_bias(prepared, bias); // the heuristic looks at its alignment
}

static Status choose_algorithm(Prepared *prepared, const Key *key) {
    const struct {
        cublasLtMatmulPreferenceAttributes_t name;
        int64_t value;
    } limits[] = {{CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, key->reductions},
                  {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, key->layouts[OPERAND_B].alignment},
                  {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, key->layouts[OPERAND_A].alignment},
                  {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, key->layouts[OPERAND_C].alignment},
                  {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, key->layouts[OPERAND_C].alignment}};
    __attribute__((cleanup(release_preference))) cublasLtMatmulPreference_t preference = NULL;
    TRY_CUBLAS(cublasLtMatmulPreferenceCreate(&preference));
    TRY_CUBLAS(cublasLtMatmulPreferenceSetAttribute(
        preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, ATTRIBUTE(uint64_t, MOST_WORKSPACE)));
    for (int i = 0; i < COUNT_OF(limits); i++)
        TRY_CUBLAS(cublasLtMatmulPreferenceSetAttribute(preference, limits[i].name,
                                                        ATTRIBUTE(uint32_t, limits[i].value)));
    int found = 0;
    cublasLtMatrixLayout_t *layouts = prepared->layouts;
    cublasStatus_t status = lt.cublasLtMatmulAlgoGetHeuristic(
        handles[key->device], prepared->product, layouts[OPERAND_B], layouts[OPERAND_A],
        layouts[OPERAND_C], layouts[OPERAND_C], preference, 1, &prepared->choice, &found);
    if (status != CUBLAS_STATUS_SUCCESS && status != CUBLAS_STATUS_NOT_SUPPORTED)
        return cublas_error(status, "cublasLtMatmulAlgoGetHeuristic");
    prepared->supported = status == CUBLAS_STATUS_SUCCESS && found > 0 &&
                          prepared->choice.state == CUBLAS_STATUS_SUCCESS;
    return STATUS_OK;
}

static COLD Status prepare(Prepared **stored, const Key *key, const void *bias) {
    TRY_STATUS(library_open(&library));
    CUDA_BESIDE_CAPTURE;
    if (!handles[key->device])
        TRY_CUBLAS(cublasLtCreate(&handles[key->device]));
    Prepared prepared = {0};
    Status status = describe_product(&prepared, key, bias);
    if (status == STATUS_OK)
        status = choose_algorithm(&prepared, key);
    if (status != STATUS_OK) {
        release_prepared(&prepared);
        return status;
    }
    *stored = plan_store(&cache, key, sizeof *key, &prepared);
    return *stored ? STATUS_OK : latest_status();
}

Status multiply_with_cublas(const Product *p, bool bias, bool *done) {
    char *const *data = p->data;
    Key key = {cuda_device()->index,
               compute_type(p),
               reduction_schemes(p->result_dtype),
               p->dims[DIM_BATCH].size,
               bias ? alignment_of((uintptr_t)data[OPERAND_ADDEND], 256) : 0,
               {layout_of(p, OPERAND_A, DIM_M, DIM_K), layout_of(p, OPERAND_B, DIM_K, DIM_N),
                layout_of(p, OPERAND_C, DIM_M, DIM_N)}};
    Prepared *prepared = plan_find(&cache, &key, sizeof key);
    if (UNLIKELY(!prepared))
        TRY_STATUS(prepare(&prepared, &key, bias ? data[OPERAND_ADDEND] : NULL));
    if (!prepared->supported)
        return STATUS_OK;
    if (bias)
        TRY_STATUS(set_bias(prepared, data[OPERAND_ADDEND]));

    _Alignas(16) double alpha[2], beta[2];
    DType wide = arithmetic_dtype(p->result_dtype);
    scalar_store(alpha, wide, p->alpha);
    scalar_store(beta, wide, data[OPERAND_ADDEND] && !bias ? p->beta : scalar_int(0));
    size_t bytes = prepared->choice.workspaceSize;
    CUDA_SCRATCH void *workspace = bytes ? cuda_scratch((int64_t)bytes) : NULL;
    if (bytes && !workspace)
        return latest_status();
    cublasLtMatrixLayout_t *layouts = prepared->layouts;
    cublasStatus_t status =
        lt.cublasLtMatmul(handles[key.device], prepared->product, alpha, data[OPERAND_B],
                          layouts[OPERAND_B], data[OPERAND_A], layouts[OPERAND_A], beta,
                          data[OPERAND_C], layouts[OPERAND_C], data[OPERAND_C], layouts[OPERAND_C],
                          &prepared->choice.algo, workspace, bytes, cuda_stream());
    if (status != CUBLAS_STATUS_SUCCESS && status != CUBLAS_STATUS_NOT_SUPPORTED)
        return cublas_error(status, "cublasLtMatmul");
    *done = prepared->supported = status == CUBLAS_STATUS_SUCCESS;
    return STATUS_OK;
}
