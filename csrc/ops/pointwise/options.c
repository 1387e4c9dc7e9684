// Pointwise operators whose options choose among the loops of csrc/math.
#include "generated/ops/pointwise/options.h"

#include <float.h>

/* op clamp(Tensor self, Operand? min=None, Operand? max=None) -> Tensor
 *   Limits the values to [min, max]. Where min > max, the result is max.
 *   forms: function method inplace inplace_function out
 *   alias: clip
 */
static Tensor *clamp(Tensor *self, Tensor *min, Tensor *max, Into into) {
    if (!min && !max)
        return fail(PyExc_RuntimeError, "clamp: At least one of 'min' or 'max' must not be None");
    if (min && max)
        return mt__clamp_into(self, min, max, into);
    return min ? mt_clamp_min_into(self, min, into) : mt_clamp_max_into(self, max, into);
}

/* op div.rounded(Operand self, Operand other, *, str? rounding_mode) -> Tensor
 *   The quotient, which "trunc" rounds towards zero and "floor" downwards.
 *   forms: function method inplace out
 *   alias: divide
 */
static Tensor *divide_rounded(Tensor *self, Tensor *other, const char *rounding_mode, Into into) {
    if (!rounding_mode)
        return mt_div_into(self, other, into);
    if (strcmp(rounding_mode, "trunc") == 0)
        return mt__trunc_divide_into(self, other, into);
    if (strcmp(rounding_mode, "floor") == 0)
        return mt_floor_divide_into(self, other, into);
    return fail(PyExc_RuntimeError,
                "div expected rounding_mode to be one of None, 'trunc', or 'floor' but found '%s'",
                rounding_mode);
}

/* op positive(Tensor self) -> Tensor
 *   The tensor itself.
 *   slot: positive
 */
static Tensor *positive(Tensor *self) {
    if (self->dtype == DTYPE_BOOL)
        return fail(PyExc_RuntimeError, "The `+` operator, on a bool tensor is not supported.");
    return RETAIN(self);
}

/* op isclose(Tensor self, Tensor other, float rtol=1e-05, float atol=1e-08, bool equal_nan=False)
 *       -> Tensor
 *   Whether abs(self - other) <= atol + rtol * abs(other).
 */
static Tensor *is_close(Tensor *self, Tensor *other, double rtol, double atol, bool equal_nan) {
    if (self->dtype != other->dtype)
        return fail(PyExc_RuntimeError, "isclose: %s did not match %s",
                    dtype_info[self->dtype].legacy_name, dtype_info[other->dtype].legacy_name);
    if (!(rtol >= 0 && atol >= 0))
        return fail(PyExc_RuntimeError,
                    "isclose: %s must be greater than or equal to zero, but got %g",
                    rtol >= 0 ? "atol" : "rtol", rtol >= 0 ? atol : rtol);
    if (!is_inexact(self->dtype) && rtol == 0 && atol == 0)
        return mt_eq(self, other); // large integers would lose digits as floats
    return mt__isclose(self, other, rtol, atol, equal_nan);
}

static double largest_finite(DType dtype) {
    switch (real_dtype(dtype)) {
    case DTYPE_FLOAT16: return 0x1.FFCp15;
    case DTYPE_BFLOAT16: return 0x1.FEp127;
    case DTYPE_FLOAT32: return FLT_MAX;
    default: return DBL_MAX;
    }
}

/* op nan_to_num(Tensor self, float? nan=None, float? posinf=None, float? neginf=None) -> Tensor
 *   Replaces NaN, by default with 0, and infinities, by default with the largest finite values.
 *   forms: function method inplace inplace_function out
 */
static Tensor *nan_to_num(Tensor *self, OptionalFloat nan, OptionalFloat posinf,
                          OptionalFloat neginf, Into into) {
    if (!is_inexact(self->dtype))
        return mt__nan_to_num_into(self, 0, 0, 0, into);
    double largest = largest_finite(self->dtype);
    return mt__nan_to_num_into(self, float_or(nan, 0), float_or(posinf, largest),
                               float_or(neginf, -largest), into);
}

#include "generated/ops/pointwise/options.inc"
