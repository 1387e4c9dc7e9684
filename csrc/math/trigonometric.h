// Circular and hyperbolic functions, and their inverses.
#include "math/scalar/complex.h"

/* op sin(Tensor self) -> Tensor
 *   The sine of angles in radians.
 *   dtypes:  floating complex
 *   promote: floating
 *   d self:  grad * conj(cos(self))
 */
POINTWISE(sin, real x) {
    SHORTCUT(mt_abs(x) <= MODEST_ANGLE, modest_sin(x));
    return mt_sin(x);
}
POINTWISE(sin, cplx z) { return c_swap(c_sinh(c_swap(z))); }

/* op cos(Tensor self) -> Tensor
 *   The cosine of angles in radians.
 *   dtypes:  floating complex
 *   promote: floating
 *   d self:  -grad * conj(sin(self))
 */
POINTWISE(cos, real x) {
    SHORTCUT(mt_abs(x) <= MODEST_ANGLE, modest_cos(x));
    return mt_cos(x);
}
POINTWISE(cos, cplx z) { return c_cosh(CPLX(-z.im, z.re)); }

/* op tan(Tensor self) -> Tensor
 *   The tangent of angles in radians.
 *   dtypes:   floating complex
 *   promote:  floating
 *   autocast: cuda=float32
 *   d self:   grad * conj(1 + result * result)
 */
POINTWISE(tan, real x) {
    SHORTCUT(mt_abs(x) <= MODEST_ANGLE, modest_tan(x));
    return mt_tan(x);
}
POINTWISE(tan, cplx z) { return c_swap(c_tanh(c_swap(z))); }

/* op asin(Tensor self) -> Tensor
 *   The inverse sine, from -pi/2 to pi/2. Reals outside [-1, 1] give NaN.
 *   alias:    arcsin
 *   dtypes:   floating complex
 *   promote:  floating
 *   autocast: cuda=float32
 *   d self:   grad * conj(rsqrt(1 - self * self))
 */
POINTWISE(asin, real x) { return mt_asin(x); }
POINTWISE(asin, cplx z) { return c_asin(z); }

/* op acos(Tensor self) -> Tensor
 *   The inverse cosine, from 0 to pi. Reals outside [-1, 1] give NaN.
 *   alias:    arccos
 *   dtypes:   floating complex
 *   promote:  floating
 *   autocast: cuda=float32
 *   d self:   -grad * conj(rsqrt(1 - self * self))
 */
POINTWISE(acos, real x) { return mt_acos(x); }
POINTWISE(acos, cplx z) { return c_acos(z); }

/* op atan(Tensor self) -> Tensor
 *   The inverse tangent, from -pi/2 to pi/2. For the whole circle, see `atan2`.
 *   alias:   arctan
 *   dtypes:  floating complex
 *   promote: floating
 *   d self:  grad / conj(1 + self * self)
 */
POINTWISE(atan, real x) { return mt_atan(x); }
POINTWISE(atan, cplx z) { return c_swap(c_atanh(c_swap(z))); }

/* op atan2(Tensor self, Tensor other) -> Tensor
 *   The angle of the point (other, self).
 *   alias:       arctan2
 *   dtypes:      floating
 *   promote:     floating
 *   autocast:    cuda=promote
 *   let squares: self * self + other * other
 *   let scale:   masked_fill(reciprocal(squares), squares == 0, 0)
 *   d self:      grad * other * scale
 *   d other:     -grad * self * scale
 */
POINTWISE(atan2, real y, real x) { return mt_atan2(y, x); }

/* op sinh(Tensor self) -> Tensor
 *   The hyperbolic sine, (exp(x) - exp(-x)) / 2.
 *   dtypes:   floating complex
 *   promote:  floating
 *   autocast: cuda=float32
 *   d self:   grad * conj(cosh(self))
 */
POINTWISE(sinh, real x) { return mt_sinh(x); }
POINTWISE(sinh, cplx z) { return c_sinh(z); }

/* op cosh(Tensor self) -> Tensor
 *   The hyperbolic cosine, (exp(x) + exp(-x)) / 2.
 *   dtypes:   floating complex
 *   promote:  floating
 *   autocast: cuda=float32
 *   d self:   grad * conj(sinh(self))
 */
POINTWISE(cosh, real x) { return mt_cosh(x); }
POINTWISE(cosh, cplx z) { return c_cosh(z); }

/* op tanh(Tensor self) -> Tensor
 *   The hyperbolic tangent, between -1 and 1 for reals.
 *   dtypes:  floating complex
 *   promote: floating
 *   d self:  _tanh_backward(grad, conj(result))
 */
POINTWISE(tanh, real x) { return mt_tanh(x); }
POINTWISE(tanh, cplx z) { return c_tanh(z); }

/* op _tanh_backward(Tensor grad_output, Tensor output) -> Tensor
 *   forms:         none
 *   dtypes:        floating complex
 *   d grad_output: _tanh_backward(grad, conj(output))
 *   d output:      -2 * grad * conj(grad_output * output)
 */
POINTWISE(_tanh_backward, real grad, real y) { return grad * mt_fma(-y, y, REAL(1)); }
POINTWISE(_tanh_backward, cplx grad, cplx y) { return c_mul(grad, c_sub(CPLX(1, 0), c_mul(y, y))); }

/* op asinh(Tensor self) -> Tensor
 *   The inverse of `sinh`, defined for every real.
 *   alias:   arcsinh
 *   dtypes:  floating complex
 *   promote: floating
 *   d self:  grad * conj(rsqrt(self * self + 1))
 */
POINTWISE(asinh, real x) { return mt_asinh(x); }
POINTWISE(asinh, cplx z) { return c_swap(c_asin(c_swap(z))); }

/* op acosh(Tensor self) -> Tensor
 *   The inverse of `cosh`. Reals below 1 give NaN.
 *   alias:   arccosh
 *   dtypes:  floating complex
 *   promote: floating
 *   d self:  grad * (conj(rsqrt(self + 1) * rsqrt(self - 1)) if is_complex(self.dtype)
 *            else rsqrt(self * self - 1))
 */
POINTWISE(acosh, real x) { return mt_acosh(x); }
POINTWISE(acosh, cplx z) { return c_acosh(z); }

/* op atanh(Tensor self) -> Tensor
 *   The inverse of `tanh`: infinite at -1 and 1, and NaN for reals beyond.
 *   alias:   arctanh
 *   dtypes:  floating complex
 *   promote: floating
 *   d self:  grad / conj(1 - self * self)
 */
POINTWISE(atanh, real x) { return mt_atanh(x); }
POINTWISE(atanh, cplx z) { return c_atanh(z); }

/* op deg2rad(Tensor self) -> Tensor
 *   Degrees as radians: times pi / 180.
 *   forms: function method inplace inplace_function out
 *   is:    real_only("deg2rad", self) * (M_PI / 180)
 */

/* op rad2deg(Tensor self) -> Tensor
 *   Radians as degrees: times 180 / pi.
 *   forms: function method inplace inplace_function out
 *   is:    real_only("rad2deg", self) * (180 / M_PI)
 */
