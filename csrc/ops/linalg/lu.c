// The LU factorisation A = P L U, its parts, and solves with it.
#include "generated/ops/linalg/lu.h"

#include "ops/linalg/linalg.h"

// For each row of L U, the row of A that it came from; with `inverse`, the other way round.
static Tensor *row_order(Tensor *pivots, int64_t rows, bool inverse) {
    IntList batch = {pivots->sizes, pivots->ndim - 1};
    OWNED Tensor *order = TRY(empty_vectors(batch, rows, DTYPE_INT64, pivots->device));
    if (order->numel)
        TRY(run_follow_pivots(order->numel / rows, 1, order, pivots, rows,
                              pivots->sizes[batch.count], inverse));
    return RETAIN(order);
}

// P.T @ matrices, or with `inverse` P @ matrices, in column-major. The batches broadcast.
static Tensor *exchange_rows(Tensor *matrices, Tensor *pivots, bool inverse) {
    OWNED Tensor *order = TRY(row_order(pivots, rows_of(matrices), inverse));
    REPLACE(order, TRY(mt_unsqueeze(order, -2)));
    OWNED Tensor *columns = TRY(mt_mT(matrices));
    OWNED Tensors *both = TRY(mt_broadcast_tensors(TENSORS(columns, order)));
    REPLACE(columns, TRY(mt_gather(tensors_at(both, 0), -1, tensors_at(both, 1), false)));
    return mt_mT(columns);
}

/* op _lu_grad(Tensor grad, Tensor LU, int k, int below, int beside) -> Tensor
 *   The gradient of L U. The leading square has k rows; `below` and `beside` it lies the rest.
 *   forms:        none
 *   let square:   narrow(narrow(LU, -2, 0, k), -1, 0, k)
 *   let to_first: narrow(narrow(grad, -2, 0, k), -1, 0, k)
 *   let to_below: narrow(narrow(grad, -2, k, below), -1, 0, k)
 *   let to_right: narrow(narrow(grad, -2, 0, k), -1, k, beside)
 *   let by_L:     to_first + tril(square, -1).mH @ to_first
 *                 - to_right @ narrow(narrow(LU, -2, 0, k), -1, k, beside).mH
 *   let by_U:     to_first @ triu(square).mH
 *                 - narrow(narrow(LU, -2, k, below), -1, 0, k).mH @ to_below
 *   let core:     tril(by_L, -1) + triu(by_U)
 *   is: _substitute(cat([_substitute(core, square.mH, True, unit=True), to_below], -2),
 *                   square.mH, False, left=False) if below > 0
 *       else _substitute(cat([_substitute(core, square.mH, False, left=False), to_right], -1),
 *                        square.mH, True, unit=True)
 */

/* op _lu(Tensor A, bool pivot=True) -> (Tensor LU, Tensor pivots, Tensor info)
 *   forms: none
 *   node:  LinalgLuFactorExBackward0
 *   let k: shorter_side(LU)
 *   d A:   exchange_rows(_lu_grad(grad, LU, k, LU.shape[-2] - k, LU.shape[-1] - k), pivots, True)
 */
static Tensors *factor(Tensor *a, bool pivot) {
    OWNED Tensor *lu = TRY(copy_matrices(a, batch_of(a)));
    OWNED Tensor *pivots = TRY(empty_vectors(batch_of(a), shorter_side(a), DTYPE_INT32, a->device));
    OWNED Tensor *info = TRY(blank_info(batch_of(a), a->device));
    if (a->numel)
        TRY(run_lu_factor(lu, pivot ? pivots : NULL, info));
    if (!pivot) {
        OWNED Tensor *unmoved = TRY(mt_arange(scalar_int(1), scalar_int(shorter_side(a) + 1),
                                              scalar_int(1), DTYPE_INT32, a->device));
        DISCARD(mt_copy_(pivots, unmoved, false));
    }
    return PACK(lu, pivots, info);
}

static Tensors *checked_factor(const char *name, Tensor *a, bool pivot, bool check_errors) {
    TRY(check_factorable(name, a));
    OWNED Tensors *results = TRY(mt__lu(a, pivot));
    if (check_errors)
        TRY(check_info(name, tensors_at(results, 2), FAILURE_ZERO_PIVOT));
    return RETAIN(results);
}

/* op linalg_lu_factor_ex(Tensor A, *, bool pivot=True, bool check_errors=False)
 *     -> (Tensor LU, Tensor pivots, Tensor info)
 *   Also gives the place, from 1, of each matrix's first zero pivot, or 0.
 *   module: linalg
 *   forms:  function out
 *   is:     checked_factor("linalg.lu_factor_ex", A, pivot, check_errors)
 */

/* op linalg_lu_factor(Tensor A, *, bool pivot=True) -> (Tensor LU, Tensor pivots)
 *   L and U in one matrix, and for each step the row, from 1, that it exchanged.
 *   module:  linalg
 *   forms:   function out
 *   let all: checked_factor("linalg.lu_factor", A, pivot, True)
 *   is:      (all[0], all[1])
 */

/* op _lu_with_info(Tensor self, bool pivot=True) -> (Tensor LU, Tensor pivots, Tensor info)
 *   What the older lu() computes.
 *   module:   _C
 *   forms:    function out
 *   autocast: cpu=float32
 */
static Tensors *lu_with_info(Tensor *self, bool pivot) {
    WARN_DEPRECATED("lu", "lu_factor");
    return checked_factor("lu", self, pivot, false);
}

/* op lu(Tensor self, bool pivot=True, bool get_infos=False) -> Tensor[]
 *   The older form of linalg.lu_factor_ex.
 *   forms:   method
 *   let all: _lu_with_info(self, pivot)
 *   is:      all if get_infos else (all[0], all[1])
 */

static bool check_pivots(const char *name, const Tensor *lu, const Tensor *pivots) {
    if (pivots->dtype != DTYPE_INT32)
        return fail(PyExc_RuntimeError,
                    "%s: the pivots must have the torch.int32 dtype, as from linalg.lu_factor, but "
                    "they are %s",
                    name, dtype_name(pivots->dtype));
    if (pivots->ndim != lu->ndim - 1 || pivots->sizes[lu->ndim - 2] != shorter_side(lu) ||
        !ints_equal(batch_of(lu), (IntList){pivots->sizes, lu->ndim - 2}))
        return fail(PyExc_RuntimeError,
                    "%s: factors of shape %s need %ld pivots for each matrix, but those have shape "
                    "%s",
                    name, SHAPE_TEXT(lu), shorter_side(lu), SHAPE_TEXT(pivots));
    return true;
}

/* op _lu_unpack(Tensor LU, Tensor? order, bool with_data)
 *     -> (Tensor P, Tensor L, Tensor U)
 *   forms:       none
 *   let k:       shorter_side(LU)
 *   let m:       LU.shape[-2]
 *   let numbers: unsqueeze(arange(m, device=LU.device), -1)
 *   is: (no_values(LU, LU.dtype) if order is None
 *            else to(numbers == unsqueeze(order, -2), LU.dtype),
 *        contiguous(tril(narrow(LU, -1, 0, k), -1) + eye_for(LU, m, k)) if with_data
 *            else no_values(LU, LU.dtype),
 *        contiguous(triu(narrow(LU, -2, 0, k))) if with_data else no_values(LU, LU.dtype))
 */

/* op lu_unpack(Tensor LU_data, Tensor LU_pivots, bool unpack_data=True, bool unpack_pivots=True)
 *     -> (Tensor P, Tensor L, Tensor U)
 *   The three matrices that linalg.lu_factor packs. Those not asked for are empty.
 *   forms: function out
 */
static Tensors *lu_unpack(Tensor *lu, Tensor *pivots, bool unpack_data, bool unpack_pivots) {
    TRY(check_matrices("lu_unpack", "LU_data", lu));
    if (unpack_pivots)
        TRY(check_pivots("lu_unpack", lu, pivots));
    OWNED Tensor *order = unpack_pivots ? TRY(row_order(pivots, rows_of(lu), false)) : NULL;
    return mt__lu_unpack(lu, order, unpack_data);
}

/* op linalg_lu(Tensor A, *, bool pivot=True) -> (Tensor P, Tensor L, Tensor U)
 *   A = P @ L @ U, with a permutation P, a unit lower triangle L and an upper triangle U.
 *   module:  linalg
 *   forms:   function out
 *   let all: checked_factor("linalg.lu", A, pivot, False)
 *   is:      lu_unpack(all[0], all[1], True, pivot)
 */

/* op _lu_solve(Tensor LU, Tensor pivots, Tensor B, bool adjoint=False) -> Tensor
 *   Solves A X = B, or A.mH X = B.
 *   forms: none
 *   is: exchange_rows(_substitute(_substitute(B, LU.mH, False), LU.mH, True, unit=True), pivots,
 *                     True) if adjoint
 *       else _substitute(_substitute(exchange_rows(B, pivots, False), LU, False, unit=True), LU,
 *                        True)
 */

/* op linalg_lu_solve(Tensor LU, Tensor pivots, Tensor B, *, bool left=True, bool adjoint=False)
 *     -> Tensor
 *   Solves A X = B or X A = B, or the same with A.mH, given linalg.lu_factor(A).
 *   module: linalg
 *   forms:  function out
 */
static Tensor *lu_solve(Tensor *lu, Tensor *pivots, Tensor *b, bool left, bool adjoint) {
    Shape batch;
    TRY(check_system("linalg.lu_solve", lu, b, left, &batch));
    TRY(check_pivots("linalg.lu_solve", lu, pivots));
    if (left)
        return mt__lu_solve(lu, pivots, b, adjoint);
    OWNED Tensor *x = TRY(mt_mH(b));
    REPLACE(x, TRY(mt__lu_solve(lu, pivots, x, !adjoint)));
    REPLACE(x, TRY(mt_mH(x)));
    return mt_resolve_conj(x);
}

/* op lu_solve(Tensor self, Tensor LU_data, Tensor LU_pivots) -> Tensor
 *   The older form of linalg.lu_solve, with the right-hand side first.
 *   forms:    function method out
 *   autocast: cpu=float32
 */
static Tensor *older_lu_solve(Tensor *self, Tensor *lu, Tensor *pivots) {
    WARN_DEPRECATED("lu_solve", "lu_solve");
    return lu_solve(lu, pivots, self, true, false);
}

#include "generated/ops/linalg/lu.inc"
