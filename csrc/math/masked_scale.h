// The arithmetic of dropout, forwards and backwards.
#include "math/scalar/real.h"

/* op _masked_scale(Tensor self, Tensor mask, Scalar scale) -> Tensor
 *   Multiplies by `scale` where the mask holds and by 0 elsewhere, so a NaN stays one.
 *   forms:  none
 *   dtypes: floating
 *   node:   DropoutBackward0
 *   d self: _masked_scale(grad, mask, scale)
 *   d mask: none
 */
POINTWISE(_masked_scale, real x, bool mask, real scale) { return x * (mask ? scale : 0); }
