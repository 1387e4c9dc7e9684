// Operations on truth values and on bits.
#include "math/scalar/complex.h"

/* op logical_not(Tensor self) -> Tensor
 *   True where an element is zero.
 *   forms: function method inplace out
 *   is:    self == False
 */

/* op logical_and(Tensor self, Tensor other) -> Tensor
 *   True where both elements are nonzero.
 *   forms: function method inplace out
 *   is:    bitwise_and(to(self, DTYPE_BOOL), to(other, DTYPE_BOOL))
 */

/* op logical_or(Tensor self, Tensor other) -> Tensor
 *   True where at least one of the elements is nonzero.
 *   forms: function method inplace out
 *   is:    bitwise_or(to(self, DTYPE_BOOL), to(other, DTYPE_BOOL))
 */

/* op logical_xor(Tensor self, Tensor other) -> Tensor
 *   True where exactly one of the elements is nonzero.
 *   forms: function method inplace out
 *   is:    bitwise_xor(to(self, DTYPE_BOOL), to(other, DTYPE_BOOL))
 */

/* op bitwise_not(Tensor self) -> Tensor
 *   Flips every bit of integers or bools, as `~` does.
 *   forms:  function method inplace out
 *   dtypes: bool integer
 *   slot:   invert
 *   d:      none
 */
POINTWISE(bitwise_not, integer x) { return ~x; }
POINTWISE(bitwise_not, bool x) { return !x; }

/* op bitwise_and(Operand self, Operand other) -> Tensor
 *   The bits set in both, of integers or bools, as `&` gives.
 *   dtypes: bool integer
 *   slot:   and
 *   d:      none
 */
POINTWISE(bitwise_and, integer a, integer b) { return a & b; }

/* op bitwise_or(Operand self, Operand other) -> Tensor
 *   The bits set in either, of integers or bools, as `|` gives.
 *   dtypes: bool integer
 *   slot:   or
 *   d:      none
 */
POINTWISE(bitwise_or, integer a, integer b) { return a | b; }

/* op bitwise_xor(Operand self, Operand other) -> Tensor
 *   The bits set in just one, of integers or bools, as `^` gives.
 *   dtypes: bool integer
 *   slot:   xor
 *   d:      none
 */
POINTWISE(bitwise_xor, integer a, integer b) { return a ^ b; }

/* op bitwise_left_shift(Operand self, Operand other) -> Tensor
 *   A negative or overlong shift gives 0.
 *   dtypes: integer
 *   slot:   lshift
 *   d:      none
 */
POINTWISE(bitwise_left_shift, integer a, integer b) {
    integer bits = 8 * sizeof a;
    return b < 0 || b >= bits ? 0 : a << (b & (bits - 1));
}

/* op bitwise_right_shift(Operand self, Operand other) -> Tensor
 *   An arithmetic shift. A negative or overlong one leaves only the sign.
 *   dtypes: integer
 *   slot:   rshift
 *   d:      none
 */
POINTWISE(bitwise_right_shift, integer a, integer b) {
    integer bits = 8 * sizeof a;
    uint64_t sign = a < 0 ? -1 : 0; // AVX2 cannot shift signed 64-bit numbers
    b = b < 0 || b >= bits ? bits - 1 : b;
    return bits == 64 ? (integer)(((uint64_t)a ^ sign) >> b ^ sign) : a >> b;
}
