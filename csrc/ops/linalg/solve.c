// Square systems and inverses.
#include "generated/ops/linalg/solve.h"

#include "ops/linalg/linalg.h"

/* op _solve_adjoint(Tensor A, Tensor LU, Tensor pivots, Tensor B) -> Tensor
 *   Solves A.mH X = B in a derivative. The saved factors have no history, so a second one needs A.
 *   forms: none
 *   is:    _solve(B, A.mH)[0] if recording else _lu_solve(LU, pivots, B, True)
 */

/* op _solve(Tensor B, Tensor A) -> (Tensor X, Tensor info, Tensor LU, Tensor pivots)
 *   forms:       none
 *   node:        LinalgSolveExBackward0
 *   constant:    LU
 *   let factors: _lu(A)
 *   is:          (_lu_solve(factors[0], factors[1], B), factors[2], factors[0], factors[1])
 *   let to_B:    _solve_adjoint(A, LU, pivots, grad)
 *   d B, A:      (to_B, -(to_B @ X.mH) if needs > 1 else None)
 */

static Tensors *checked_solve(const char *name, Tensor *a, Tensor *b, bool left,
                              bool check_errors) {
    Shape batch;
    TRY(check_invertible(name, a));
    bool vectors = holds_vectors(a, b);
    OWNED Tensor *sides = TRY(vectors ? mt_unsqueeze(b, -1) : RETAIN(b));
    TRY(check_system(name, a, sides, left, &batch));
    OWNED Tensor *matrix = TRY(left ? RETAIN(a) : mt_mT(a));
    if (!left)
        REPLACE(sides, TRY(mt_mT(sides)));
    OWNED Tensors *results = TRY(mt__solve(sides, matrix));
    if (check_errors)
        TRY(check_info(name, tensors_at(results, 1), FAILURE_UNSOLVABLE));
    OWNED Tensor *x = TRY(left ? RETAIN(tensors_at(results, 0)) : mt_mT(tensors_at(results, 0)));
    if (vectors)
        REPLACE(x, TRY(mt_squeeze(x, INTS(-1))));
    return PACK(x, tensors_at(results, 1));
}

/* op linalg_solve_ex(Tensor A, Tensor B, *, bool left=True, bool check_errors=False)
 *     -> (Tensor result, Tensor info)
 *   Also gives the place, from 1, of each matrix's first zero pivot, or 0.
 *   module: linalg
 *   forms:  function out
 *   is:     checked_solve("linalg.solve_ex", A, B, left, check_errors)
 */

/* op linalg_solve(Tensor A, Tensor B, *, bool left=True) -> Tensor
 *   Solves A X = B, or X A = B. B holds vectors if it is 1-D or has the shape A.shape[:-1].
 *   module:   linalg
 *   forms:    function out
 *   autocast: cpu=float32
 *   is:       checked_solve("linalg.solve", A, B, left, True)[0]
 */

/* op _invert(Tensor A) -> (Tensor inverse, Tensor info)
 *   forms:      none
 *   node:       LinalgInvExBackward0
 *   let solved: _solve(eye_for(A, A.shape[-1], A.shape[-1]), A)
 *   is:         (solved[0], solved[1])
 *   d A:        -(inverse.mH @ grad @ inverse.mH)
 */

static Tensors *checked_inverse(const char *name, Tensor *a, bool check_errors) {
    TRY(check_invertible(name, a));
    OWNED Tensors *results = TRY(mt__invert(a));
    if (check_errors)
        TRY(check_info(name, tensors_at(results, 1), FAILURE_SINGULAR));
    return RETAIN(results);
}

/* op linalg_inv_ex(Tensor A, *, bool check_errors=False) -> (Tensor inverse, Tensor info)
 *   Also gives the place, from 1, of each matrix's first zero pivot, or 0.
 *   module:   linalg
 *   forms:    function out
 *   autocast: cpu=float32
 *   is:       checked_inverse("linalg.inv_ex", A, check_errors)
 */

/* op linalg_inv(Tensor A) -> Tensor
 *   The inverse of each matrix.
 *   module:   linalg
 *   forms:    function out
 *   autocast: cpu=float32
 *   is:       checked_inverse("linalg.inv", A, True)[0]
 */

/* op inverse(Tensor self) -> Tensor
 *   The same as linalg.inv.
 *   forms: function method out
 *   is:    linalg_inv(self)
 */

// The square matrix whose rows are the first `split` dimensions.
static Tensor *as_square(const char *name, Tensor *self, int64_t split) {
    split = min_int(split, self->ndim);
    int64_t rows = product(self->sizes, 0, split);
    int64_t columns = product(self->sizes, split, self->ndim);
    if (rows != columns)
        return fail(PyExc_RuntimeError,
                    "%s: Expected self to satisfy the requirement prod(self.shape[%ld:]) == "
                    "prod(self.shape[:%ld]), but got %ld != %ld",
                    name, split, split, columns, rows);
    return mt_reshape(self, INTS(rows, columns));
}

/* op linalg_tensorinv(Tensor self, int ind=2) -> Tensor
 *   The inverse under tensordot(..., dims=ind).
 *   module:   linalg
 *   forms:    function out
 *   autocast: cpu=float32
 */
static Tensor *tensorinv(Tensor *self, int64_t ind) {
    if (ind <= 0)
        return fail(PyExc_RuntimeError,
                    "linalg.tensorinv: Expected a strictly positive integer for 'ind', but got %ld",
                    ind);
    OWNED Tensor *matrix = TRY(as_square("linalg.tensorinv", self, ind));
    OWNED Tensors *results = TRY(checked_inverse("linalg.tensorinv", matrix, true));
    Shape shape = {.ndim = self->ndim};
    for (int d = 0; d < self->ndim; d++)
        shape.sizes[d] = self->sizes[(d + min_int(ind, self->ndim)) % self->ndim];
    return mt_reshape(tensors_at(results, 0), shape_list(&shape));
}

/* op linalg_tensorsolve(Tensor self, Tensor other, int[]? dims=None) -> Tensor
 *   The X with tensordot(input, X, dims=X.ndim) == other, after moving `dims` of the input last.
 *   module:   linalg
 *   forms:    function out
 *   autocast: cpu=float32
 */
static Tensor *tensorsolve(Tensor *self, Tensor *other, IntList dims) {
    OWNED Tensor *moved = RETAIN(self);
    if (dims.count > 0) {
        int64_t last[MAX_DIMS];
        TRY(check_rank("linalg.tensorsolve", dims.count));
        for (int64_t i = 0; i < dims.count; i++)
            last[i] = i - dims.count;
        REPLACE(moved, TRY(mt_movedim(self, dims, (IntList){last, dims.count})));
    }
    int64_t split = min_int(other->ndim, moved->ndim);
    OWNED Tensor *matrix = TRY(as_square("linalg.tensorsolve", moved, split));
    OWNED Tensor *vector = TRY(mt_reshape(other, INTS(other->numel)));
    OWNED Tensors *results = TRY(checked_solve("linalg.tensorsolve", matrix, vector, true, true));
    return mt_reshape(tensors_at(results, 0), (IntList){moved->sizes + split, moved->ndim - split});
}

#include "generated/ops/linalg/solve.inc"
