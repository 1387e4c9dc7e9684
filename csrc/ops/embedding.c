// Tables of vectors, looked up by index.
#include "generated/ops/embedding.h"

#include "ops/access.h"

static Tensor *divide_by_frequency(Tensor *total, Tensor *rows) {
    OWNED Tensor *counts = TRY(mt_zeros(INTS(total->sizes[0]), DTYPE_INT64, total->device));
    DISCARD(mt_scatter_value_combining_(counts, 0, rows, scalar_int(1), "add"));
    OWNED Tensor *one = TRY(wrap_number(scalar_int(1)));
    OWNED Tensor *divisors = TRY(mt_clamp_min(counts, one));
    OWNED Tensor *column = TRY(mt_unsqueeze(divisors, 1));
    return mt_div(total, column);
}

// The sum is float32 for 16-bit gradients; the engine casts it to the weight's dtype.
static Tensor *embedding_backward(Tensor *grad, IntList shape, Tensor *indices, int64_t padding_idx,
                                  bool scale_grad_by_freq) {
    DType dtype = arithmetic_dtype(grad->dtype);
    OWNED Tensor *rows = TRY(mt_flatten(indices, 0, -1));
    OWNED Tensor *values = TRY(mt_reshape(grad, INTS(rows->numel, shape.items[1])));
    REPLACE(values, TRY(mt_to_dtype(values, dtype, false, false, FORMAT_NONE)));
    OWNED Tensor *total = TRY(mt_zeros(shape, dtype, grad->device));
    DISCARD(mt_index_add_(total, 0, rows, values, scalar_int(1)));
    if (padding_idx >= 0 && padding_idx < shape.items[0]) {
        OWNED Tensor *padding = TRY(mt_select(total, 0, padding_idx));
        DISCARD(mt_zero_(padding));
    }
    return scale_grad_by_freq ? divide_by_frequency(total, rows) : RETAIN(total);
}

static bool check_table(const Tensor *weight, bool sparse) {
    if (sparse)
        return fail(PyExc_NotImplementedError,
                    "embedding: sparse=True needs sparse tensors, which mytorch does not have");
    return weight->ndim == 2 ||
           fail(PyExc_RuntimeError, "embedding: 'weight' must be 2-D, but its shape is %s",
                SHAPE_TEXT(weight));
}

/* op embedding(Tensor weight, Tensor indices, int padding_idx=-1, bool scale_grad_by_freq=False,
 *              bool sparse=False) -> Tensor
 *   The row of `weight` for each index. The row `padding_idx` gets no gradient.
 *   d weight:  embedding_backward(grad, weight.shape, indices, padding_idx, scale_grad_by_freq)
 *   d indices: none
 */
static Tensor *embedding(Tensor *weight, Tensor *indices, int64_t padding_idx UNUSED,
                         bool scale_grad_by_freq UNUSED, bool sparse) {
    TRY(check_table(weight, sparse));
    TRY(check_index_dtype("embedding", indices, PyExc_RuntimeError));
    ACCESS(access, "embedding", PyExc_IndexError);
    TRY(access_slices(&access, weight, indices, 0));
    return read_at(&access, weight, NULL);
}

/* op embedding.nn(Tensor input, Tensor weight, int? padding_idx=None, float? max_norm=None,
 *                 float norm_type=2.0, bool scale_grad_by_freq=False, bool sparse=False) -> Tensor
 *   The row of `weight` for each index. The row `padding_idx` gets no gradient. With `max_norm`,
 *   longer rows that are looked up are first scaled down in place.
 *   module: nn
 */
static Tensor *look_up(Tensor *input, Tensor *weight, OptionalInt padding_idx,
                       OptionalFloat max_norm, double norm_type, bool scale_grad_by_freq,
                       bool sparse) {
    TRY(check_table(weight, sparse));
    int64_t size = weight->sizes[0], padding = padding_idx.value;
    if (padding_idx.given && padding && (padding < -size || padding >= size))
        return fail(PyExc_AssertionError,
                    "Padding_idx must be within num_embeddings, but got %ld for %ld", padding,
                    size);
    if (max_norm.given)
        return fail(PyExc_NotImplementedError, "embedding: max_norm (order %g) is not implemented",
                    norm_type);
    padding = !padding_idx.given ? -1 : padding < 0 ? padding + size : padding;
    return mt_embedding(weight, input, padding, scale_grad_by_freq, false);
}

#include "generated/ops/embedding.inc"
