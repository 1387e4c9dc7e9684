// Orthogonal polynomials of degree `n` at `x`. As in PyTorch, they have no derivatives.
#include "math/scalar/polynomials.h"

/* op chebyshev_polynomial_t(Operand x, Operand n) -> Tensor
 *   The Chebyshev polynomial of the first kind.
 *   module:  special
 *   forms:   function out
 *   dtypes:  floating
 *   promote: floating
 *   vector:  no
 *   d:       none
 */
POINTWISE(chebyshev_polynomial_t, real x, real n) { return chebyshev_double(x, x, n); }

/* op chebyshev_polynomial_u(Operand x, Operand n) -> Tensor
 *   The Chebyshev polynomial of the second kind.
 *   module:  special
 *   forms:   function out
 *   dtypes:  floating
 *   promote: floating
 *   vector:  no
 *   d:       none
 */
POINTWISE(chebyshev_polynomial_u, real x, real n) { return chebyshev_double(x, 2.0 * x, n); }

/* op chebyshev_polynomial_v(Operand x, Operand n) -> Tensor
 *   The Chebyshev polynomial of the third kind.
 *   module:  special
 *   forms:   function out
 *   dtypes:  floating
 *   promote: floating
 *   vector:  no
 *   d:       none
 */
POINTWISE(chebyshev_polynomial_v, real x, real n) { return chebyshev_double(x, 2.0 * x - 1, n); }

/* op chebyshev_polynomial_w(Operand x, Operand n) -> Tensor
 *   The Chebyshev polynomial of the fourth kind.
 *   module:  special
 *   forms:   function out
 *   dtypes:  floating
 *   promote: floating
 *   vector:  no
 *   d:       none
 */
POINTWISE(chebyshev_polynomial_w, real x, real n) { return chebyshev_double(x, 2.0 * x + 1, n); }

/* op shifted_chebyshev_polynomial_t(Operand x, Operand n) -> Tensor
 *   chebyshev_polynomial_t(2 * x - 1, n).
 *   module:  special
 *   forms:   function out
 *   dtypes:  floating
 *   promote: floating
 *   vector:  no
 *   d:       none
 */
POINTWISE(shifted_chebyshev_polynomial_t, real x, real n) {
    return chebyshev_double(2.0 * x - 1, 2.0 * x - 1, n);
}

/* op shifted_chebyshev_polynomial_u(Operand x, Operand n) -> Tensor
 *   chebyshev_polynomial_u(2 * x - 1, n).
 *   module:  special
 *   forms:   function out
 *   dtypes:  floating
 *   promote: floating
 *   vector:  no
 *   d:       none
 */
POINTWISE(shifted_chebyshev_polynomial_u, real x, real n) {
    return chebyshev_double(2.0 * x - 1, 4.0 * x - 2, n);
}

/* op shifted_chebyshev_polynomial_v(Operand x, Operand n) -> Tensor
 *   chebyshev_polynomial_v(2 * x - 1, n).
 *   module:  special
 *   forms:   function out
 *   dtypes:  floating
 *   promote: floating
 *   vector:  no
 *   d:       none
 */
POINTWISE(shifted_chebyshev_polynomial_v, real x, real n) {
    return chebyshev_double(2.0 * x - 1, 4.0 * x - 3, n);
}

/* op shifted_chebyshev_polynomial_w(Operand x, Operand n) -> Tensor
 *   chebyshev_polynomial_w(2 * x - 1, n).
 *   module:  special
 *   forms:   function out
 *   dtypes:  floating
 *   promote: floating
 *   vector:  no
 *   d:       none
 */
POINTWISE(shifted_chebyshev_polynomial_w, real x, real n) {
    return chebyshev_double(2.0 * x - 1, 4.0 * x - 1, n);
}

/* op hermite_polynomial_h(Operand x, Operand n) -> Tensor
 *   The physicists' Hermite polynomial.
 *   module:  special
 *   forms:   function out
 *   dtypes:  floating
 *   promote: floating
 *   vector:  no
 *   d:       none
 */
POINTWISE(hermite_polynomial_h, real x, real n) { return hermite_double(x, 2, n); }

/* op hermite_polynomial_he(Operand x, Operand n) -> Tensor
 *   The probabilists' Hermite polynomial.
 *   module:  special
 *   forms:   function out
 *   dtypes:  floating
 *   promote: floating
 *   vector:  no
 *   d:       none
 */
POINTWISE(hermite_polynomial_he, real x, real n) { return hermite_double(x, 1, n); }

/* op laguerre_polynomial_l(Operand x, Operand n) -> Tensor
 *   The Laguerre polynomial.
 *   module:  special
 *   forms:   function out
 *   dtypes:  floating
 *   promote: floating
 *   vector:  no
 *   d:       none
 *   fault:   laguerre_polynomial_l: the degree n must be at most 16777216
 */
POINTWISE(laguerre_polynomial_l, real x, real n) {
    FAULT_IF(degree_of(n) > MOST_STEPS);
    return laguerre_double(x, n);
}

/* op legendre_polynomial_p(Operand x, Operand n) -> Tensor
 *   The Legendre polynomial.
 *   module:  special
 *   forms:   function out
 *   dtypes:  floating
 *   promote: floating
 *   vector:  no
 *   d:       none
 *   fault:   legendre_polynomial_p: the degree n must be at most 16777216
 */
POINTWISE(legendre_polynomial_p, real x, real n) {
    FAULT_IF(degree_of(n) > MOST_STEPS);
    return legendre_double(x, n);
}
