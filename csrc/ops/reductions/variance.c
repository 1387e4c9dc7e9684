// Variances and standard deviations. They take a second pass about the mean, which keeps them
// accurate far from zero.
#include "generated/ops/reductions/variance.h"

#include "ops/dispatch/kernel_log.h"
#include "ops/reductions/reduction.h"

static double degrees_of_freedom(IntList shape, IntList dim, OptionalInt unbiased,
                                 OptionalFloat correction) {
    return fmax(reduced_count(shape, dim) - float_or(correction, int_or(unbiased, 1)), 0);
}

static Tensor *spread(const char *name, Tensor *self, IntList dim, OptionalInt unbiased,
                      bool keepdim, OptionalFloat correction, bool root) {
    if (unbiased.given && correction.given)
        return fail(PyExc_TypeError, "%s(): give either unbiased or correction, not both", name);
    if (!is_inexact(self->dtype))
        return fail(PyExc_RuntimeError,
                    "std and var only support floating point and complex dtypes, but %s() got %s",
                    name, dtype_name(self->dtype));
    Reduction reduction;
    TRY(check_kind(name, self, KINDS_INEXACT));
    TRY(plan_reduction(name, shape_of(self), dim, keepdim, &reduction));
    ReduceParams params = {REDUCE_SQUARES, reduction.dims,
                           degrees_of_freedom(shape_of(self), dim, unbiased, correction), root};
    if (params.divisor == 0)
        TRY(warn(PyExc_UserWarning,
                 "%s(): degrees of freedom is <= 0. The correction should be less than the %ld "
                 "values that are reduced.",
                 name, reduction.count));
    OWNED Tensor *mean = TRY(mt_mean(self, dim, KEEP_DIM, arithmetic_dtype(self->dtype)));
    if (is_complex(self->dtype)) {
        OWNED Tensor *offsets = TRY(mt_sub(self, mean));
        return reduce_squares(real_dtype(self->dtype), offsets, &reduction, params);
    }
    OWNED Tensor *result =
        TRY(tensor_empty(shape_list(&reduction.shape), self->dtype, self->device));
    if (UNLIKELY(is_meta(self)))
        TRY(log_reduce(result, TENSORS(self, mean), params));
    return run_reduce_about(result, self, mean, params) ? RETAIN(result) : NULL;
}

// (self - mean) * factor / freedom, where `factor` has the shape of the result.
static Tensor *scale_offsets(Tensor *self, IntList dim, Tensor *factor, double freedom) {
    OWNED Tensor *mean = TRY(mt_mean(self, dim, KEEP_DIM, arithmetic_dtype(self->dtype)));
    OWNED Tensor *offsets = TRY(mt_sub(self, mean));
    OWNED Tensor *kept = TRY(restore_dims(factor, shape_of(self), dim));
    OWNED Tensor *divisor = TRY(wrap_number(scalar_float(freedom)));
    OWNED Tensor *slope = TRY(mt_div(kept, divisor));
    return mt_mul(offsets, slope);
}

/* op var.all(Tensor self, bool unbiased) -> Tensor
 *   forms: function method out
 *   is:    var(self, None, unbiased)
 */

/* op var(Tensor self, int[1]? dim=None, bool? unbiased=None, bool keepdim=False, *,
 *        float? correction=None) -> Tensor
 *   The variance: the squared distances from the mean over their count less `correction`, or less 1.
 *   forms:  function method out
 *   d self: scale_offsets(self, dim, 2 * widened(grad),
 *                         degrees_of_freedom(self.shape, dim, unbiased, correction))
 */
static Tensor *var(Tensor *self, IntList dim, OptionalInt unbiased, bool keepdim,
                   OptionalFloat correction) {
    return spread("var", self, dim, unbiased, keepdim, correction, false);
}

/* op std.all(Tensor self, bool unbiased) -> Tensor
 *   forms: function method out
 *   is:    std(self, None, unbiased)
 */

/* op std(Tensor self, int[1]? dim=None, bool? unbiased=None, bool keepdim=False, *,
 *        float? correction=None) -> Tensor
 *   The standard deviation, which is the square root of `var`.
 *   forms:  function method out
 *   d self: scale_offsets(self, dim, divide_unless_zero(widened(grad), result),
 *                         degrees_of_freedom(self.shape, dim, unbiased, correction))
 */
static Tensor *std(Tensor *self, IntList dim, OptionalInt unbiased, bool keepdim,
                   OptionalFloat correction) {
    return spread("std", self, dim, unbiased, keepdim, correction, true);
}

/* op var_mean.all(Tensor self, bool unbiased) -> Tensor[]
 *   The results of `var` and of `mean`, in that order.
 *   forms: function
 *   is:    var_mean(self, None, unbiased)
 */

/* op var_mean(Tensor self, int[1]? dim=None, bool? unbiased=None, bool keepdim=False, *,
 *             float? correction=None) -> Tensor[]
 *   forms: function
 *   is:    var(self, dim, unbiased, keepdim, correction=correction), mean(self, dim, keepdim)
 */

/* op std_mean.all(Tensor self, bool unbiased) -> Tensor[]
 *   The results of `std` and of `mean`, in that order.
 *   forms: function
 *   is:    std_mean(self, None, unbiased)
 */

/* op std_mean(Tensor self, int[1]? dim=None, bool? unbiased=None, bool keepdim=False, *,
 *             float? correction=None) -> Tensor[]
 *   forms: function
 *   is:    std(self, dim, unbiased, keepdim, correction=correction), mean(self, dim, keepdim)
 */

#include "generated/ops/reductions/variance.inc"
