// Operators on the digits of numbers: exponents, neighbours and common factors.
#include "math/scalar/complex.h"
#include "math/scalar/representation.h"

/* op ldexp(Tensor self, Tensor other) -> Tensor
 *   self * 2 ** other, without overflow on the way.
 *   forms:   function method inplace inplace_function out
 *   dtypes:  floating complex
 *   promote: floating
 *   d self:  ldexp(grad, conj(other))
 *   d other: grad * conj(result) * M_LN2
 */
POINTWISE(ldexp, real x, real n) {
    SHORTCUT((mt_abs(n) <= 126) & (n == mt_rint(n)),
             x * double_power_of_two(n + ROUNDER_DOUBLE, 0));
    return times_power_of_two(x, n);
}
POINTWISE(ldexp, cplx z, cplx n) {
    cplx turned = n.im == 0 ? z : c_mul(z, c_exp(CPLX(0, n.im * REAL(M_LN2))));
    return CPLX((real)times_power_of_two(turned.re, n.re),
                (real)times_power_of_two(turned.im, n.re));
}

/* op _binary_exponent(Tensor self) -> Tensor
 *   The exponent of frexp, which is exact in every floating dtype.
 *   forms:  none
 *   dtypes: floating
 *   d:      none
 */
POINTWISE(_binary_exponent, real x) {
    SHORTCUT((x == 0) | ((mt_abs(x) >= 0x1p-126f) & (mt_abs(x) < 0x1p127f)), modest_exponent(x));
    return x != 0 && mt_abs(x) < INFINITY ? mt_logb((double)x) + 1 : 0;
}

/* op _nextafter(Tensor self, Tensor other, float epsilon, float smallest, float largest) -> Tensor
 *   The numbers describe the dtype, which may be narrower than the arithmetic.
 *   forms:   none
 *   dtypes:  floating
 *   node:    NextafterBackward0
 *   d self:  where(self != other, grad, 0)
 *   d other: zeros_like(grad)
 */
POINTWISE(_nextafter, real x, real goal, real epsilon, real smallest, real largest) {
    SHORTCUT((mt_abs(x) > smallest / epsilon) & (mt_abs(x) < largest) & !mt_isnan(goal),
             sizeof x == 4 ? normal_float_neighbour(x, goal, epsilon)
                           : (real)normal_neighbour(x, goal, epsilon));
    return neighbour(x, goal, epsilon, smallest, largest);
}

/* op gcd(Tensor self, Tensor other) -> Tensor
 *   The greatest common divisor.
 *   forms:  function method inplace inplace_function out
 *   dtypes: integer
 *   vector: no
 *   d:      none
 */
POINTWISE(gcd, integer a, integer b) { return (integer)common_divisor(a, b); }

/* op lcm(Tensor self, Tensor other) -> Tensor
 *   The least common multiple.
 *   forms:  function method inplace inplace_function out
 *   dtypes: integer
 *   vector: no
 *   d:      none
 */
POINTWISE(lcm, integer a, integer b) {
    integer divisor = (integer)common_divisor(a, b), multiple = divisor ? a / divisor * b : 0;
    return multiple < 0 ? -multiple : multiple;
}
