// Products of tensors: batches of matrix products, with broadcasting.
#include "generated/cpu/gemm/batches.h"

enum { A, B, C, ADDEND, OPERANDS };

typedef struct {
    Gemm first;
    int ndim; // of the batch, innermost first
    struct {
        int64_t size, strides[OPERANDS];
    } dims[MAX_DIMS];
} Batch;

// The stride of a dimension counted from the last, which is 0 where the array is broadcast.
static inline int64_t stride_from_end(const Array *array, int back) {
    int d = array ? array->ndim - 1 - back : -1;
    return d >= 0 && array->sizes[d] != 1 ? array->strides[d] : 0;
}

static inline Matrix last_matrix(const Array *array, bool has_rows, bool has_columns) {
    if (!array)
        return (Matrix){0};
    return (Matrix){array->data, array->dtype, has_rows ? stride_from_end(array, has_columns) : 0,
                    has_columns ? stride_from_end(array, 0) : 0};
}

// Where `b` is shared and the other matrices follow each other evenly, they are one taller matrix.
static bool fold_into_rows(Gemm *p, int64_t size, const int64_t *strides) {
    if (strides[B])
        return false;
    if (p->m == 1) {
        p->a.row_stride = strides[A];
        p->c.row_stride = strides[C];
        p->addend.row_stride = strides[ADDEND];
    } else if (strides[A] != p->m * p->a.row_stride || strides[C] != p->m * p->c.row_stride ||
               strides[ADDEND] != p->m * p->addend.row_stride) {
        return false;
    }
    p->m *= size;
    return true;
}

static inline void advance(Gemm *p, const int64_t *strides, int64_t steps) {
    Matrix *matrices[OPERANDS] = {&p->a, &p->b, &p->c, &p->addend};
    for (int i = 0; i < OPERANDS; i++)
        if (matrices[i]->data)
            matrices[i]->data =
                (char *)matrices[i]->data + steps * strides[i] * dtype_size(p->c.dtype);
}

static Status multiply_range(const void *context, int64_t begin, int64_t end) {
    const Batch *batch = context;
    for (int64_t item = begin; item < end;) {
        Gemm p = batch->first;
        for (int64_t d = 0, rest = item; d < batch->ndim; rest /= batch->dims[d++].size)
            advance(&p, batch->dims[d].strides, rest % batch->dims[d].size);
        for (int64_t stop = min_int(round_up(item + 1, batch->dims[0].size), end); item < stop;
             item++, advance(&p, batch->dims[0].strides, 1))
            TRY_STATUS(cpu_gemm(&p));
    }
    return STATUS_OK;
}

// out = alpha * (a @ b) + beta * addend, all of one dtype. As in NumPy's matmul, the leading
// dimensions broadcast, and `out` lacks the rows of a 1-D `a` and the columns of a 1-D `b`. The
// addend is optional, broadcasts to `out`, and may be `out` itself; nothing else overlaps `out`.
KERNEL(matmul, Out out, In a, In b, In addend, Scalar alpha, Scalar beta) {
    if (out->numel == 0)
        return STATUS_OK;
    bool has_rows = a->ndim > 1, has_columns = b->ndim > 1;
    Batch batch;
    batch.ndim = 0;
    batch.first = (Gemm){.m = has_rows ? a->sizes[a->ndim - 2] : 1,
                         .n = has_columns ? b->sizes[b->ndim - 1] : 1,
                         .k = a->sizes[a->ndim - 1],
                         .a = last_matrix(a, has_rows, true),
                         .b = last_matrix(b, true, has_columns),
                         .c = last_matrix(out, has_rows, has_columns),
                         .addend = last_matrix(addend, has_rows, has_columns),
                         .alpha = alpha,
                         .beta = beta};
    Gemm *first = &batch.first;
    int64_t count = 1;
    for (int d = 0, back = has_rows + has_columns; back < out->ndim; d++, back++) {
        int64_t size = out->sizes[out->ndim - 1 - back];
        int64_t strides[OPERANDS] = {stride_from_end(a, d + 2), stride_from_end(b, d + 2),
                                     stride_from_end(out, back), stride_from_end(addend, back)};
        if (size == 1 || fold_into_rows(first, size, strides))
            continue;
        batch.dims[batch.ndim].size = size;
        memcpy(batch.dims[batch.ndim++].strides, strides, sizeof strides);
        count *= size;
    }
    if (count == 1)
        return cpu_gemm(first);
    // A few large products that would not split evenly each use all the threads instead.
    double work = (double)first->m * first->n * (first->k + 16) / 16 + 64;
    int threads = available_threads();
    if (work > 4 * GRAIN && count < 4 * threads && count % threads)
        return multiply_range(&batch, 0, count);
    return parallel_for(count, work > GRAIN ? 1 : grain_for((int64_t)work), multiply_range, &batch);
}
