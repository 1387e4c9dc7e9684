// Softmax and its relatives.
#include "generated/ops/nn/softmax.h"

static Tensor *normalize_exponentials(const char *name, Tensor *self, int64_t dim, DType dtype,
                                      bool logarithm) {
    int at = TRY_INT(wrap_dim(dim, self->ndim));
    dtype = dtype_or(dtype, self->dtype);
    OWNED Tensor *result = TRY(tensor_empty(shape_of(self), dtype, self->device));
    TRY(self->numel == 0 || check_kind(name, result, KIND_FLOATING));
    bool exact = dtype == self->dtype || (is_16_bit_float(self->dtype) && !is_16_bit_float(dtype));
    OWNED Tensor *input = exact && self->contiguous
                              ? RETAIN(self)
                              : TRY(mt__to_copy(self, self->device, dtype, FORMAT_CONTIGUOUS));
    return run_softmax(result, input, at, logarithm) ? RETAIN(result) : NULL;
}

static Tensor *fused_grad(Tensor *grad, Tensor *result, int64_t dim, bool logarithm) {
    int at = TRY_INT(wrap_dim(dim, result->ndim));
    OWNED Tensor *packed_grad = TRY(mt_contiguous(grad, FORMAT_CONTIGUOUS));
    OWNED Tensor *plain_grad = TRY(mt_resolve_neg(packed_grad));
    OWNED Tensor *packed = TRY(mt_contiguous(result, FORMAT_CONTIGUOUS)); // a hook may repack it
    OWNED Tensor *out = TRY(tensor_empty(shape_of(result), result->dtype, result->device));
    return run_softmax_backward(out, plain_grad, packed, at, logarithm) ? RETAIN(out) : NULL;
}

/* op softmax(Tensor self, int dim, DType? dtype=None) -> Tensor
 *   The exponentials, scaled to sum to 1 along a dimension. The input is first cast to `dtype`.
 *   forms:    function method out
 *   autocast: cuda=float32
 *   d self:   result * (grad - sum(grad * result, [dim], True)) if recording
 *             else fused_grad(grad, result, dim, False)
 */
static Tensor *softmax(Tensor *self, int64_t dim, DType dtype) {
    return normalize_exponentials("softmax", self, dim, dtype, false);
}

/* op log_softmax(Tensor self, int dim, DType? dtype=None) -> Tensor
 *   The logarithm of softmax, accurate where that would underflow.
 *   forms:    function method out
 *   autocast: cuda=float32
 *   d self:   grad - exp(result) * sum(grad, [dim], True) if recording
 *             else fused_grad(grad, result, dim, True)
 */
static Tensor *log_softmax(Tensor *self, int64_t dim, DType dtype) {
    return normalize_exponentials("log_softmax", self, dim, dtype, true);
}

// Without `dim`, old programs mean the classes of a batch, or of one sample.
static bool settle_dim(const char *name, const Tensor *self, OptionalInt *dim) {
    if (dim->given)
        return true;
    *dim = SOME_INT(self->ndim == 2 || self->ndim > 3);
    return warn(PyExc_UserWarning,
                "Implicit dimension choice for %s has been deprecated. Pass dim=%ld to keep it.",
                name, dim->value);
}

/* op softmax.nn(Tensor self, int? dim=None, int _stacklevel=3, DType? dtype=None) -> Tensor
 *   The exponentials, scaled to sum to 1 along a dimension.
 *   module: nn
 */
static Tensor *softmax_nn(Tensor *self, OptionalInt dim, int64_t level UNUSED, DType dtype) {
    TRY(settle_dim("softmax", self, &dim));
    return mt_softmax(self, dim.value, dtype);
}

/* op log_softmax.nn(Tensor self, int? dim=None, int _stacklevel=3, DType? dtype=None) -> Tensor
 *   The logarithm of softmax, accurate where that would underflow.
 *   module: nn
 */
static Tensor *log_softmax_nn(Tensor *self, OptionalInt dim, int64_t level UNUSED, DType dtype) {
    TRY(settle_dim("log_softmax", self, &dim));
    return mt_log_softmax(self, dim.value, dtype);
}

/* op softmin(Tensor self, int? dim=None, int _stacklevel=3, DType? dtype=None) -> Tensor
 *   The softmax of the negated input.
 *   module: nn
 */
static Tensor *softmin(Tensor *self, OptionalInt dim, int64_t level UNUSED, DType dtype) {
    TRY(settle_dim("softmin", self, &dim));
    OWNED Tensor *negated = TRY(mt_neg(self));
    return mt_softmax(negated, dim.value, dtype);
}

#include "generated/ops/nn/softmax.inc"
