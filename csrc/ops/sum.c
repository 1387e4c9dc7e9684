// Sums and means.
#include "generated/ops/sum.h"

#include "ops/reduction.h"

/* op sum(Tensor self, int[1]? dim=None, bool keepdim=False, *, DType? dtype=None) -> Tensor
 *   The sum over some or all dimensions. Integers are summed as int64.
 *   forms:    function method out
 *   autocast: cuda=float32
 *   d self:   unreduce(grad, self.shape, dim)
 */
static Tensor *sum(Tensor *self, IntList dim, bool keepdim, DType dtype) {
    Reduction reduction;
    TRY(plan_reduction("sum", self, dim, &reduction));
    dtype = dtype_or(dtype, is_inexact(self->dtype) ? self->dtype : DTYPE_INT64);
    OWNED Tensor *input = TRY(mt_to_dtype(self, dtype, false, false, FORMAT_NONE));
    OWNED Tensor *result = TRY(tensor_empty(shape_list(&reduction.kept), dtype, self->device));
    TRY(run_sum(result, input));
    return finish_reduction(result, &reduction, keepdim);
}

/* op mean(Tensor self, int[1]? dim=None, bool keepdim=False, *, DType? dtype=None) -> Tensor
 *   The mean over some or all dimensions.
 *   forms: function method out
 */
static Tensor *mean(Tensor *self, IntList dim, bool keepdim, DType dtype) {
    Reduction reduction;
    TRY(plan_reduction("mean", self, dim, &reduction));
    OWNED Tensor *total = TRY(mt_sum(self, dim, keepdim, dtype));
    OWNED Tensor *count = TRY(wrap_number(scalar_int(reduction.count)));
    return mt_div(total, count);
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
    if (count == 0)
        return RETAIN(self);
    OWNED Tensor *total = TRY(mt_sum(self, (IntList){dims, count}, count > leading, DTYPE_NONE));
    return total->ndim == size.count ? RETAIN(total) : mt_view(total, size);
}

#include "generated/ops/sum.inc"
