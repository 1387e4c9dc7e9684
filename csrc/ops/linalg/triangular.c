// Triangular systems, from which the other solvers are composed.
#include "generated/ops/linalg/triangular.h"

#include "ops/linalg/linalg.h"

/* op _substitute(Tensor B, Tensor A, bool upper, bool left=True, bool unit=False) -> Tensor
 *   For operands that have been checked.
 *   forms:    none
 *   node:     LinalgSolveTriangularBackward0
 *   let to_B: _substitute(grad, A.mH, not upper, left, unit)
 *   d B, A:   (to_B, triangle_of(-(to_B @ result.mH if left else result.mH @ to_B), upper, unit)
 *                    if needs > 1 else None)
 */
static Tensor *substitute(Tensor *b, Tensor *a, bool upper, bool left, bool unit) {
    Shape batch;
    shape_assign(&batch, batch_of(a));
    TRY(broadcast_into("linalg.solve_triangular", &batch, batch_of(b)));
    OWNED Tensor *x = TRY(copy_matrices(b, shape_list(&batch)));
    if (x->numel == 0)
        return RETAIN(x);

    bool shared = a->numel == rows_of(a) * rows_of(a);
    OWNED Tensor *stored = TRY(shared ? RETAIN(a) : expand_batch(a, shape_list(&batch)));
    bool transposed = stored->contiguous; // a row-major matrix is its transpose in column-major
    REPLACE(stored, TRY(transposed ? mt_mT(stored) : as_column_major(stored)));

    // With one matrix on the left, the whole batch is one wide right-hand side.
    int64_t n = rows_of(x), sides = x->numel / n;
    bool merged = shared && left && sides <= INT32_MAX;
    OWNED Tensor *target =
        TRY(merged ? tensor_view(x, 0, INTS(n, sides), INTS(1, n).items) : RETAIN(x));
    TRY(run_triangular_solve(stored, target,
                             (TriangularSystem){upper != transposed, transposed, left, unit}));
    return RETAIN(x);
}

/* op linalg_solve_triangular(Tensor self, Tensor B, *, bool upper, bool left=True,
 *                            bool unitriangular=False) -> Tensor
 *   Solves A X = B, or X A = B, reading only one triangle of A.
 *   module: linalg
 *   forms:  function out
 */
static Tensor *solve_triangular(Tensor *self, Tensor *b, bool upper, bool left, bool unit) {
    Shape batch;
    DType dtype = can_cast(b->dtype, self->dtype) ? self->dtype : b->dtype;
    OWNED Tensor *sides = TRY(mt_to_dtype(b, dtype, false, false, FORMAT_NONE));
    TRY(check_system("linalg.solve_triangular", self, sides, left, &batch));
    return mt__substitute(sides, self, upper, left, unit);
}

/* op triangular_solve(Tensor self, Tensor A, bool upper=True, bool transpose=False,
 *                     bool unitriangular=False) -> (Tensor solution, Tensor cloned_coefficient)
 *   The older form of linalg.solve_triangular, with the right-hand side first.
 *   forms:    function method out
 *   autocast: cpu=float32
 */
static Tensors *triangular_solve(Tensor *self, Tensor *a, bool upper, bool transpose, bool unit) {
    WARN_DEPRECATED("triangular_solve", "solve_triangular");
    Shape batch;
    TRY(check_system("triangular_solve", a, self, true, &batch));
    OWNED Tensor *matrix = TRY(transpose ? mt_mT(a) : RETAIN(a));
    OWNED Tensor *solution = TRY(mt__substitute(self, matrix, upper != transpose, true, unit));
    OWNED Tensor *copy = TRY(copy_matrices(a, shape_list(&batch)));
    return PACK(solution, copy);
}

#include "generated/ops/linalg/triangular.inc"
