// Powers, exponentials and logarithms.
#include "math/scalar/complex.h"

/* op exp(Tensor self) -> Tensor
 *   e to the power of each element. Near 0, `expm1` keeps more digits.
 *   dtypes:   floating complex
 *   promote:  floating
 *   autocast: cuda=float32
 *   d self:   grad * conj(result)
 */
POINTWISE(exp, real x) { return mt_exp(x); }
POINTWISE(exp, cplx z) { return c_exp(z); }

/* op exp2(Tensor self) -> Tensor
 *   2 to the power of each element.
 *   dtypes:  floating complex
 *   promote: floating
 *   d self:  grad * conj(result) * M_LN2
 */
POINTWISE(exp2, real x) { return mt_exp2(x); }
POINTWISE(exp2, cplx z) { return c_exp(c_scale(z, REAL(M_LN2))); }

/* op expm1(Tensor self) -> Tensor
 *   exp(self) - 1, accurate near 0.
 *   dtypes:   floating complex
 *   promote:  floating
 *   autocast: cuda=float32
 *   d self:   grad * (conj(result) + 1)
 */
POINTWISE(expm1, real x) { return mt_expm1(x); }
POINTWISE(expm1, cplx z) { return c_expm1(z); }

/* op log(Tensor self) -> Tensor
 *   The natural logarithm: -inf at 0, and NaN for negative reals.
 *   dtypes:   floating complex
 *   promote:  floating
 *   autocast: cuda=float32
 *   d self:   grad / conj(self)
 */
POINTWISE(log, real x) { return mt_log(x); }
POINTWISE(log, cplx z) { return c_log(z); }

/* op log2(Tensor self) -> Tensor
 *   The logarithm to base 2: -inf at 0, and NaN for negative reals.
 *   dtypes:   floating complex
 *   promote:  floating
 *   autocast: cuda=float32
 *   d self:   grad / (conj(self) * M_LN2)
 */
POINTWISE(log2, real x) { return mt_log2(x); }
POINTWISE(log2, cplx z) { return c_scale(c_log(z), REAL(M_LOG2E)); }

/* op log10(Tensor self) -> Tensor
 *   The logarithm to base 10: -inf at 0, and NaN for negative reals.
 *   dtypes:   floating complex
 *   promote:  floating
 *   autocast: cuda=float32
 *   d self:   grad / (conj(self) * M_LN10)
 */
POINTWISE(log10, real x) { return mt_log10(x); }
POINTWISE(log10, cplx z) { return c_scale(c_log(z), REAL(M_LOG10E)); }

/* op log1p(Tensor self) -> Tensor
 *   log(1 + self), accurate near 0.
 *   dtypes:   floating complex
 *   promote:  floating
 *   autocast: cuda=float32
 *   d self:   grad / (conj(self) + 1)
 */
POINTWISE(log1p, real x) { return mt_log1p(x); }
POINTWISE(log1p, cplx z) { return c_log1p(z); }

/* op sqrt(Tensor self) -> Tensor
 *   The square root, which is NaN for negative reals.
 *   dtypes:  floating complex
 *   promote: floating
 *   d self:  grad / (2 * conj(result))
 */
POINTWISE(sqrt, real x) { return mt_sqrt(x); }
POINTWISE(sqrt, cplx z) { return c_sqrt(z); }

/* op rsqrt(Tensor self) -> Tensor
 *   1 / sqrt(self).
 *   dtypes:   floating complex
 *   promote:  floating
 *   autocast: cuda=float32
 *   d self:   -0.5 * grad * conj(_cube(result))
 */
POINTWISE(rsqrt, real x) { return 1 / mt_sqrt(x); }
POINTWISE(rsqrt, cplx z) { return c_inverse(c_sqrt(z)); }

/* op _cube(Tensor self) -> Tensor
 *   forms:  none
 *   dtypes: floating complex
 *   d self: 3 * grad * conj(self * self)
 */
POINTWISE(_cube, real x) { return x * x * x; }
POINTWISE(_cube, cplx z) { return c_mul(c_mul(z, z), z); }

/* op _pow(Operand self, Operand exponent) -> Tensor
 *   The general case of `pow`, which has the derivatives.
 *   forms:  none
 *   dtypes: all
 *   d:      none
 */
POINTWISE(_pow, real base, real power) { return mt_pow(base, power); }
POINTWISE(_pow, bool base, bool power) { return base || !power; }
POINTWISE(_pow, integer base, integer power) {
    if (power < 0)
        return base == 1 ? 1 : base == -1 ? 1 - 2 * (power & 1) : 0;
    integer product = 1;
    for (; power; power >>= 1, base *= base)
        product *= power & 1 ? base : 1;
    return product;
}
POINTWISE(_pow, cplx base, cplx power) {
    return c_is_zero(power) ? CPLX(1, 0) : c_exp(c_mul(power, c_log(base)));
}

/* op hypot(Tensor self, Tensor other) -> Tensor
 *   sqrt(self ** 2 + other ** 2), without overflow on the way.
 *   dtypes:  floating
 *   d self:  grad * (self / result)
 *   d other: grad * (other / result)
 */
POINTWISE(hypot, real a, real b) { return mt_hypot(a, b); }

/* op logaddexp(Tensor self, Tensor other) -> Tensor
 *   The logarithm of the sum of the exponentials.
 *   forms:   function method out
 *   dtypes:  floating complex
 *   d self:  grad * conj(sigmoid(self - other))
 *   d other: grad * conj(sigmoid(other - self))
 */
POINTWISE(logaddexp, real a, real b) {
    real gap = a == b ? 0 : mt_abs(a - b); // equal infinities must not subtract to NaN
    return (a > b ? a : b) + mt_log1p(mt_exp(-gap));
}
POINTWISE(logaddexp, cplx a, cplx b) {
    cplx high = a.re < b.re ? b : a, low = a.re < b.re ? a : b;
    cplx gap = CPLX(a.re == b.re ? 0 : low.re - high.re, low.im - high.im);
    return c_add(high, c_log1p(c_exp(gap)));
}

/* op logaddexp2(Tensor self, Tensor other) -> Tensor
 *   log2(2 ** self + 2 ** other).
 *   forms:   function method out
 *   dtypes:  floating
 *   d self:  grad / (1 + exp2(other - self))
 *   d other: grad / (1 + exp2(self - other))
 */
POINTWISE(logaddexp2, real a, real b) {
    real gap = a == b ? 0 : mt_abs(a - b);
    return (a > b ? a : b) + mt_log1p(mt_exp2(-gap)) * REAL(M_LOG2E);
}

/* op xlogy(Operand self, Operand other) -> Tensor
 *   self * log(other), and 0 where self is 0.
 *   forms:   function method inplace inplace_function out
 *   dtypes:  floating
 *   promote: floating
 *   d self:  masked_fill(xlogy(grad, other), (self == 0) & (other <= 0), 0)
 *   d other: grad * self / other
 */
POINTWISE(xlogy, real x, real y) {
    real product = x * mt_log(y);
    return x == 0 && !mt_isnan(y) ? 0 : product;
}

/* op logit(Tensor self, float? eps=None) -> Tensor
 *   The inverse of sigmoid. With `eps`, self is first clamped to [eps, 1 - eps].
 *   forms: function method inplace inplace_function out
 *   is:    _logit(self, eps, 1 - eps) if eps is not None and eps >= 0
 *          else _logit(self, -INFINITY, INFINITY)
 */

/* op _logit(Tensor self, float low, float high) -> Tensor
 *   forms:     none
 *   dtypes:    floating
 *   promote:   floating
 *   node:      LogitBackward0
 *   let slope: grad / (self * (1 - self))
 *   d self:    where((self >= low) & (self <= high), slope, 0) if low >= 0
 *              else where((self >= 0) & (self <= 1), slope, NAN)
 */
POINTWISE(_logit, real x, real low, real high) {
    real p = x < low ? low : x > high ? high : x;
    return mt_log(p / (1 - p));
}
