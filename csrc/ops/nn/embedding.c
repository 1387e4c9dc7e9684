// Tables of vectors, looked up by index.
#include "generated/ops/nn/embedding.h"

#include "ops/indexing/access.h"
#include "ops/nn/embedding.h"

Tensor *divide_by_frequency(Tensor *total, Tensor *rows) {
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

bool check_sparse_request(const char *name, const Tensor *weight, bool sparse) {
    if (sparse && !thread_state.grad_disabled && needs_grad(weight))
        return fail(
            PyExc_NotImplementedError,
            "%s: training with sparse=True needs sparse tensors, which mytorch does not have",
            name);
    return true;
}

static bool check_table(const Tensor *weight, bool sparse) {
    TRY(check_sparse_request("embedding", weight, sparse));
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

/* op _limit_rows(Tensor rows, float max_norm, float norm_type) -> Tensor
 *   forms:      none
 *   let length: norm(rows, norm_type, [1], True)
 *   is:         where(length > max_norm, rows * (max_norm / (length + 1e-7)), rows)
 */

/* op embedding_renorm_(Tensor! self, Tensor indices, float max_norm, float norm_type) -> Tensor
 *   Scales down each of the given rows whose norm is above `max_norm`.
 *   forms: function
 *   d:     none
 */
static Tensor *embedding_renorm_(Tensor *self, Tensor *indices, double max_norm, double norm_type) {
    OWNED Tensor *flat = TRY(mt_flatten(indices, 0, -1));
    OWNED Tensor *rows = TRY(embedding(self, flat, -1, false, false));
    OWNED Tensor *limited = TRY(mt__limit_rows(rows, max_norm, norm_type));
    return mt_index_copy_(self, 0, flat, limited);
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
    if (max_norm.given) {
        SCOPED_SET(thread_state.grad_disabled, true);
        SCOPED_SET(thread_state.tangent_levels, 0);
        DISCARD(mt_embedding_renorm_(weight, input, max_norm.value, norm_type));
    }
    padding = !padding_idx.given ? -1 : padding < 0 ? padding + size : padding;
    return mt_embedding(weight, input, padding, scale_grad_by_freq, false);
}

// Checks the classes, and finds their number if it is -1.
static bool count_classes(Tensor *classes, int64_t *count) {
    if (classes->numel == 0)
        return *count > 0 ||
               fail(PyExc_RuntimeError,
                    "one_hot: Can not infer total number of classes from empty tensor.");
    if (classes->device.type != DEVICE_CPU && *count != -1) // scattering reports a bad class
        return true;
    Scalar lowest, highest;
    OWNED Tensor *low = TRY(mt_amin(classes, EMPTY_INTS, false));
    OWNED Tensor *high = TRY(mt_amax(classes, EMPTY_INTS, false));
    TRY(read_scalar(low, &lowest) && read_scalar(high, &highest));
    if (lowest.integer < 0)
        return fail(PyExc_RuntimeError, "one_hot: Class values must be non-negative, but got %ld",
                    lowest.integer);
    if (*count == -1)
        *count = min_int(highest.integer, INT64_MAX - 1) + 1;
    return highest.integer < *count || fail(PyExc_RuntimeError,
                                            "one_hot: Class values must be smaller than "
                                            "num_classes, but got %ld for %ld classes",
                                            highest.integer, *count);
}

/* op one_hot(Tensor self, int num_classes=-1) -> Tensor
 *   Adds a last dimension that is 1 at each element's value and 0 elsewhere. By default it is just
 *   long enough.
 *   module: nn
 *   d:      none
 */
static Tensor *one_hot(Tensor *self, int64_t num_classes) {
    if (self->dtype != DTYPE_INT64)
        return fail(PyExc_RuntimeError,
                    "one_hot is only applicable to index tensor of type LongTensor, but got %s",
                    dtype_name(self->dtype));
    TRY(count_classes(self, &num_classes));
    OWNED Tensor *index = TRY(mt_unsqueeze(self, -1));
    Shape shape;
    shape_assign(&shape, shape_of(index));
    shape.sizes[self->ndim] = num_classes;
    OWNED Tensor *result = TRY(mt_zeros(shape_list(&shape), DTYPE_INT64, self->device));
    return mt_scatter_value_(result, -1, index, scalar_int(1));
}

#include "generated/ops/nn/embedding.inc"
