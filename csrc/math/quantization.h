// The arithmetic of fake quantization. A `fractional` zero point is added before rounding, not after.
#include "math/scalar/real.h"

/* op _snap_to_grid(Tensor self, Tensor scale, Tensor zero_point, Scalar fractional, Scalar low, Scalar high) -> Tensor
 *   forms:  none
 *   dtypes: floating
 *   d: none
 */
POINTWISE(_snap_to_grid, real x, real scale, real zero_point, real fractional, real low,
          real high) {
    real early = fractional * zero_point;
    real code = mt_rint(x * (1 / scale) + early) + (zero_point - early);
    return ((code > low ? (code < high ? code : high) : low) - zero_point) * scale;
}

/* op _within_grid(Tensor self, Tensor scale, Tensor zero_point, Scalar fractional, Scalar low, Scalar high) -> Tensor
 *   forms:  none
 *   dtypes: floating
 *   result: bool
 *   d: none
 */
POINTWISE(_within_grid, real x, real scale, real zero_point, real fractional, real low, real high) {
    real early = fractional * zero_point;
    real code = mt_rint(x * (1 / scale) + early) + (zero_point - early);
    return (code >= low) & (code <= high);
}
