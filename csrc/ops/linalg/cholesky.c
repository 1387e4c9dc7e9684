// The Cholesky factorisation, and solves with it.
#include "generated/ops/linalg/cholesky.h"

#include "ops/linalg/linalg.h"

/* op _cholesky_grad(Tensor grad, Tensor L) -> Tensor
 *   From Murray, "Differentiation of the Cholesky decomposition" (2016).
 *   forms:     none
 *   let lower: tril(L.mH @ grad)
 *   let inner: (lower + tril(lower, -1).mH) * 0.5
 *   is:        _substitute(_substitute(inner, L.mH, True), L, False, left=False)
 */

/* op _cholesky(Tensor self, bool upper) -> (Tensor L, Tensor info)
 *   forms:  none
 *   node:   LinalgCholeskyExBackward0
 *   d self: _cholesky_grad(grad.mH, L.mH) if upper else _cholesky_grad(grad, L)
 */
static Tensors *factor(Tensor *self, bool upper) {
    OWNED Tensor *result = TRY(copy_matrices(self, batch_of(self)));
    OWNED Tensor *info = TRY(blank_info(batch_of(self), self->device));
    if (self->numel) {
        TRY(run_cholesky_factor(result, info, upper));
        REPLACE(result, TRY(mt_mT(result))); // contiguous, which the mask keeps
        REPLACE(result, TRY(triangle_of(result, !upper, false)));
        REPLACE(result, TRY(mt_mT(result)));
    }
    return PACK(result, info);
}

static Tensors *checked_factor(const char *name, Tensor *self, bool upper, bool check_errors) {
    TRY(check_invertible(name, self));
    OWNED Tensors *results = TRY(mt__cholesky(self, upper));
    if (check_errors)
        TRY(check_info(name, tensors_at(results, 1), FAILURE_INDEFINITE));
    return RETAIN(results);
}

/* op linalg_cholesky_ex(Tensor self, *, bool upper=False, bool check_errors=False)
 *     -> (Tensor L, Tensor info)
 *   Also gives the order of each matrix's first minor that is not positive definite, or 0.
 *   module:   linalg
 *   forms:    function out
 *   autocast: cpu=float32
 *   is:       checked_factor("linalg.cholesky_ex", self, upper, check_errors)
 */

/* op linalg_cholesky(Tensor self, *, bool upper=False) -> Tensor
 *   The triangular L with A = L @ L.mH, or with `upper` its adjoint. Reads that triangle of A.
 *   module:   linalg
 *   forms:    function out
 *   autocast: cpu=float32
 *   is:       checked_factor("linalg.cholesky", self, upper, True)[0]
 */

/* op cholesky(Tensor self, bool upper=False) -> Tensor
 *   The older name of linalg.cholesky.
 *   forms:    function method out
 *   autocast: cpu=float32
 */
static Tensor *cholesky(Tensor *self, bool upper) {
    WARN_DEPRECATED("cholesky", "cholesky");
    return mt_linalg_cholesky(self, upper);
}

/* op _factor_grad(Tensor to_product, Tensor factor, bool upper) -> Tensor
 *   From the gradient of L @ L.mH to that of L, or likewise for U.mH @ U.
 *   forms:    none
 *   let both: to_product + to_product.mH
 *   is:       factor @ both if upper else both @ factor
 */

/* op _cholesky_solve(Tensor B, Tensor factor, bool upper) -> Tensor
 *   forms:       none
 *   node:        CholeskySolveBackward0
 *   let L:       factor.mH if upper else factor
 *   is:          _substitute(_substitute(B, L, False), L.mH, True)
 *   let to_B:    _cholesky_solve(grad, factor, upper)
 *   d B, factor: (to_B, _factor_grad(-(to_B @ result.mH), factor, upper) if needs > 1 else None)
 */

/* op cholesky_solve(Tensor self, Tensor input2, bool upper=False) -> Tensor
 *   Solves A X = input, given the Cholesky factor of A.
 *   forms:    function method out
 *   autocast: cpu=float32
 */
static Tensor *cholesky_solve(Tensor *self, Tensor *input2, bool upper) {
    Shape batch;
    TRY(check_system("cholesky_solve", input2, self, true, &batch));
    return mt__cholesky_solve(self, input2, upper);
}

/* op _mirror_lower(Tensor self) -> Tensor
 *   The exactly Hermitian matrix that has this lower triangle.
 *   forms:     none
 *   let lower: tril(self, -1)
 *   is:        lower + lower.mH + diag_embed(real(diagonal_of(self)))
 */

/* op cholesky_inverse(Tensor self, bool upper=False) -> Tensor
 *   The inverse of A, given its Cholesky factor.
 *   forms:    function method out
 *   autocast: cpu=float32
 *   d self:   _factor_grad(-(result @ grad @ result), self, upper)
 */
static Tensor *cholesky_inverse(Tensor *self, bool upper) {
    TRY(check_invertible("cholesky_inverse", self));
    TRY(check_diagonal("cholesky_inverse", self, FAILURE_SINGULAR));
    OWNED Tensor *eye = TRY(eye_for(self, rows_of(self), rows_of(self)));
    OWNED Tensor *inverse = TRY(mt__cholesky_solve(eye, self, upper));
    REPLACE(inverse, TRY(mt__mirror_lower(inverse)));
    return as_column_major(inverse);
}

#include "generated/ops/linalg/cholesky.inc"
