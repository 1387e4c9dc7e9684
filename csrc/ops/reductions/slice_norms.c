// The norm of each slice along a dimension, and limits on it.
#include "generated/ops/reductions/slice_norms.h"

#include "ops/reductions/reduction.h"

// The result broadcasts to `self`.
static Tensor *slice_norms(Tensor *self, double p, int64_t dim) {
    int at = TRY_INT(wrap_dim(dim, self->ndim));
    if (self->ndim < 2) {
        OWNED Tensor *column = TRY(mt_unsqueeze(self, -1));
        return mt_norm(column, SOME_FLOAT(p), INTS(-1), DROP_DIM, DTYPE_NONE);
    }
    int64_t others[MAX_DIMS];
    for (int d = 0; d < self->ndim - 1; d++)
        others[d] = d + (d >= at);
    return mt_norm(self, SOME_FLOAT(p), (IntList){others, self->ndim - 1}, KEEP_DIM, DTYPE_NONE);
}

/* op norm_except_dim(Tensor v, int pow=2, int dim=0) -> Tensor
 *   The norm over all dimensions but one, which are kept. With dim=-1 it is that of all elements.
 *   forms: function
 *   is:    norm(v, pow) if dim == -1 else slice_norms(v, pow, dim)
 */

/* op _limit_slices(Tensor self, float p, int dim, float maxnorm) -> Tensor
 *   forms:     none
 *   let norms: slice_norms(widened(self), p, dim)
 *   is:        to(self * where(norms > maxnorm, maxnorm / (norms + 1e-7), 1), self.dtype)
 */

/* op renorm(Tensor self, Scalar p, int dim, Scalar maxnorm) -> Tensor
 *   Scales down each slice along `dim` whose p-norm exceeds `maxnorm`.
 *   forms:    function method inplace out
 *   autocast: cuda=float32
 */
static Tensor *renorm(Tensor *self, Scalar p, int64_t dim, Scalar maxnorm) {
    if (p.kind == KIND_COMPLEX || maxnorm.kind == KIND_COMPLEX)
        return fail(PyExc_RuntimeError, "renorm: p and maxnorm must be real-valued, got %s and %s",
                    scalar_text(p).text, scalar_text(maxnorm).text);
    double order = scalar_as_double(p), limit = scalar_as_double(maxnorm);
    if (!(order > 0))
        return fail(PyExc_RuntimeError, "renorm: non-positive-norm not supported, but p is %g",
                    order);
    if (!(limit >= 0))
        return fail(PyExc_RuntimeError, "renorm: expected maxnorm to be >= 0 but got %g", limit);
    if (self->ndim < 2)
        return fail(PyExc_RuntimeError,
                    "renorm: input needs at least 2 dimensions, but its shape is %s",
                    SHAPE_TEXT(self));
    return mt__limit_slices(self, order, dim, limit);
}

#include "generated/ops/reductions/slice_norms.inc"
