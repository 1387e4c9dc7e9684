// The error and gamma functions.
#include "math/scalar/gamma.h"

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

/* op erfinv(Tensor self) -> Tensor
 *   forms:    function method inplace out
 *   dtypes:   floating
 *   promote:  floating
 *   autocast: cuda=float32
 *   d self:   exp(result * result) / M_2_SQRTPI * grad
 */
POINTWISE(erfinv, real y) { return mt_erfinv(y); }

/* op lgamma(Tensor self) -> Tensor
 *   log(abs(gamma(self))).
 *   forms:   function method inplace out
 *   dtypes:  floating
 *   promote: floating
 *   d self:  grad * digamma(self)
 */
POINTWISE(lgamma, real x) { return mt_lgamma(x); }

/* op digamma(Tensor self) -> Tensor
 *   The derivative of lgamma.
 *   forms: function method inplace out
 *   is:    polygamma(0, self)
 */

/* op polygamma(int n, Tensor self) -> Tensor
 *   The nth derivative of digamma.
 *   dtypes:  floating
 *   promote: floating
 *   check:   check_order
 *   d self:  grad * polygamma(n + 1, self)
 */
POINTWISE(polygamma, real x, real n) { return polygamma_double(n, x); }
