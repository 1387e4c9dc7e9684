// Powers, exponentials and logarithms.
#include "math/scalar/complex.h"

/* op exp(Tensor self) -> Tensor
 *   dtypes:   floating
 *   promote:  floating
 *   autocast: cuda=float32
 *   d self:   grad * conj(result)
 */
POINTWISE(exp, real x) { return mt_exp(x); }

/* op log(Tensor self) -> Tensor
 *   dtypes:   floating
 *   promote:  floating
 *   autocast: cuda=float32
 *   d self:   grad / conj(self)
 */
POINTWISE(log, real x) { return mt_log(x); }

/* op sqrt(Tensor self) -> Tensor
 *   dtypes:  floating
 *   promote: floating
 *   d self:  grad / (2 * conj(result))
 */
POINTWISE(sqrt, real x) { return mt_sqrt(x); }
