// Differences between neighbours.
#include "generated/ops/shape/diff.h"

/* op diff(Tensor self, int n=1, int dim=-1, Tensor? prepend=None, Tensor? append=None) -> Tensor
 *   Each element minus the one before it along a dimension, `n` times over.
 *   forms: function method out
 */
static Tensor *diff(Tensor *self, int64_t n, int64_t dim, Tensor *prepend, Tensor *append) {
    if (self->ndim == 0)
        return fail(PyExc_RuntimeError, "diff expects input to be at least one-dimensional");
    if (n < 0)
        return fail(PyExc_RuntimeError, "diff: order must be non-negative but got %ld", n);
    int at = TRY_INT(wrap_dim(dim, self->ndim));
    if (n == 0)
        return mt_clone(self, FORMAT_PRESERVE);
    Tensor *parts[] = {prepend, self, append};
    TensorList given = {parts + !prepend, 3 - !prepend - !append};
    OWNED Tensor *result = TRY(given.count > 1 ? mt_cat(given, at) : RETAIN(self));
    do {
        OWNED Tensor *later = TRY(mt_slice(result, at, 1, INT64_MAX, 1));
        OWNED Tensor *earlier = TRY(mt_slice(result, at, 0, -1, 1));
        REPLACE(result, TRY(result->dtype == DTYPE_BOOL ? mt_logical_xor(later, earlier)
                                                        : mt_sub(later, earlier)));
    } while (--n && result->numel);
    if (n == 0)
        return RETAIN(result);
    return mt_slice(result, at, n, INT64_MAX, 1); // without elements only the shape changes
}

#include "generated/ops/shape/diff.inc"
