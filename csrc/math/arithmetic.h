// The four operations, and their fused combinations.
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
 *   input + alpha * other.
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
 *   input - alpha * other.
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
 *   The product of each pair of elements. For matrices, see `matmul`.
 *   alias:   multiply
 *   dtypes:  all
 *   vector:  complex
 *   slot:    multiply
 *   d self:  grad * conj(other)
 *   d other: grad * conj(self)
 */
POINTWISE(mul, real a, real b) { return a * b; }
POINTWISE(mul, bool a, bool b) { return a & b; }
POINTWISE(mul, cplx a, cplx b) {
    // The bits of c_mul. Written plainly, GCC fuses one product of each part where it vectorises.
    return CPLX(mt_fma(a.im * b.im, REAL(-1), a.re * b.re),
                mt_fma(a.im * b.re, REAL(1), a.re * b.im));
}

/* op div(Operand self, Operand other) -> Tensor
 *   The quotient of each pair of elements. Integers give floats.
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
 *   Each element with the opposite sign. For bool, see `logical_not`.
 *   alias:  negative
 *   dtypes: all
 *   slot:   negative
 *   check:  check_negation
 *   d self: -grad
 */
POINTWISE(neg, real a) { return -a; }
POINTWISE(neg, uint16_t bits) { return bits ^ 0x8000; }
POINTWISE(neg, cplx a) { return CPLX(-a.re, -a.im); }

/* op rsub(Tensor self, Operand other, *, Scalar alpha=1) -> Tensor
 *   other - alpha * self.
 *   forms: function
 *   is:    sub(other, self, alpha=alpha)
 */

/* op reciprocal(Tensor self) -> Tensor
 *   1 / x. Integers give floats.
 *   dtypes:   floating complex
 *   promote:  floating
 *   autocast: cuda=float32
 *   d self:   -grad * conj(result * result)
 */
POINTWISE(reciprocal, real x) { return 1 / x; }
POINTWISE(reciprocal, cplx z) { return c_inverse(z); }

/* op addcmul(Tensor self, Tensor tensor1, Tensor tensor2, *, Scalar value=1) -> Tensor
 *   self + value * tensor1 * tensor2.
 *   dtypes:    integer floating complex
 *   autocast:  cuda=promote
 *   check:     check_factor
 *   d self:    grad
 *   d tensor1: grad * conj(tensor2 * value)
 *   d tensor2: grad * conj(tensor1 * value)
 */
POINTWISE(addcmul, real a, real b, real c, real value) { return mt_fma(value * b, c, a); }
POINTWISE(addcmul, integer a, integer b, integer c, integer value) { return a + value * b * c; }
POINTWISE(addcmul, cplx a, cplx b, cplx c, cplx value) {
    return c_add(a, c_mul(c_mul(value, b), c));
}

/* op addcdiv(Tensor self, Tensor tensor1, Tensor tensor2, *, Scalar value=1) -> Tensor
 *   self + value * tensor1 / tensor2.
 *   dtypes:    floating complex
 *   autocast:  cuda=promote
 *   check:     check_addcdiv
 *   d self:    grad
 *   d tensor1: grad * conj(value / tensor2)
 *   d tensor2: -grad * conj(value * tensor1 / tensor2 / tensor2)
 */
POINTWISE(addcdiv, real a, real b, real c, real value) { return a + value * b / c; }
POINTWISE(addcdiv, cplx a, cplx b, cplx c, cplx value) {
    return c_add(a, c_div(c_mul(value, b), c));
}

/* op lerp(Tensor self, Tensor end, Operand weight) -> Tensor
 *   self + weight * (end - self).
 *   dtypes:   floating complex
 *   check:    check_lerp
 *   d self:   grad * conj(one_minus(weight))
 *   d end:    grad * conj(weight)
 *   d weight: grad * conj(end - self)
 */
// Starting from the nearer end makes a weight of 0 or 1 exact.
POINTWISE(lerp, real a, real b, real weight) {
    bool near = mt_abs(weight) < REAL(0.5);
    return mt_fma(near ? weight : weight - 1, b - a, near ? a : b);
}
POINTWISE(lerp, cplx a, cplx b, cplx weight) {
    bool near = weight.re * weight.re + weight.im * weight.im < REAL(0.25);
    cplx step = c_mul(CPLX(near ? weight.re : weight.re - 1, weight.im), c_sub(b, a));
    return c_add(near ? a : b, step);
}
