// The error and gamma functions.
#include "math/scalar/complex.h"

/* op erf(Tensor self) -> Tensor
 *   dtypes:  floating
 *   promote: floating
 *   d self:  M_2_SQRTPI * exp(-self * self) * grad
 */
POINTWISE(erf, real x) { return mt_erf(x); }

/* op erfc(Tensor self) -> Tensor
 *   1 - erf(self), accurate for large values.
 *   dtypes:  floating
 *   promote: floating
 *   d self:  -M_2_SQRTPI * exp(-self * self) * grad
 */
POINTWISE(erfc, real x) { return mt_erfc(x); }
