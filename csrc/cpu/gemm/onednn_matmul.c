// Products by oneDNN's matmul primitive.
#include "generated/cpu/gemm/onednn_matmul.h"

#include "cpu/gemm/gemm.h"
#include "cpu/onednn.h"

#ifdef HAVE_ONEDNN
// The key of the primitive cache, so it has no padding.
typedef struct {
    int64_t m, n, k, dtype, biased;
    int64_t a_strides[2], b_strides[2], c_strides[2];
} Problem;

static dnnl_status_t describe(const void *problem, dnnl_primitive_attr_t attributes,
                              dnnl_primitive_desc_t *descriptor) {
    const Problem *p = problem;
    const int64_t sizes[][2] = {{p->m, p->k}, {p->k, p->n}, {p->m, p->n}, {1, p->n}};
    const int64_t *strides[] = {p->a_strides, p->b_strides, p->c_strides, (int64_t[]){p->n, 1}};
    LAYOUT(a);
    LAYOUT(b);
    LAYOUT(c);
    LAYOUT(bias);
    dnnl_memory_desc_t *layouts[] = {&a, &b, &c, &bias};
    for (int i = 0; i < 3 + p->biased; i++)
        TRY_DNNL(dnnl.memory_desc_create_with_strides(
            layouts[i], 2, (dnnl_dims_t){sizes[i][0], sizes[i][1]}, onednn_dtype((DType)p->dtype),
            (dnnl_dims_t){strides[i][0], strides[i][1]}));
    return dnnl.matmul_primitive_desc_create(descriptor, dnnl.engine, a, b, bias, c, attributes);
}

static bool has_rows(Matrix matrix, int64_t columns) {
    return matrix.column_stride == 1 && matrix.row_stride >= columns;
}

static bool is_expressible(const Gemm *p) {
    DType dtype = p->c.dtype;
    bool bias_at_most =
        !p->addend.data || (p->addend.dtype == dtype && p->addend.row_stride == 0 &&
                            p->addend.column_stride == 1 && scalar_equals(p->beta, 1));
    return bias_at_most && scalar_equals(p->alpha, 1) && p->a.dtype == dtype &&
           p->b.dtype == dtype && (p->m | p->n | p->k) <= INT32_MAX && has_rows(p->c, p->n) &&
           (has_rows(p->a, p->k) || has_rows(transposed(p->a), p->m)) &&
           (has_rows(p->b, p->n) || has_rows(transposed(p->b), p->k));
}

static Status multiply(const Gemm *p, bool *done) {
    Primitive *primitive = NULL;
    Problem problem = {p->m,
                       p->n,
                       p->k,
                       p->c.dtype,
                       p->addend.data != NULL,
                       {p->a.row_stride, p->a.column_stride},
                       {p->b.row_stride, p->b.column_stride},
                       {p->c.row_stride, p->c.column_stride}};
    if (is_expressible(p) && onednn_available())
        TRY_STATUS(onednn_primitive(describe, &problem, sizeof problem, &primitive));
    const PrimitiveArgument arguments[] = {{DNNL_ARG_SRC, p->a.data},
                                           {DNNL_ARG_WEIGHTS, p->b.data},
                                           {DNNL_ARG_BIAS, p->addend.data},
                                           {DNNL_ARG_DST, p->c.data}};
    *done = primitive;
    return primitive ? onednn_execute(primitive, arguments, COUNT_OF(arguments)) : STATUS_OK;
}
#else
static Status multiply(const Gemm *p UNUSED, bool *done) {
    *done = false;
    return STATUS_OK;
}
#endif

// `done` is false if the library is absent, or has no fast way to compute this product.
ROUTINE(Status, gemm_onednn, const Gemm *problem, bool *done) { return multiply(problem, done); }
