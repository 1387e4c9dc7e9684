// The four operations, and sign changes.
#include "math/scalar/complex.h"

/* op add(Operand self, Operand other) -> Tensor
 *   dtypes:  all
 *   slot:    add
 *   d self:  grad
 *   d other: grad
 */
POINTWISE(add, real a, real b) { return a + b; }
POINTWISE(add, cplx a, cplx b) { return c_add(a, b); }

/* op add.scaled(Operand self, Operand other, *, Scalar alpha) -> Tensor
 *   self + alpha * other.
 *   dtypes:  all
 *   check:   check_alpha
 *   d self:  grad
 *   d other: grad * conj(alpha)
 */
POINTWISE(add_scaled, real a, real b, real alpha) { return mt_fma(alpha, b, a); }
POINTWISE(add_scaled, integer a, integer b, integer alpha) { return a + alpha * b; }
POINTWISE(add_scaled, cplx a, cplx b, cplx alpha) { return c_add(a, c_mul(alpha, b)); }

/* op sub(Operand self, Operand other) -> Tensor
 *   alias:   subtract
 *   dtypes:  all
 *   slot:    subtract
 *   check:   check_subtraction
 *   d self:  grad
 *   d other: -grad
 */
POINTWISE(sub, real a, real b) { return a - b; }
POINTWISE(sub, cplx a, cplx b) { return c_sub(a, b); }

/* op sub.scaled(Operand self, Operand other, *, Scalar alpha) -> Tensor
 *   self - alpha * other.
 *   alias:   subtract
 *   dtypes:  all
 *   check:   check_subtraction
 *   d self:  grad
 *   d other: grad * conj(-alpha)
 */
POINTWISE(sub_scaled, real a, real b, real alpha) { return mt_fma(-alpha, b, a); }
POINTWISE(sub_scaled, integer a, integer b, integer alpha) { return a - alpha * b; }
POINTWISE(sub_scaled, cplx a, cplx b, cplx alpha) { return c_sub(a, c_mul(alpha, b)); }

/* op mul(Operand self, Operand other) -> Tensor
 *   alias:   multiply
 *   dtypes:  all
 *   slot:    multiply
 *   d self:  grad * conj(other)
 *   d other: grad * conj(self)
 */
POINTWISE(mul, real a, real b) { return a * b; }
POINTWISE(mul, bool a, bool b) { return a & b; }
POINTWISE(mul, cplx a, cplx b) { return c_mul(a, b); }

/* op div(Operand self, Operand other) -> Tensor
 *   alias:   divide true_divide
 *   dtypes:  floating complex
 *   promote: floating
 *   slot:    true_divide
 *   d self:  grad / conj(other)
 *   d other: -grad * conj(self / other / other)
 */
POINTWISE(div, real a, real b) { return a / b; }
POINTWISE(div, cplx a, cplx b) { return c_div(a, b); }

/* op neg(Tensor self) -> Tensor
 *   alias:  negative
 *   dtypes: integer floating complex
 *   slot:   negative
 *   d self: -grad
 */
POINTWISE(neg, real a) { return -a; }
POINTWISE(neg, cplx a) { return CPLX(-a.re, -a.im); }

/* op conj_physical(Tensor self) -> Tensor
 *   The complex conjugate, computed at once.
 *   dtypes: all
 *   d self: conj_physical(grad)
 */
POINTWISE(conj_physical, real a) { return a; }
POINTWISE(conj_physical, cplx a) { return CPLX(a.re, -a.im); }
