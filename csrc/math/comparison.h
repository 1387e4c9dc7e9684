// Comparisons, and choosing by a mask.
#include "math/scalar/complex.h"

/* op eq(Tensor self, Operand other) -> Tensor
 *   True where the elements are equal. NaN equals nothing. For one answer, see `equal`.
 *   dtypes: any
 *   result: bool
 *   slot:   eq
 *   d:      none
 */
POINTWISE(eq, real a, real b) { return a == b; }
POINTWISE(eq, cplx a, cplx b) { return a.re == b.re && a.im == b.im; }

/* op ne(Tensor self, Operand other) -> Tensor
 *   True where the elements differ. NaN differs from itself.
 *   alias:  not_equal
 *   dtypes: any
 *   result: bool
 *   slot:   ne
 *   d:      none
 */
POINTWISE(ne, real a, real b) { return a != b; }
POINTWISE(ne, cplx a, cplx b) { return a.re != b.re || a.im != b.im; }

/* op lt(Tensor self, Operand other) -> Tensor
 *   True where an element is below the other's. NaN gives False.
 *   alias:  less
 *   dtypes: bool integer floating
 *   result: bool
 *   slot:   lt
 *   d:      none
 */
POINTWISE(lt, real a, real b) { return a < b; }

/* op le(Tensor self, Operand other) -> Tensor
 *   True where an element is at most the other's. NaN gives False.
 *   alias:  less_equal
 *   dtypes: bool integer floating
 *   result: bool
 *   slot:   le
 *   d:      none
 */
POINTWISE(le, real a, real b) { return a <= b; }

/* op gt(Tensor self, Operand other) -> Tensor
 *   True where an element is above the other's. NaN gives False.
 *   alias:  greater
 *   dtypes: bool integer floating
 *   result: bool
 *   slot:   gt
 *   d:      none
 */
POINTWISE(gt, real a, real b) { return a > b; }

/* op ge(Tensor self, Operand other) -> Tensor
 *   True where an element is at least the other's. NaN gives False.
 *   alias:  greater_equal
 *   dtypes: bool integer floating
 *   result: bool
 *   slot:   ge
 *   d:      none
 */
POINTWISE(ge, real a, real b) { return a >= b; }

/* op where(Tensor condition, Operand self, Operand other) -> Tensor
 *   `self` where the condition holds, and `other` elsewhere.
 *   forms:       function method out
 *   dtypes:      any
 *   d condition: none
 *   d self:      where(condition, grad, 0)
 *   d other:     where(condition, 0, grad)
 */
POINTWISE(where, bool condition, real a, real b) { return condition ? a : b; }
POINTWISE(where, bool condition, cplx a, cplx b) { return condition ? a : b; }

/* op _masked_fill(Tensor self, Tensor mask, Scalar value) -> Tensor
 *   forms:  none
 *   node:   MaskedFillBackward0
 *   dtypes: any
 *   check:  check_scalar_operand
 *   d self: _masked_fill(grad, mask, 0)
 *   d mask: none
 */
POINTWISE(_masked_fill, real x, bool mask, real value) { return mask ? value : x; }
POINTWISE(_masked_fill, cplx z, bool mask, cplx value) { return mask ? value : z; }
