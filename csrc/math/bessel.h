// The Bessel functions and their relatives. As in PyTorch, only the i* have derivatives.
#include "math/scalar/bessel.h"

/* op i0(Tensor self) -> Tensor
 *   The modified Bessel function of the first kind and order 0.
 *   dtypes:  floating
 *   promote: floating
 *   d self:  grad * i1(self)
 */
POINTWISE(i0, real x) { return bessel_i(0, x, false); }

/* op i0e(Tensor self) -> Tensor
 *   i0(self) * exp(-abs(self)).
 *   module:  special
 *   forms:   function out
 *   dtypes:  floating
 *   promote: floating
 *   d self:  grad * (i1e(self) - sign(self) * result)
 */
POINTWISE(i0e, real x) { return bessel_i(0, x, true); }

/* op i1(Tensor self) -> Tensor
 *   The modified Bessel function of the first kind and order 1.
 *   module:   special
 *   forms:    function out
 *   dtypes:   floating
 *   promote:  floating
 *   let safe: masked_fill(self, self == 0, 1)
 *   d self:   grad * (i0(self) - where(self == 0, 0.5, result / safe))
 */
POINTWISE(i1, real x) { return bessel_i(1, x, false); }

/* op i1e(Tensor self) -> Tensor
 *   i1(self) * exp(-abs(self)).
 *   module:   special
 *   forms:    function out
 *   dtypes:   floating
 *   promote:  floating
 *   let safe: masked_fill(self, self == 0, 1)
 *   d self:   grad * (i0e(self) - where(self == 0, 0.5, result * (sign(self) + 1 / safe)))
 */
POINTWISE(i1e, real x) { return bessel_i(1, x, true); }

/* op modified_bessel_i0(Tensor self) -> Tensor
 *   i0, without a derivative.
 *   module: special
 *   forms:  function out
 *   d:      none
 *   is:     i0(self)
 */

/* op modified_bessel_i1(Tensor self) -> Tensor
 *   i1, without a derivative.
 *   module: special
 *   forms:  function out
 *   d:      none
 *   is:     i1(self)
 */

/* op modified_bessel_k0(Tensor self) -> Tensor
 *   The modified Bessel function of the second kind and order 0.
 *   module:  special
 *   forms:   function out
 *   dtypes:  floating
 *   promote: floating
 *   d:       none
 */
POINTWISE(modified_bessel_k0, real x) { return bessel_k(0, x, false); }

/* op modified_bessel_k1(Tensor self) -> Tensor
 *   The modified Bessel function of the second kind and order 1.
 *   module:  special
 *   forms:   function out
 *   dtypes:  floating
 *   promote: floating
 *   d:       none
 */
POINTWISE(modified_bessel_k1, real x) { return bessel_k(1, x, false); }

/* op scaled_modified_bessel_k0(Tensor x) -> Tensor
 *   modified_bessel_k0(x) * exp(x).
 *   module:  special
 *   forms:   function out
 *   dtypes:  floating
 *   promote: floating
 *   d:       none
 */
POINTWISE(scaled_modified_bessel_k0, real x) { return bessel_k(0, x, true); }

/* op scaled_modified_bessel_k1(Tensor x) -> Tensor
 *   modified_bessel_k1(x) * exp(x).
 *   module:  special
 *   forms:   function out
 *   dtypes:  floating
 *   promote: floating
 *   d:       none
 */
POINTWISE(scaled_modified_bessel_k1, real x) { return bessel_k(1, x, true); }

/* op bessel_j0(Tensor self) -> Tensor
 *   The Bessel function of the first kind and order 0.
 *   module:  special
 *   forms:   function out
 *   dtypes:  floating
 *   promote: floating
 *   d:       none
 */
POINTWISE(bessel_j0, real x) {
    SHORTCUT(sizeof x == sizeof(float) && (x > 0) & (x <= MODEST_ANGLE), rough_bessel(0, x, false));
    return mt_isinf(x) ? NAN : mt_j0((double)x);
}

/* op bessel_j1(Tensor self) -> Tensor
 *   The Bessel function of the first kind and order 1.
 *   module:  special
 *   forms:   function out
 *   dtypes:  floating
 *   promote: floating
 *   d:       none
 */
POINTWISE(bessel_j1, real x) {
    SHORTCUT(sizeof x == sizeof(float) && (x > 0) & (x <= MODEST_ANGLE), rough_bessel(1, x, false));
    return mt_isinf(x) ? NAN : mt_j1((double)x);
}

/* op bessel_y0(Tensor self) -> Tensor
 *   The Bessel function of the second kind and order 0.
 *   module:  special
 *   forms:   function out
 *   dtypes:  floating
 *   promote: floating
 *   d:       none
 */
POINTWISE(bessel_y0, real x) {
    SHORTCUT(sizeof x == sizeof(float) && (x > 0) & (x <= MODEST_ANGLE), rough_bessel(0, x, true));
    return mt_isinf(x) ? NAN : mt_y0((double)x);
}

/* op bessel_y1(Tensor self) -> Tensor
 *   The Bessel function of the second kind and order 1.
 *   module:  special
 *   forms:   function out
 *   dtypes:  floating
 *   promote: floating
 *   d:       none
 */
POINTWISE(bessel_y1, real x) {
    SHORTCUT(sizeof x == sizeof(float) && (x > 0) & (x <= MODEST_ANGLE), rough_bessel(1, x, true));
    return mt_isinf(x) ? NAN : mt_y1((double)x);
}

/* op spherical_bessel_j0(Tensor x) -> Tensor
 *   sin(x) / x, and its limits at 0 and infinity.
 *   module:  special
 *   forms:   function out
 *   dtypes:  floating
 *   promote: floating
 *   vector:  no
 *   d:       none
 */
POINTWISE(spherical_bessel_j0, real x) { return x == 0 ? 1 : mt_isinf(x) ? 0 : mt_sin(x) / x; }

/* op airy_ai(Tensor x) -> Tensor
 *   The solution of y'' = x y that decays for large x.
 *   module:  special
 *   forms:   function out
 *   dtypes:  floating
 *   promote: floating
 *   vector:  no
 *   d:       none
 */
POINTWISE(airy_ai, real x) { return airy_double(x, sizeof x == sizeof(float)); }
