// The numerical rank, and the pseudoinverse that goes with it.
#include "generated/ops/linalg/pseudoinverse.h"

#include "ops/linalg/linalg.h"

/* op _significant(Tensor sizes, int side, Tensor? atol, Tensor? rtol) -> Tensor
 *   Marks the singular values above max(atol, rtol * the largest). Without `rtol`, that is the
 *   rounding error of `side` terms, unless `atol` is positive.
 *   forms:     none
 *   let top:   amax(sizes, -1) if sizes.shape[-1] > 0 else sum(sizes, -1)
 *   let noise: top * (side * epsilon_of(sizes.dtype))
 *   let limit: (noise if atol is None else where(atol > 0, atol, noise)) if rtol is None
 *              else rtol * top if atol is None else clamp_min(rtol * top, atol)
 *   is:        sizes > unsqueeze(limit, -1)
 */

static int64_t longer_side(const Tensor *t) { return max_int(rows_of(t), columns_of(t)); }

static bool check_tolerances(const char *name, const Tensor *a, const Tensor *atol,
                             const Tensor *rtol, bool hermitian) {
    TRY(hermitian ? check_invertible(name, a) : check_factorable(name, a));
    bool bad_atol = atol && is_complex(atol->dtype);
    if (bad_atol || (rtol && is_complex(rtol->dtype)))
        return fail(PyExc_RuntimeError, "%s: %s tensor of complex type is not supported", name,
                    bad_atol ? "atol" : "rtol");
    return true;
}

/* op linalg_matrix_rank(Tensor self, *, Operand? atol=None, Operand? rtol=None,
 *                       bool hermitian=False) -> Tensor
 *   How many singular values exceed max(atol, rtol * the largest).
 *   module:   linalg
 *   forms:    function out
 *   autocast: cpu=float32
 *   d:        none
 */
static Tensor *matrix_rank(Tensor *self, Tensor *atol, Tensor *rtol, bool hermitian) {
    TRY(check_tolerances("linalg.matrix_rank", self, atol, rtol, hermitian));
    OWNED Tensor *sizes =
        TRY(hermitian ? mt_linalg_eigvalsh(self, "L") : mt_linalg_svdvals(self, NULL));
    DISCARD(mt_abs_(sizes));
    OWNED Tensor *counted = TRY(mt__significant(sizes, longer_side(self), atol, rtol));
    return mt_sum(counted, INTS(-1), DROP_DIM, DTYPE_NONE);
}

/* op linalg_matrix_rank.absolute(Tensor self, Operand tol, bool hermitian=False) -> Tensor
 *   module: linalg
 *   forms:  function out
 *   is:     linalg_matrix_rank(self, atol=tol, rtol=0, hermitian=hermitian)
 */

/* op _tall_pinv_grad(Tensor grad, Tensor A, Tensor P) -> Tensor
 *   From Golub and Pereyra (1973), grouped so that no square of the longer side arises.
 *   forms:       none
 *   let columns: grad.mH @ (P @ P.mH)
 *   let rows:    P.mH @ (P @ grad.mH)
 *   is:          columns - A @ (P @ columns) + rows - rows @ (P @ A) - P.mH @ (grad @ P.mH)
 */

/* op _pinv_grad(Tensor grad, Tensor A, Tensor P) -> Tensor
 *   forms: none
 *   is:    _tall_pinv_grad(grad, A, P) if A.shape[-2] >= A.shape[-1]
 *          else _tall_pinv_grad(grad.mT, A.mT, P.mT).mT
 */

/* op _invert_spectrum(Tensor U, Tensor S, Tensor V, Tensor kept) -> Tensor
 *   forms: none
 *   is:    (V * unsqueeze(where(kept, reciprocal(S), 0), -2)) @ U.mH
 */

/* op linalg_pinv(Tensor self, *, Operand? atol=None, Operand? rtol=None, bool hermitian=False)
 *     -> Tensor
 *   The Moore-Penrose inverse. Singular values up to max(atol, rtol * the largest) count as 0.
 *   module:       linalg
 *   forms:        function out
 *   d self:       _pinv_grad(grad, self, result)
 *   d atol, rtol: none
 */
static Tensor *pinv(Tensor *self, Tensor *atol, Tensor *rtol, bool hermitian) {
    TRY(check_tolerances("linalg.pinv", self, atol, rtol, hermitian));
    OWNED Tensors *parts =
        TRY(hermitian ? mt_linalg_eigh(self, "L") : mt_linalg_svd(self, false, NULL));
    Tensor *u = tensors_at(parts, hermitian), *values = tensors_at(parts, !hermitian);
    OWNED Tensor *v = TRY(hermitian ? RETAIN(u) : mt_mH(tensors_at(parts, 2)));
    OWNED Tensor *sizes = TRY(mt_abs(values));
    OWNED Tensor *kept = TRY(mt__significant(sizes, longer_side(self), atol, rtol));
    return mt__invert_spectrum(u, values, v, kept);
}

/* op linalg_pinv.relative(Tensor self, Operand rcond, bool hermitian=False) -> Tensor
 *   module: linalg
 *   forms:  function out
 *   is:     linalg_pinv(self, rtol=rcond, hermitian=hermitian)
 */

/* op pinverse(Tensor self, float rcond=1e-15) -> Tensor
 *   The same as linalg.pinv.
 *   autocast: cpu=float32
 *   is:       linalg_pinv(self, rtol=rcond)
 */

#include "generated/ops/linalg/pseudoinverse.inc"
