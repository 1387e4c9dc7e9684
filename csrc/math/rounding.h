// Rounding to whole numbers, and division that rounds.
#include "math/scalar/complex.h"
#include "math/scalar/remainders.h"

/* op floor(Tensor self) -> Tensor
 *   Rounds toward -inf, and keeps the dtype.
 *   dtypes: integer floating
 *   d self: zeros_like(grad)
 */
POINTWISE(floor, real x) { return mt_floor(x); }
POINTWISE(floor, integer x) { return x; }

/* op ceil(Tensor self) -> Tensor
 *   Rounds toward +inf, and keeps the dtype.
 *   dtypes: integer floating
 *   d self: zeros_like(grad)
 */
POINTWISE(ceil, real x) { return mt_ceil(x); }
POINTWISE(ceil, integer x) { return x; }

/* op trunc(Tensor self) -> Tensor
 *   Rounds toward zero, and keeps the dtype.
 *   alias:  fix
 *   dtypes: integer floating
 *   d self: zeros_like(grad)
 */
POINTWISE(trunc, real x) { return mt_trunc(x); }
POINTWISE(trunc, integer x) { return x; }

/* op round(Tensor self) -> Tensor
 *   Halves go to the even neighbour.
 *   dtypes: integer floating
 *   d self: zeros_like(grad)
 */
POINTWISE(round, real x) { return mt_rint(x); }
POINTWISE(round, integer x) { return x; }

/* op round.decimals(Tensor self, *, int decimals) -> Tensor
 *   forms: function method inplace out
 *   is:    round(self) if decimals == 0
 *          else _round_scaled(self, 10 ** (decimals if decimals > 0 else -decimals), decimals)
 */

/* op _round_scaled(Tensor self, float scale, float decimals) -> Tensor
 *   forms:  none
 *   dtypes: floating
 *   node:   RoundBackward1
 *   d self: zeros_like(grad)
 */
POINTWISE(_round_scaled, real x, real scale, real decimals) {
    return decimals > 0 ? mt_rint(x * scale) / scale : mt_rint(x / scale) * scale;
}

/* op frac(Tensor self) -> Tensor
 *   self - trunc(self).
 *   dtypes: floating
 *   d self: grad
 */
POINTWISE(frac, real x) { return x - mt_trunc(x); }

/* op floor_divide(Operand self, Operand other) -> Tensor
 *   Python's `//`.
 *   dtypes:  integer floating
 *   slot:    floor_divide
 *   fault:   ZeroDivisionError: integer division by zero
 *   d self:  zeros_like(grad)
 *   d other: zeros_like(grad)
 */
POINTWISE(floor_divide, real a, real b) {
    SHORTCUT(has_modest_quotient(a, b), floored_quotient(a, b, modest_fmod(a, b)));
    return b == 0 ? a / b : floored_quotient(a, b, mt_fmod(a, b));
}
// In all of these, the lowest integer over -1 would trap.
POINTWISE(floor_divide, integer a, integer b) {
    SHORTCUT(divides_as_doubles(a, b), floored_by_doubles(a, b));
    FAULT_IF(b == 0);
    return b == -1 ? -a : a / b - (a % b != 0 && (a < 0) != (b < 0));
}

/* op _trunc_divide(Operand self, Operand other) -> Tensor
 *   forms:   none
 *   dtypes:  integer floating
 *   fault:   ZeroDivisionError: integer division by zero
 *   node:    DivBackward2
 *   d self:  zeros_like(grad)
 *   d other: zeros_like(grad)
 */
POINTWISE(_trunc_divide, real a, real b) { return mt_trunc(a / b); }
POINTWISE(_trunc_divide, integer a, integer b) {
    FAULT_IF(b == 0);
    return b == -1 ? -a : a / b;
}

/* op remainder(Operand self, Operand other) -> Tensor
 *   Python's `%`: the result has the sign of `other`.
 *   dtypes:  integer floating
 *   slot:    remainder
 *   fault:   ZeroDivisionError: integer modulo by zero
 *   d self:  grad
 *   d other: -grad * floor_divide(self, other)
 */
POINTWISE(remainder, real a, real b) {
    SHORTCUT(has_modest_quotient(a, b), floored_rest(modest_fmod(a, b), b));
    return floored_rest(mt_fmod(a, b), b);
}
POINTWISE(remainder, integer a, integer b) {
    SHORTCUT(divides_as_doubles(a, b), (int32_t)a - floored_by_doubles(a, b) * (int32_t)b);
    FAULT_IF(b == 0);
    integer rest = b == -1 ? 0 : a % b;
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

/* op fmod(Tensor self, Operand other) -> Tensor
 *   C's remainder: the result has the sign of `self`.
 *   dtypes:  integer floating
 *   fault:   ZeroDivisionError: integer modulo by zero
 *   d self:  grad
 *   d other: -grad * _trunc_divide(self, other)
 */
POINTWISE(fmod, real a, real b) {
    SHORTCUT(has_modest_quotient(a, b), modest_fmod(a, b));
    return mt_fmod(a, b);
}
POINTWISE(fmod, integer a, integer b) {
    FAULT_IF(b == 0);
    return b == -1 ? 0 : a % b;
}
