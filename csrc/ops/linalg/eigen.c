// Eigenvalues and eigenvectors. The derivatives follow Boeddeker et al., "On the computation of
// complex-valued gradients with application to statistically optimum beamforming" (2017).
#include "generated/ops/linalg/eigen.h"

#include "ops/linalg/linalg.h"

/* op _divide_wanted(Tensor top, Tensor bottom) -> Tensor
 *   0 / 0 is 0, so that a repeated value does no harm while the loss ignores its vectors.
 *   forms: none
 *   is:    top / where((bottom == 0) & (top == 0), 1, bottom)
 */

/* op _over_gaps(Tensor turns, Tensor values) -> Tensor
 *   Divides element (i, j) by values[j] - values[i], and clears the diagonal.
 *   forms:    none
 *   let same: eye(values.shape[-1], dtype=DTYPE_BOOL, device=values.device)
 *   is:       _divide_wanted(masked_fill(turns, same, 0),
 *                            unsqueeze(values, -2) - unsqueeze(values, -1))
 */

/* op _without_phase(Tensor self, Tensor turns, str name) -> Tensor
 *   `self`, unless the diagonal of `turns` shows that the loss depends on the vectors' phases.
 *   forms: none
 */
static Tensor *without_phase(Tensor *self, Tensor *turns, const char *name) {
    if (!is_complex(turns->dtype))
        return RETAIN(self);
    OWNED Tensor *rates = TRY(diagonal_of(turns));
    REPLACE(rates, TRY(mt_imag(rates)));
    REPLACE(rates, TRY(mt_abs(rates)));
    OWNED Tensor *noise = TRY(wrap_number(scalar_float(1e-2)));
    OWNED Tensor *dependent = TRY(mt_gt(rates, noise));
    if (TRY_INT(any_set(dependent)))
        return fail(PyExc_RuntimeError,
                    "%s: complex vectors are specified up to multiplication by e^{i phi}. The loss "
                    "depends on that factor, so its gradient is ill-defined.",
                    name);
    return RETAIN(self);
}

/* op _eigh(Tensor self, bool upper, bool with_vectors) -> (Tensor values, Tensor? V)
 *   forms:     none
 *   node:      LinalgEighBackward0
 *   let turns: V.mH @ grad_V
 *   let skew:  _without_phase((turns - turns.mH) * 0.5, turns, "linalg.eigh")
 *   d self:    V @ (_over_gaps(skew, values) + diag_embed(grad_values)) @ V.mH
 */
static Tensors *hermitian_eigen(Tensor *self, bool upper, bool with_vectors) {
    IntList batch = batch_of(self);
    OWNED Tensor *work = TRY(copy_matrices(self, batch));
    OWNED Tensor *values =
        TRY(empty_vectors(batch, rows_of(self), real_dtype(self->dtype), self->device));
    OWNED Tensor *info = TRY(blank_info(batch, self->device));
    if (self->numel)
        TRY(run_hermitian_eigen(work, values, info, upper, with_vectors));
    TRY(check_info("linalg.eigh", info, FAILURE_EIGENVALUES));
    return PACK(values, with_vectors ? work : NULL);
}

static Tensors *checked_eigh(const char *name, Tensor *self, const char *triangle,
                             bool with_vectors) {
    TRY(check_invertible(name, self));
    if (strlen(triangle) != 1 || !strchr("LlUu", *triangle))
        return fail(PyExc_RuntimeError, "%s: Expected UPLO argument to be 'L' or 'U', but got %s",
                    name, triangle);
    return mt__eigh(self, *triangle == 'U' || *triangle == 'u', with_vectors);
}

/* op linalg_eigh(Tensor self, str UPLO="L") -> (Tensor eigenvalues, Tensor eigenvectors)
 *   Of a symmetric or Hermitian matrix, of which it reads one triangle. The values ascend.
 *   module:   linalg
 *   forms:    function out
 *   autocast: cpu=float32
 *   is:       checked_eigh("linalg.eigh", self, UPLO, True)
 */

/* op linalg_eigvalsh(Tensor self, str UPLO="L") -> Tensor
 *   The eigenvalues that linalg.eigh gives.
 *   module:   linalg
 *   forms:    function out
 *   autocast: cpu=float32
 *   is:       checked_eigh("linalg.eigvalsh", self, UPLO, is_differentiated(self))[0]
 */

/* op _unpack_pairs(Tensor packed, Tensor values) -> Tensor
 *   Complex vectors from the kernel's real columns, which hold two parts for each conjugate pair.
 *   forms:      none
 *   let side:   unsqueeze(imag(values), -2)
 *   let before: roll(packed, 1, -1)
 *   let after:  roll(packed, -1, -1)
 *   is:         complex(where(side < 0, before, packed),
 *                       where(side > 0, after, where(side < 0, -packed, 0)))
 */

/* op _eig(Tensor self, bool with_vectors) -> (Tensor values, Tensor? V)
 *   forms:       none
 *   node:        LinalgEigBackward0
 *   let turns:   V.mH @ grad_V
 *   let tangent: turns - V.mH @ (V * unsqueeze(real(diagonal_of(turns)), -2))
 *   let core:    _over_gaps(_without_phase(tangent, turns, "linalg.eig"), conj(values))
 *                + diag_embed(grad_values)
 *   let whole:   _solve(core @ V.mH, V.mH)[0]
 *   d self:      whole if is_complex(self.dtype) else real(whole)
 */
static Tensors *general_eigen(Tensor *self, bool with_vectors) {
    IntList batch = batch_of(self);
    int64_t n = rows_of(self);
    OWNED Tensor *unusable = TRY(mt_isfinite(self));
    DISCARD(mt_logical_not_(unusable));
    if (TRY_INT(any_set(unusable)))
        return fail(linalg_error, "linalg.eig: input tensor should not contain infs or NaNs.");
    OWNED Tensor *work = TRY(copy_matrices(self, batch));
    OWNED Tensor *values = TRY(empty_vectors(batch, n, complex_dtype(self->dtype), self->device));
    OWNED Tensor *vectors =
        with_vectors ? TRY(empty_matrices(batch, n, n, self->dtype, self->device)) : NULL;
    OWNED Tensor *info = TRY(blank_info(batch, self->device));
    if (self->numel)
        TRY(run_general_eigen(work, values, vectors, info));
    TRY(check_info("linalg.eig", info, FAILURE_EIGENVALUES));
    if (vectors && !is_complex(self->dtype)) {
        REPLACE(vectors, TRY(mt__unpack_pairs(vectors, values)));
        REPLACE(vectors, TRY(as_column_major(vectors)));
    }
    return PACK(values, vectors);
}

static Tensors *checked_eig(const char *name, Tensor *self, bool with_vectors) {
    TRY(check_invertible(name, self));
    return mt__eig(self, with_vectors);
}

/* op linalg_eig(Tensor self) -> (Tensor eigenvalues, Tensor eigenvectors)
 *   Of any square matrix. Both are complex, and each vector is a column of length 1.
 *   module:   linalg
 *   forms:    function out
 *   autocast: cpu=float32
 *   is:       checked_eig("linalg.eig", self, True)
 */

/* op linalg_eigvals(Tensor self) -> Tensor
 *   The eigenvalues that linalg.eig gives.
 *   module:   linalg
 *   forms:    function out
 *   autocast: cpu=float32
 *   is:       checked_eig("linalg.eigvals", self, is_differentiated(self))[0]
 */

#include "generated/ops/linalg/eigen.inc"
