// The error function, the normal distribution, entropies and sinc.
#include "math/scalar/complex.h"
#include "math/scalar/normal_tail.h"

/* op erf(Tensor self) -> Tensor
 *   The error function, between -1 and 1.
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
 *   The inverse of `erf`: infinite at -1 and 1, and NaN beyond.
 *   forms:    function method inplace out
 *   dtypes:   floating
 *   promote:  floating
 *   autocast: cuda=float32
 *   d self:   exp(result * result) / M_2_SQRTPI * grad
 */
POINTWISE(erfinv, real y) { return mt_erfinv(y); }

/* op erfcx(Tensor self) -> Tensor
 *   exp(self ** 2) * erfc(self), without overflow on the way.
 *   module:  special
 *   forms:   function out
 *   dtypes:  floating
 *   promote: floating
 *   vector:  no
 *   d self:  (2 * self * result - M_2_SQRTPI) * grad
 */
POINTWISE(erfcx, real x) { return erfcx_double(x); }

/* op ndtr(Tensor self) -> Tensor
 *   The standard normal distribution function.
 *   module:  special
 *   forms:   function out
 *   dtypes:  floating
 *   promote: floating
 *   d self:  exp(-0.5 * self * self) * (M_2_SQRTPI * M_SQRT1_2 / 2) * grad
 */
POINTWISE(ndtr, real x) { return mt_erfc(-x * REAL(M_SQRT1_2)) / 2; }

/* op log_ndtr(Tensor self) -> Tensor
 *   log(ndtr(self)), accurate in both tails.
 *   module:     special
 *   forms:      function out
 *   dtypes:     floating
 *   promote:    floating
 *   vector:     no
 *   let above:  clamp_min(self, 0)
 *   let below:  clamp_max(self, 0)
 *   let rising: (M_2_SQRTPI * M_SQRT1_2) / erfcx(-M_SQRT1_2 * below)
 *   let level:  exp(-0.5 * above * above) / ndtr(above) * (M_2_SQRTPI * M_SQRT1_2 / 2)
 *   d self:     grad * where(self < 0, rising, level)
 */
POINTWISE(log_ndtr, real x) { return log_normal_cdf(x); }

/* op ndtri(Tensor self) -> Tensor
 *   The inverse of ndtr.
 *   module:  special
 *   forms:   function out
 *   dtypes:  floating
 *   promote: floating
 *   d self:  exp(0.5 * result * result) / (M_2_SQRTPI * M_SQRT1_2 / 2) * grad
 */
POINTWISE(ndtri, real x) {
    SHORTCUT((x > REAL(1e-37)) & (x < 1), modest_normal_quantile(x));
    return normal_quantile(x);
}

/* op entr(Tensor self) -> Tensor
 *   -self * log(self), with 0 at 0 and -inf below.
 *   module:  special
 *   forms:   function out
 *   dtypes:  floating
 *   promote: floating
 *   d self:  -grad * (1 + log(self))
 */
POINTWISE(entr, real x) {
    real product = -x * mt_log(x);
    return x < 0 ? -INFINITY : x == 0 ? 0 : product;
}

/* op xlog1py(Operand self, Operand other) -> Tensor
 *   self * log1p(other), and 0 where self is 0.
 *   module:  special
 *   forms:   function out
 *   dtypes:  floating
 *   promote: floating
 *   d self:  masked_fill(xlog1py(grad, other), (self == 0) & (other <= -1), 0)
 *   d other: grad * self / (other + 1)
 */
POINTWISE(xlog1py, real x, real y) {
    real product = x * mt_log1p(y);
    return x == 0 && !mt_isnan(y) ? 0 : product;
}

/* op sinc(Tensor self) -> Tensor
 *   sin(pi * self) / (pi * self), and 1 at 0.
 *   dtypes:    floating complex
 *   promote:   floating
 *   let slope: (cos(M_PI * self) - result) / masked_fill(self, self == 0, 1)
 *   d self:    grad * conj(where(self == 0, self * (-M_PI * M_PI / 3), slope))
 */
POINTWISE(sinc, real x) {
    real angle = REAL(M_PI) * x, ratio = mt_sin(angle) / angle;
    return x == 0 ? 1 : ratio;
}
POINTWISE(sinc, cplx z) {
    cplx angle = c_scale(z, REAL(M_PI));
    return c_is_zero(z) ? CPLX(1, 0) : c_div(c_swap(c_sinh(c_swap(angle))), angle);
}
