// Magnitudes, signs and phases.
#include "math/scalar/complex.h"

/* op abs(Tensor self) -> Tensor
 *   The magnitude, which is real for complex elements.
 *   alias:  absolute
 *   dtypes: integer floating complex
 *   result: real
 *   slot:   absolute
 *   d self: grad * sgn(self)
 */
POINTWISE(abs, real x) { return mt_abs(x); }
POINTWISE(abs, uint16_t bits) { return bits & 0x7FFF; }
POINTWISE(abs, integer x) { return x < 0 ? -x : x; }
POINTWISE(abs, cplx z) { return c_abs(z); }

/* op sgn(Tensor self) -> Tensor
 *   self / abs(self), and 0 at 0.
 *   forms:  function method inplace out
 *   dtypes: all
 *   d self: sgn_gradient(grad, self, result) if is_complex(self.dtype) else zeros_like(grad)
 */
POINTWISE(sgn, real x) { return x > 0 ? 1 : x < 0 ? -1 : 0; }
POINTWISE(sgn, bool x) { return x; }
POINTWISE(sgn, cplx z) {
    real size = c_abs(z);
    return size == 0 ? CPLX(0, 0) : CPLX(z.re / size, z.im / size);
}

/* op sign(Tensor self) -> Tensor
 *   -1, 0 or 1 for each real element. For complex ones, see `sgn`.
 *   forms:  function method inplace out
 *   dtypes: bool integer floating
 *   d self: zeros_like(grad)
 */
POINTWISE(sign, real x) { return x > 0 ? 1 : x < 0 ? -1 : 0; }
POINTWISE(sign, bool x) { return x; }

/* op signbit(Tensor self) -> Tensor
 *   Whether the sign bit is set, as it is in -0.0.
 *   forms:  function method out
 *   dtypes: bool integer floating
 *   result: bool
 *   d:      none
 */
POINTWISE(signbit, real x) { return mt_copysign(REAL(1), x) < 0; }
POINTWISE(signbit, integer x) { return x < 0; }
POINTWISE(signbit, bool x) { return false; }

/* op copysign(Tensor self, Operand other) -> Tensor
 *   The magnitude of `self` with the sign of `other`.
 *   dtypes:  floating
 *   promote: floating
 *   d self:  grad * sign(self) * sign(result)
 *   d other: zeros_like(grad)
 */
POINTWISE(copysign, real a, real b) { return mt_copysign(a, b); }

/* op heaviside(Tensor self, Tensor values) -> Tensor
 *   0 below zero, 1 above it, and `values` at it.
 *   dtypes:         bool integer floating
 *   check:          check_same_dtypes
 *   d self, values: no_derivative("heaviside")
 */
POINTWISE(heaviside, real x, real value) { return x == 0 ? value : x > 0 ? 1 : 0; }

/* op angle(Tensor self) -> Tensor
 *   The phase, in radians.
 *   forms:   function method out
 *   dtypes:  floating complex
 *   promote: floating
 *   result:  real
 *   d self:  where(self == 0, 0, grad * 1j / conj(self)) if is_complex(self.dtype)
 *            else zeros_like(grad)
 */
POINTWISE(angle, real x) { return mt_isnan(x) ? x : x < 0 ? REAL(M_PI) : 0; }
POINTWISE(angle, cplx z) { return c_angle(z); }

/* op complex(Tensor real, Tensor imag) -> Tensor
 *   Complex numbers from their parts, which have one floating dtype.
 *   forms:  function out
 *   dtypes: floating
 *   result: complex
 *   check:  check_complex_parts
 *   d real: grad.real
 *   d imag: grad.imag
 */
POINTWISE(complex, real re, real im) { return CPLX(re, im); }

/* op polar(Tensor abs, Tensor angle) -> Tensor
 *   Complex numbers from magnitudes and phases.
 *   forms:    function out
 *   dtypes:   floating
 *   result:   complex
 *   autocast: cpu=float32
 *   check:    check_complex_parts
 *   d abs:    (conj(grad) * polar(ones_like(angle), angle)).real
 *   d angle:  -(conj(grad) * result).imag
 */
POINTWISE(polar, real size, real phase) { return CPLX(size * mt_cos(phase), size * mt_sin(phase)); }

/* op conj_physical(Tensor self) -> Tensor
 *   The complex conjugate, computed at once.
 *   dtypes: all
 *   vector: complex
 *   d self: conj_physical(grad)
 */
POINTWISE(conj_physical, real a) { return a; }
POINTWISE(conj_physical, cplx a) { return CPLX(a.re, -a.im); }
