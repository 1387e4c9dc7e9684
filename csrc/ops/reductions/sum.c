// Sums, means and counts.
#include "generated/ops/reductions/sum.h"

#include "ops/reductions/reduction.h"

// Without `dtype`, an out= tensor decides the type in which the values are added.
static Tensor *add_up(const char *name, Tensor *self, IntList dim, bool keepdim, DType dtype,
                      ReduceKind kind, bool average, Into into) {
    Reduction reduction;
    TRY(plan_reduction(name, shape_of(self), dim, keepdim, &reduction));
    if (into.tensor && dtype && dtype != into.tensor->dtype)
        return fail(PyExc_RuntimeError, "%s: Expected out tensor to have dtype %s, but got %s",
                    name, dtype_name(dtype), dtype_name(into.tensor->dtype));
    dtype = into.tensor ? into.tensor->dtype : total_dtype(self, dtype);
    if (average && !is_inexact(dtype))
        return fail(PyExc_RuntimeError,
                    "mean(): could not infer output dtype. Input dtype must be either a floating "
                    "point or complex dtype. Got: %s (from an input of %s)",
                    dtype_info[dtype].legacy_name, dtype_name(self->dtype));
    TRY(!dtype_info[dtype].storage_only || refuse_dtype(name, dtype));
    OWNED Tensor *input = TRY(rounded_to(self, dtype));
    ReduceParams params = {kind, reduction.dims, average ? reduction.count : 1, false};
    OWNED Tensor *result = TRY(reduce_with(dtype, input, &reduction, params));
    if (!into.tensor)
        return RETAIN(result);
    TRY(prepare_target(name, into, shape_of(result), NULL, dtype, result->device));
    return mt_copy_(into.tensor, result, false);
}

/* op sum(Tensor self, int[1]? dim=None, bool keepdim=False, *, DType? dtype=None) -> Tensor
 *   The sum over some or all dimensions. Integers are summed as int64.
 *   forms:    function method out
 *   autocast: cuda=float32
 *   d self:   unreduce(grad, self.shape, dim)
 */
static Tensor *sum(Tensor *self, IntList dim, bool keepdim, DType dtype, Into into) {
    return add_up("sum", self, dim, keepdim, dtype, REDUCE_SUM, false, into);
}

/* op mean(Tensor self, int[1]? dim=None, bool keepdim=False, *, DType? dtype=None) -> Tensor
 *   The mean over some or all dimensions.
 *   forms:  function method out
 *   d self: unreduce(grad / reduced_count(self.shape, dim) if self.numel > 0 else grad,
 *                    self.shape, dim)
 */
static Tensor *mean(Tensor *self, IntList dim, bool keepdim, DType dtype, Into into) {
    return add_up("mean", self, dim, keepdim, dtype, REDUCE_SUM, true, into);
}

/* op nansum(Tensor self, int[1]? dim=None, bool keepdim=False, *, DType? dtype=None) -> Tensor
 *   The sum of the values that are not NaN.
 *   forms:  function method out
 *   d self: where(self == self, unreduce(grad, self.shape, dim), 0)
 */
static Tensor *nansum(Tensor *self, IntList dim, bool keepdim, DType dtype) {
    if (is_floating(self->dtype) && is_floating(total_dtype(self, dtype)))
        return add_up("nansum", self, dim, keepdim, dtype, REDUCE_NANSUM, false, INTO_NEW);
    OWNED Tensor *present = TRY(mt_eq(self, self));
    OWNED Tensor *zero = TRY(wrap_number(scalar_bool(false)));
    OWNED Tensor *numbers = TRY(mt_where(present, self, zero));
    return add_up("nansum", numbers, dim, keepdim, dtype, REDUCE_SUM, false, INTO_NEW);
}

/* op nanmean(Tensor self, int[1]? dim=None, bool keepdim=False, *, DType? dtype=None) -> Tensor
 *   The mean of the values that are not NaN.
 *   forms: function method out
 */
static Tensor *nanmean(Tensor *self, IntList dim, bool keepdim, DType dtype) {
    dtype = dtype_or(dtype, self->dtype);
    if (!is_inexact(self->dtype) || !is_inexact(dtype))
        return fail(PyExc_RuntimeError,
                    "nanmean(): expected input and result to have floating point or complex dtype "
                    "but got %s and %s",
                    dtype_name(self->dtype), dtype_name(dtype));
    OWNED Tensor *present = TRY(mt_eq(self, self));
    OWNED Tensor *count = TRY(mt_sum(present, dim, keepdim, DTYPE_NONE));
    OWNED Tensor *total = TRY(mt_nansum(self, dim, keepdim, arithmetic_dtype(dtype)));
    OWNED Tensor *result = TRY(mt_div(total, count));
    return mt_to_dtype(result, dtype, false, false, FORMAT_NONE);
}

/* op count_nonzero(Tensor self, int[1]? dim=None) -> Tensor
 *   How many elements are not zero, along `dim` or over all, as int64.
 *   is: sum(to(self, DTYPE_BOOL), dim)
 */

// Unlike in other reductions, an empty list of dimensions here means none of them.
static Tensor *quantify(const char *name, Tensor *self, IntList dim, bool keepdim,
                        ReduceKind kind) {
    Reduction reduction;
    TRY(plan_reduction(name, shape_of(self), dim, keepdim, &reduction));
    OWNED Tensor *truth = TRY(dim.count ? reduce_to(DTYPE_BOOL, self, &reduction, kind)
                                        : mt_to_dtype(self, DTYPE_BOOL, false, true, FORMAT_NONE));
    return self->dtype == DTYPE_UINT8 ? mt_byte(truth, FORMAT_NONE) : RETAIN(truth);
}

/* op any(Tensor self, int[1]? dim=None, bool keepdim=False) -> Tensor
 *   Whether some value is not zero. The result is bool, or uint8 for a uint8 input.
 *   forms: function method out
 *   d:     none
 */
static Tensor *any(Tensor *self, IntList dim, bool keepdim) {
    return quantify("any", self, dim, keepdim, REDUCE_MAX);
}

/* op all(Tensor self, int[1]? dim=None, bool keepdim=False) -> Tensor
 *   Whether no value is zero. The result is bool, or uint8 for a uint8 input.
 *   forms: function method out
 *   d:     none
 */
static Tensor *all(Tensor *self, IntList dim, bool keepdim) {
    return quantify("all", self, dim, keepdim, REDUCE_MIN);
}

/* op sum_to_size(Tensor self, int[] size) -> Tensor
 *   Sums over the dimensions that broadcasting `size` to this shape would add or stretch.
 *   forms: method
 */
static Tensor *sum_to_size(Tensor *self, IntList size) {
    if (!is_expandable(size, shape_of(self)))
        return fail(PyExc_RuntimeError, "sum_to_size: size %s is not expandable to size %s.",
                    INTS_TEXT(size), SHAPE_TEXT(self));
    int64_t dims[MAX_DIMS], count = 0, leading = self->ndim - size.count;
    for (int d = 0; d < self->ndim; d++)
        if (d < leading || size.items[d - leading] != self->sizes[d])
            dims[count++] = d;
    if (count == 0 && (self->ndim || is_inexact(self->dtype))) // a 0-d integer becomes int64
        return RETAIN(self);
    OWNED Tensor *total = TRY(mt_sum(self, (IntList){dims, count}, count > leading, DTYPE_NONE));
    return total->ndim == size.count ? RETAIN(total) : mt_view(total, size);
}

#include "generated/ops/reductions/sum.inc"
