// The gamma function and its relatives.
#include "math/scalar/gamma.h"

/* op lgamma(Tensor self) -> Tensor
 *   log(abs(gamma(self))).
 *   forms:   function method inplace out
 *   dtypes:  floating
 *   promote: floating
 *   d self:  grad * digamma(self)
 */
POINTWISE(lgamma, real x) {
    SHORTCUT(sizeof x == sizeof(float) && (x > 0) & (x < 1e30f), rough_lgamma(x));
    return mt_lgamma(x);
}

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
// For n = 1 PyTorch stays finite at the negative poles, where sin(pi x) rounds to a tiny number.
POINTWISE(polygamma, real x, real n) {
    SHORTCUT((n <= 1) & (x > 0) & (x < INFINITY), low_polygamma(n, x));
    if (n == 1 && x < 0 && x == mt_floor(x))
        return mt_pow(M_PI / mt_sin((double)(REAL(M_PI) * x)), 2.0);
    return polygamma_double(n, x);
}

/* op zeta(Operand self, Operand other) -> Tensor
 *   The Hurwitz zeta function: the sum over k >= 0 of (k + other) ** -self.
 *   module:  special
 *   forms:   function out
 *   dtypes:  floating
 *   promote: floating
 *   vector:  no
 *   d self:  missing_derivative("zeta")
 *   d other: -grad * self * zeta(self + 1, other)
 */
POINTWISE(zeta, real s, real x) { return s == 1 ? INFINITY : s < 1 ? NAN : hurwitz_double(s, x); }

/* op igamma(Tensor self, Tensor other) -> Tensor
 *   The regularised lower incomplete gamma function of shape self, at other.
 *   dtypes:  floating
 *   vector:  no
 *   d self:  missing_derivative("igamma: input")
 *   d other: grad * exp((self - 1) * log(other) - other - lgamma(self))
 */
POINTWISE(igamma, real a, real x) { return incomplete_gamma(a, x, false, sizeof x == 4); }

/* op igammac(Tensor self, Tensor other) -> Tensor
 *   The regularised upper incomplete gamma function of shape self, at other.
 *   dtypes:  floating
 *   vector:  no
 *   d self:  missing_derivative("igammac: input")
 *   d other: -grad * exp((self - 1) * log(other) - other - lgamma(self))
 */
POINTWISE(igammac, real a, real x) { return incomplete_gamma(a, x, true, sizeof x == 4); }
