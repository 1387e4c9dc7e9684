// What the reductions that skip NaNs start from.
#include "math/scalar/real.h"

/* op _without_nan(Tensor self) -> Tensor
 *   forms:  none
 *   dtypes: floating
 *   d self: where(self == self, grad, 0)
 */
POINTWISE(_without_nan, real x) { return x == x ? x : 0; }
