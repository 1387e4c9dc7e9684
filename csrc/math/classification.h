// Finding and replacing NaN and infinities.
#include "math/scalar/complex.h"

/* op isnan(Tensor self) -> Tensor
 *   True where an element, or either part of a complex one, is NaN.
 *   forms: function method
 *   is:    self != self
 */

/* op isinf(Tensor self) -> Tensor
 *   True where an element, or either part of a complex one, is infinite.
 *   forms:  function method
 *   dtypes: any
 *   result: bool
 *   d:      none
 */
POINTWISE(isinf, real x) { return mt_isinf(x); }
POINTWISE(isinf, integer x) { return false; }
POINTWISE(isinf, cplx z) { return mt_isinf(z.re) || mt_isinf(z.im); }

/* op isfinite(Tensor self) -> Tensor
 *   True where an element is neither infinite nor NaN.
 *   forms:  function method
 *   dtypes: any
 *   result: bool
 *   d:      none
 */
POINTWISE(isfinite, real x) { return mt_abs(x) < INFINITY; }
POINTWISE(isfinite, integer x) { return true; }
POINTWISE(isfinite, cplx z) { return mt_abs(z.re) < INFINITY && mt_abs(z.im) < INFINITY; }

/* op isposinf(Tensor self) -> Tensor
 *   True where an element is +inf.
 *   forms: function method out
 *   is:    self == INFINITY if dtype_size(self.dtype) > 1 and is_floating(self.dtype)
 *          else isinf(self) & (self > 0)
 */

/* op isneginf(Tensor self) -> Tensor
 *   True where an element is -inf.
 *   forms: function method out
 *   is:    self == -INFINITY if dtype_size(self.dtype) > 1 and is_floating(self.dtype)
 *          else isinf(self) & (self < 0)
 */

/* op isreal(Tensor self) -> Tensor
 *   Whether the imaginary part is zero.
 *   is: self.imag == 0 if is_complex(self.dtype) else ones_like(self, dtype=DTYPE_BOOL)
 */

/* op _isclose(Tensor self, Tensor other, float rtol, float atol, float equal_nan) -> Tensor
 *   forms:   none
 *   dtypes:  floating complex
 *   promote: floating
 *   result:  bool
 *   d:       none
 */
POINTWISE(_isclose, real a, real b, real rtol, real atol, real equal_nan) {
    real gap = mt_abs(a - b);
    return (a == b) | ((gap < INFINITY) & (gap <= atol + rtol * mt_abs(b))) |
           ((equal_nan != 0) & mt_isnan(a) & mt_isnan(b));
}
POINTWISE(_isclose, cplx a, cplx b, real rtol, real atol, real equal_nan) {
    real gap = mt_hypot(a.re - b.re, a.im - b.im);
    bool both_nan = (mt_isnan(a.re) || mt_isnan(a.im)) && (mt_isnan(b.re) || mt_isnan(b.im));
    return (a.re == b.re && a.im == b.im) || (gap < INFINITY && gap <= atol + rtol * c_abs(b)) ||
           (equal_nan != 0 && both_nan);
}

/* op _nan_to_num(Tensor self, float nan, float posinf, float neginf) -> Tensor
 *   forms:  none
 *   dtypes: all
 *   node:   NanToNumBackward0
 *   d self: grad * isfinite(self)
 */
POINTWISE(_nan_to_num, real x, real nan, real high, real low) {
    return mt_isnan(x) ? nan : x == INFINITY ? high : x == -INFINITY ? low : x;
}
POINTWISE(_nan_to_num, integer x, integer nan, integer high, integer low) { return x; }
POINTWISE(_nan_to_num, cplx z, real nan, real high, real low) {
    return CPLX(mt_isnan(z.re)   ? nan
                : mt_isinf(z.re) ? (z.re > 0 ? high : low)
                                 : z.re,
                mt_isnan(z.im)   ? nan
                : mt_isinf(z.im) ? (z.im > 0 ? high : low)
                                 : z.im);
}
