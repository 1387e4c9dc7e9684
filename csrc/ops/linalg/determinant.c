// Determinants, from the LU factorisation.
#include "generated/ops/linalg/determinant.h"

#include "ops/linalg/linalg.h"

/* op _signed_pivots(Tensor LU, Tensor pivots) -> Tensor
 *   The diagonal of U, negated at each step that exchanged rows. Its product is the determinant.
 *   forms:       none
 *   let unmoved: arange(1, LU.shape[-1] + 1, dtype=DTYPE_INT32, device=LU.device)
 *   is:          where(pivots == unmoved, diagonal_of(LU), -diagonal_of(LU))
 */

/* op _times_inverse_adjoint(Tensor scale, Tensor A, Tensor LU, Tensor pivots) -> Tensor
 *   forms: none
 *   is:    as_matrix_scale(scale)
 *          * _solve_adjoint(A, LU, pivots, eye_for(A, A.shape[-1], A.shape[-1]))
 */

/* op _cofactors_by_lu(Tensor A, Tensor LU, Tensor pivots) -> Tensor
 *   Conjugated. Cofactors are continuous, so a zero pivot may become one of rounding size.
 *   forms:      none
 *   let sizes:  abs(diagonal_of(LU))
 *   let top:    amax(sizes, -1, True)
 *   let nudged: LU + diag_embed((sizes == 0) * masked_fill(top, top == 0, 1) * epsilon_of(A.dtype))
 *   is:         _times_inverse_adjoint(conj(prod(_signed_pivots(nudged, pivots), -1)), A, nudged,
 *                                      pivots)
 */

/* op _cofactors_by_svd(Tensor A) -> Tensor
 *   Conjugated. This form has a derivative at a singular matrix too.
 *   forms:      none
 *   let parts:  linalg_svd(A)
 *   let chosen: eye(A.shape[-1], dtype=DTYPE_BOOL, device=A.device)
 *   let others: prod(where(chosen, 1, unsqueeze(parts[1], -2)), -1)
 *   let phase:  conj(linalg_det(parts[0]) * linalg_det(parts[2]))
 *   is:         as_matrix_scale(phase) * (parts[0] * unsqueeze(others, -2)) @ parts[2]
 */

/* op _cofactors(Tensor A, Tensor det) -> Tensor
 *   Conjugated, with a history. Each method gets a harmless matrix where the other one applies.
 *   forms:        none
 *   let n:        A.shape[-1]
 *   let singular: as_matrix_scale(det == 0)
 *   let harmless: diag_embed(to(arange(1, n + 1, device=A.device), A.dtype))
 *   let regular:  as_matrix_scale(conj(det)) * _invert(where(singular, harmless, A))[0].mH
 *   is:           where(singular, _cofactors_by_svd(where(singular, A, harmless)), regular)
 *                 if has_zero("linalg.det", det) > 0 else regular
 */

static int has_zero(const char *name UNUSED, Tensor *values) {
    OWNED Tensor *zeros = mt_logical_not(values);
    return zeros ? any_set(zeros) : -1;
}

/* op _det(Tensor A) -> (Tensor det, Tensor LU, Tensor pivots)
 *   forms:       none
 *   node:        LinalgDetBackward0
 *   constant:    LU
 *   let factors: _lu(A)
 *   is:          (prod(_signed_pivots(factors[0], factors[1]), -1), factors[0], factors[1])
 *   d A:         as_matrix_scale(grad)
 *                * (ones_like(A) if A.shape[-1] < 2 else _cofactors(A, det) if recording
 *                   else _cofactors_by_lu(A, LU, pivots))
 */

/* op linalg_det(Tensor A) -> Tensor
 *   The determinant of each matrix.
 *   module: linalg
 *   forms:  function out
 */
static Tensor *det(Tensor *a) {
    TRY(check_invertible("linalg.det", a));
    OWNED Tensors *results = TRY(mt__det(a));
    return RETAIN(tensors_at(results, 0));
}

/* op det(Tensor self) -> Tensor
 *   The same as linalg.det.
 *   is: linalg_det(self)
 */

/* op _slogdet(Tensor A) -> (Tensor sign, Tensor logabsdet, Tensor LU, Tensor pivots)
 *   forms:       none
 *   node:        LinalgSlogdetBackward0
 *   constant:    LU
 *   let factors: _lu(A)
 *   let terms:   _signed_pivots(factors[0], factors[1])
 *   is:          (prod(sgn(terms), -1), sum(log(abs(terms)), -1), factors[0], factors[1])
 *   let to_log:  complex(grad_logabsdet, imag(grad_sign * conj(sign))) if is_complex(A.dtype)
 *                else grad_logabsdet
 *   d A:         _times_inverse_adjoint(to_log, A, LU, pivots)
 */

/* op linalg_slogdet(Tensor A) -> (Tensor sign, Tensor logabsdet)
 *   The determinant's sign or phase, and the logarithm of its size.
 *   module: linalg
 *   forms:  function out
 */
static Tensors *slogdet(Tensor *a) {
    TRY(check_invertible("linalg.slogdet", a));
    OWNED Tensors *results = TRY(mt__slogdet(a));
    return PACK(tensors_at(results, 0), tensors_at(results, 1));
}

/* op slogdet(Tensor self) -> (Tensor sign, Tensor logabsdet)
 *   The same as linalg.slogdet.
 *   forms: function method out
 *   is:    linalg_slogdet(self)
 */

/* op logdet(Tensor self) -> Tensor
 *   The logarithm of the determinant, which is NaN for a negative one.
 *   let parts: linalg_slogdet(self)
 *   is:        log(parts[0]) + parts[1] if is_complex(self.dtype)
 *              else where(parts[0] == -1, NAN, parts[1])
 */

#include "generated/ops/linalg/determinant.inc"
