// The larger or smaller of two values, and clamping.
#include "math/scalar/complex.h"

/* op maximum(Tensor self, Tensor other) -> Tensor
 *   The larger value, or NaN if either is NaN.
 *   forms:   function method out
 *   dtypes:  bool integer floating
 *   d self:  masked_fill(where(self == other, grad / 2, grad), self < other, 0)
 *   d other: masked_fill(where(self == other, grad / 2, grad), self > other, 0)
 */
POINTWISE(maximum, real a, real b) { return mt_max(a, b); }

/* op minimum(Tensor self, Tensor other) -> Tensor
 *   The smaller value, or NaN if either is NaN.
 *   forms:   function method out
 *   dtypes:  bool integer floating
 *   d self:  masked_fill(where(self == other, grad / 2, grad), self > other, 0)
 *   d other: masked_fill(where(self == other, grad / 2, grad), self < other, 0)
 */
POINTWISE(minimum, real a, real b) { return mt_min(a, b); }

/* op fmax(Tensor self, Tensor other) -> Tensor
 *   The larger value, passing over NaN.
 *   forms: function method out
 *   is:    where((self >= other) | isnan(other), self, other)
 */

/* op fmin(Tensor self, Tensor other) -> Tensor
 *   The smaller value, passing over NaN.
 *   forms: function method out
 *   is:    where((self <= other) | isnan(other), self, other)
 */

/* op clamp_min(Tensor self, Operand min) -> Tensor
 *   Raises each element that is below `min` to it. NaN stays.
 *   forms:  function method inplace inplace_function out
 *   dtypes: bool integer floating
 *   check:  check_bounds
 *   d self: where(self >= min, grad, 0)
 *   d min:  where(self < min, grad, 0)
 */
POINTWISE(clamp_min, real x, real low) { return mt_max(low, x); }

/* op clamp_max(Tensor self, Operand max) -> Tensor
 *   Lowers each element that is above `max` to it. NaN stays.
 *   forms:  function method inplace inplace_function out
 *   dtypes: bool integer floating
 *   check:  check_bounds
 *   d self: where(self <= max, grad, 0)
 *   d max:  where(self > max, grad, 0)
 */
POINTWISE(clamp_max, real x, real high) { return mt_min(high, x); }

/* op _clamp(Tensor self, Operand min, Operand max) -> Tensor
 *   forms:  none
 *   dtypes: integer floating
 *   check:  check_both_bounds
 *   node:   ClampBackward1
 *   d self: where((self >= min) & (self <= max), grad, 0)
 *   d min:  where((self < min) & (min < max), grad, 0)
 *   d max:  where((self > max) | (max < min), grad, 0)
 */
POINTWISE(_clamp, real x, real low, real high) {
    real raised = low > x ? low : x, lowered = high < raised ? high : raised; // a NaN x stays
    return (mt_isnan(low) | mt_isnan(high)) ? low + high : lowered;
}
