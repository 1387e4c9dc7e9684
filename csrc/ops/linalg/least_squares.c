// Least squares solutions of least length.
#include "generated/ops/linalg/least_squares.h"

#include <ctype.h>

#include "ops/linalg/linalg.h"

// For matrices of full rank, on any device.
static Tensor *solve_by_qr(Tensor *a, Tensor *b) {
    bool wide = rows_of(a) < columns_of(a);
    OWNED Tensor *tall = TRY(wide ? mt_mH(a) : RETAIN(a));
    OWNED Tensors *parts = TRY(mt_linalg_qr(tall, "reduced"));
    Tensor *q = tensors_at(parts, 0), *r = tensors_at(parts, 1);
    TRY(check_diagonal("linalg.lstsq", r, FAILURE_DEFICIENT));
    OWNED Tensor *adjoint = TRY(mt_mH(wide ? r : q));
    OWNED Tensor *halfway =
        TRY(wide ? mt__substitute(b, adjoint, false, true, false) : mt_matmul(adjoint, b));
    OWNED Tensor *x =
        TRY(wide ? mt_matmul(q, halfway) : mt__substitute(halfway, r, true, true, false));
    return as_column_major(x);
}

// What belongs to a matrix alone, without the repeats that broadcasting it has made.
static Tensor *once_per_matrix(Tensor *repeated, const Tensor *a) {
    OWNED Tensor *result = RETAIN(repeated);
    for (int d = 0; d < a->ndim - 2; d++)
        if (a->sizes[d] < result->sizes[d])
            REPLACE(result, TRY(mt_narrow(result, d, 0, 1)));
    return mt_contiguous(result, FORMAT_CONTIGUOUS);
}

static Tensors *solve_with_rank(Tensor *a, Tensor *b, IntList batch, double rcond,
                                LstsqDriver driver) {
    int64_t m = rows_of(a), n = columns_of(a), sides = columns_of(b);
    // The rank is wanted even where there is nothing to solve for.
    OWNED Tensor *room =
        TRY(empty_matrices(batch, max_int(m, n), max_int(sides, 1), b->dtype, b->device));
    DISCARD(mt_zero_(room));
    OWNED Tensor *used = TRY(mt_narrow(room, -1, 0, sides));
    OWNED Tensor *top = TRY(mt_narrow(used, -2, 0, m));
    DISCARD(mt_copy_(top, b, false));
    OWNED Tensor *work = TRY(copy_matrices(a, batch));
    OWNED Tensor *values =
        TRY(empty_vectors(batch, shorter_side(a), real_dtype(a->dtype), a->device));
    OWNED Tensor *rank = TRY(blank_info(batch, a->device));
    OWNED Tensor *info = TRY(blank_info(batch, a->device));
    if (work->numel)
        TRY(run_least_squares(work, room, values, rank, info, driver, rcond));
    TRY(check_info("linalg.lstsq", info, FAILURE_SINGULAR_VALUES));
    OWNED Tensor *x = TRY(mt_narrow(used, -2, 0, n));
    REPLACE(rank, TRY(once_per_matrix(rank, a)));
    REPLACE(rank, TRY(mt_to_dtype(rank, DTYPE_INT64, false, false, FORMAT_NONE)));
    REPLACE(values,
            TRY(driver == LSTSQ_GELSY ? no_values(a, values->dtype) : once_per_matrix(values, a)));
    return PACK(x, rank, values);
}

/* op _lstsq(Tensor B, Tensor A, float? rcond, int driver) -> (Tensor X, Tensor rank, Tensor values)
 *   forms:    none
 *   node:     LinalgLstsqBackward0
 *   constant: values
 *   let P:    linalg_pinv(A, rtol=rcond) if rcond is not None and rcond >= 0 else linalg_pinv(A)
 *   d B, A:   (P.mH @ grad, _pinv_grad(grad @ B.mH, A, P) if needs > 1 else None)
 */
static Tensors *least_squares(Tensor *b, Tensor *a, OptionalFloat rcond, int64_t driver) {
    Shape batch;
    shape_assign(&batch, batch_of(a));
    TRY(broadcast_into("linalg.lstsq", &batch, batch_of(b)));
    double noise = epsilon_of(a->dtype) * (double)max_int(rows_of(a), columns_of(a));
    if (driver != LSTSQ_GELS)
        return solve_with_rank(a, b, shape_list(&batch), float_or(rcond, noise),
                               (LstsqDriver)driver);
    OWNED Tensor *x = TRY(solve_by_qr(a, b));
    OWNED Tensor *rank = TRY(no_values(a, DTYPE_INT64));
    OWNED Tensor *values = TRY(no_values(a, real_dtype(a->dtype)));
    return PACK(x, rank, values);
}

/* op _residuals(Tensor A, Tensor X, Tensor B) -> Tensor
 *   forms:     none
 *   let error: A @ X - B
 *   is:        sum(real(error * conj(error)), -2)
 */

/* op _no_residuals(Tensor X) -> Tensor
 *   Empty, but with the history that residuals have.
 *   forms: none
 *   is:    clone(flatten(narrow(real(X), -1, 0, 0)))
 */

// They are given for tall matrices that all have full rank, and never by gelsy.
static Tensor *residuals_of(Tensor *a, Tensor *b, Tensors *solved, LstsqDriver driver) {
    OWNED Tensor *full = TRY(wrap_number(scalar_int(columns_of(a))));
    OWNED Tensor *deficient = TRY(mt_ne(tensors_at(solved, 1), full));
    if (driver == LSTSQ_GELSY || rows_of(a) <= columns_of(a) || TRY_INT(any_set(deficient)))
        return mt__no_residuals(tensors_at(solved, 0));
    SCOPED_SET(thread_state.autocast_enabled, 0);
    return mt__residuals(a, tensors_at(solved, 0), b);
}

static int choose_driver(const char *given, Device device) {
    bool on_gpu = device.type == DEVICE_CUDA;
    if (!given)
        return on_gpu ? LSTSQ_GELS : LSTSQ_GELSY;
    Text lowered = {""};
    for (size_t i = 0; given[i] && i < sizeof lowered.text - 1; i++)
        lowered.text[i] = (char)tolower((unsigned char)given[i]);
    return choose("linalg.lstsq", on_gpu ? "driver on CUDA" : "driver", lowered.text,
                  on_gpu ? "gels" : "gels|gelsy|gelsd|gelss", PyExc_RuntimeError);
}

/* op linalg_lstsq(Tensor self, Tensor b, float? rcond=None, *, str? driver=None)
 *     -> (Tensor solution, Tensor residuals, Tensor rank, Tensor singular_values)
 *   The shortest X that minimises |A X - b|. The driver "gels", the only one on CUDA, needs full
 *   rank; "gelsy" finds the rank, and "gelsd" and "gelss" the singular values too.
 *   module:   linalg
 *   forms:    function out
 *   autocast: cpu=float32
 */
static Tensors *lstsq(Tensor *self, Tensor *b, OptionalFloat rcond, const char *driver_name) {
    TRY(check_factorable("linalg.lstsq", self));
    TRY(check_beside("linalg.lstsq", self, b));
    if (b->ndim != self->ndim && b->ndim != self->ndim - 1)
        return fail(PyExc_RuntimeError,
                    "linalg.lstsq: other must have as many dimensions as input or one less, but "
                    "the shapes are %s and %s",
                    SHAPE_TEXT(b), SHAPE_TEXT(self));
    bool vectors = holds_vectors(self, b);
    OWNED Tensor *sides = TRY(vectors ? mt_unsqueeze(b, -1) : RETAIN(b));
    TRY(check_factorable("linalg.lstsq", sides));
    if (rows_of(sides) != rows_of(self))
        return fail(PyExc_RuntimeError,
                    "linalg.lstsq: input.size(-2) should match other.size(-2), but the shapes are "
                    "%s and %s",
                    SHAPE_TEXT(self), SHAPE_TEXT(b));
    int driver = TRY_INT(choose_driver(driver_name, self->device));
    OWNED Tensors *solved = TRY(mt__lstsq(sides, self, rcond, driver));
    OWNED Tensor *residuals = TRY(residuals_of(self, sides, solved, (LstsqDriver)driver));
    Tensor *x = tensors_at(solved, 0);
    OWNED Tensor *solution = TRY(vectors ? mt_squeeze(x, INTS(-1)) : RETAIN(x));
    return PACK(solution, residuals, tensors_at(solved, 1), tensors_at(solved, 2));
}

#include "generated/ops/linalg/least_squares.inc"
