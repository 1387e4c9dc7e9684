// The factorisation of a symmetric or Hermitian matrix that may be indefinite.
#include "generated/ops/linalg/ldl.h"

#include "ops/linalg/linalg.h"

/* op _ldl(Tensor self, bool hermitian) -> (Tensor LD, Tensor pivots, Tensor info)
 *   forms:  none
 *   node:   LinalgLdlFactorExBackward0
 *   d self: no_derivative("linalg.ldl_factor")
 */
static Tensors *factor(Tensor *self, bool hermitian) {
    OWNED Tensor *lower = TRY(mt_tril(self, 0));
    OWNED Tensor *ld = TRY(as_column_major(lower));
    OWNED Tensor *pivots =
        TRY(empty_vectors(batch_of(self), rows_of(self), DTYPE_INT32, self->device));
    OWNED Tensor *info = TRY(blank_info(batch_of(self), self->device));
    if (self->numel)
        TRY(run_ldl_factor(ld, pivots, info, hermitian));
    return PACK(ld, pivots, info);
}

static Tensors *checked_factor(const char *name, Tensor *self, bool hermitian, bool check_errors) {
    TRY(check_invertible(name, self));
    OWNED Tensors *results = TRY(mt__ldl(self, hermitian));
    if (check_errors)
        TRY(check_info(name, tensors_at(results, 2), FAILURE_ZERO_PIVOT));
    return RETAIN(results);
}

/* op linalg_ldl_factor_ex(Tensor self, *, bool hermitian=False, bool check_errors=False)
 *     -> (Tensor LD, Tensor pivots, Tensor info)
 *   Also gives the place, from 1, of each matrix's first zero in D, or 0.
 *   module: linalg
 *   forms:  function out
 *   is:     checked_factor("linalg.ldl_factor_ex", self, hermitian, check_errors)
 */

/* op linalg_ldl_factor(Tensor self, *, bool hermitian=False) -> (Tensor LD, Tensor pivots)
 *   The factors of A = L D L^T, packed as by LAPACK's sytrf. Reads the lower triangle.
 *   module:  linalg
 *   forms:   function out
 *   let all: checked_factor("linalg.ldl_factor", self, hermitian, True)
 *   is:      (all[0], all[1])
 */

/* op linalg_ldl_solve(Tensor LD, Tensor pivots, Tensor B, *, bool hermitian=False) -> Tensor
 *   Solves A X = B, given linalg.ldl_factor(A).
 *   module:   linalg
 *   forms:    function out
 *   d LD, B:  no_derivative("linalg.ldl_solve")
 *   d pivots: none
 */
static Tensor *ldl_solve(Tensor *ld, Tensor *pivots, Tensor *b, bool hermitian) {
    Shape batch;
    TRY(check_system("linalg.ldl_solve", ld, b, true, &batch));
    if (!is_integer(pivots->dtype) ||
        !ints_equal(shape_of(pivots), (IntList){ld->sizes, ld->ndim - 1}))
        return fail(
            PyExc_RuntimeError,
            "linalg.ldl_solve: Expected integer pivots of shape LD.shape[:-1], but they are "
            "%s of shape %s, and LD has shape %s",
            dtype_name(pivots->dtype), SHAPE_TEXT(pivots), SHAPE_TEXT(ld));
    OWNED Tensor *x = TRY(copy_matrices(b, shape_list(&batch)));
    if (x->numel == 0)
        return RETAIN(x);
    int64_t n = rows_of(ld);
    OWNED Tensor *factors = TRY(expand_batch(ld, shape_list(&batch)));
    REPLACE(factors, TRY(as_column_major(factors)));
    OWNED Tensor *checked = TRY(empty_vectors(shape_list(&batch), n, DTYPE_INT32, ld->device));
    OWNED Tensor *given = TRY(mt_expand(pivots, shape_of(checked)));
    TRY(run_check_block_pivots(checked->numel / n, 1, checked, given, n));
    TRY(run_ldl_solve(factors, checked, x, hermitian));
    return RETAIN(x);
}

#include "generated/ops/linalg/ldl.inc"
