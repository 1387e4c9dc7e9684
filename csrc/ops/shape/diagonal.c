// Diagonals and triangles of matrices.
#include "generated/ops/shape/diagonal.h"

/* op diagonal_backward(Tensor grad_output, int[] shape, int offset, int dim1, int dim2) -> Tensor
 *   forms:         none
 *   d grad_output: diagonal(grad, offset, dim1, dim2)
 */
static Tensor *diagonal_backward(Tensor *grad, IntList shape, int64_t offset, int64_t dim1,
                                 int64_t dim2) {
    OWNED Tensor *whole = TRY(mt_zeros(shape, grad->dtype, grad->device));
    OWNED Tensor *part = TRY(mt_diagonal(whole, offset, dim1, dim2));
    return run_copy(part, grad) ? RETAIN(whole) : NULL;
}

static bool wrap_plane(const char *name, int64_t ndim, int64_t *dim1, int64_t *dim2) {
    int a = TRY_INT(wrap_dim(*dim1, ndim)), b = TRY_INT(wrap_dim(*dim2, ndim));
    if (a == b)
        return fail(PyExc_RuntimeError, "%s: diagonal dimensions cannot be identical %ld, %ld",
                    name, *dim1, *dim2);
    *dim1 = a;
    *dim2 = b;
    return true;
}

/* op diagonal(Tensor self, int offset=0, int dim1=0, int dim2=1) -> Tensor
 *   A view whose last dimension runs along a diagonal of two others. A positive offset is above the
 *   main one.
 *   view:   self
 *   d self: diagonal_backward(grad, self.shape, offset, dim1, dim2)
 */
static Tensor *diagonal(Tensor *self, int64_t offset, int64_t dim1, int64_t dim2) {
    TRY(wrap_plane("diagonal", self->ndim, &dim1, &dim2));
    int64_t sizes[MAX_DIMS], strides[MAX_DIMS], ndim = 0;
    for (int d = 0; d < self->ndim; d++) {
        if (d != dim1 && d != dim2) {
            sizes[ndim] = self->sizes[d];
            strides[ndim++] = self->strides[d];
        }
    }
    int64_t row = -max_int(min_int(offset, 0), -self->sizes[dim1]), column = max_int(offset, 0);
    sizes[ndim] = max_int(min_int(self->sizes[dim1] - row, self->sizes[dim2] - column), 0);
    strides[ndim] = self->strides[dim1] + self->strides[dim2];
    int64_t skipped = sizes[ndim] ? row * self->strides[dim1] + column * self->strides[dim2] : 0;
    return tensor_view(self, self->offset + skipped, (IntList){sizes, ndim + 1}, strides);
}

/* op diag_embed(Tensor self, int offset=0, int dim1=-2, int dim2=-1) -> Tensor
 *   Square matrices of zeros with the last dimension on a diagonal.
 */
static Tensor *diag_embed(Tensor *self, int64_t offset, int64_t dim1, int64_t dim2) {
    int ndim = self->ndim + 1;
    TRY(check_rank("diag_embed", ndim));
    TRY(wrap_plane("diag_embed", ndim, &dim1, &dim2));
    int64_t sizes[MAX_DIMS], side, length = self->sizes[self->ndim - 1];
    if (offset < 0 ? __builtin_sub_overflow(length, offset, &side)
                   : __builtin_add_overflow(length, offset, &side))
        return fail(PyExc_RuntimeError, "diag_embed: the offset %ld overflowed", offset);
    for (int d = 0, own = 0; d < ndim; d++)
        sizes[d] = d == dim1 || d == dim2 ? side : self->sizes[own++];
    return mt_diagonal_backward(self, (IntList){sizes, ndim}, offset, dim1, dim2);
}

/* op diag(Tensor self, int diagonal=0) -> Tensor
 *   A matrix with a vector on a diagonal, or a copy of a diagonal of a matrix.
 *   forms: function method out
 */
static Tensor *diag(Tensor *self, int64_t offset) {
    if (self->ndim == 1)
        return diag_embed(self, offset, 0, 1);
    if (self->ndim != 2)
        return fail(PyExc_RuntimeError, "diag(): Supports 1D or 2D tensors. Got %dD", self->ndim);
    OWNED Tensor *line = TRY(mt_diagonal(self, offset, 0, 1));
    return mt_clone(line, FORMAT_CONTIGUOUS);
}

/* op diagflat(Tensor self, int offset=0) -> Tensor
 *   A matrix with all the elements on a diagonal.
 *   is: diag_embed(flatten(self), offset)
 */

/* op trace(Tensor self) -> Tensor
 *   The sum of the main diagonal of a matrix.
 *   autocast: cpu=float32
 */
static Tensor *trace(Tensor *self) {
    if (self->ndim != 2)
        return fail(PyExc_RuntimeError, "trace: expected a matrix, but got tensor with dim %d",
                    self->ndim);
    OWNED Tensor *line = TRY(mt_diagonal(self, 0, 0, 1));
    return mt_sum(line, NO_INTS, false, DTYPE_NONE);
}

/* op eye(int n, int? m=None, *, DType? dtype=None, Device? device=None) -> Tensor
 *   A matrix with ones on the main diagonal and zeros elsewhere.
 *   forms: function out factory
 *   d:     none
 */
static Tensor *eye(int64_t n, OptionalInt m, DType dtype, Device device) {
    int64_t columns = int_or(m, n);
    if (n < 0 || columns < 0)
        return fail(PyExc_RuntimeError, "eye: %s must be greater or equal to 0, got %ld",
                    n < 0 ? "n" : "m", n < 0 ? n : columns);
    OWNED Tensor *result = TRY(mt_zeros(INTS(n, columns), dtype, device));
    OWNED Tensor *line = TRY(diagonal(result, 0, 0, 1));
    return run_fill(line, scalar_int(1)) ? RETAIN(result) : NULL;
}

static Tensor *triangle(Tensor *self, int64_t offset, bool upper) {
    if (self->ndim < 2)
        return fail(PyExc_RuntimeError,
                    "%s: input tensor must have at least 2 dimensions, but its shape is %s",
                    upper ? "triu" : "tril", SHAPE_TEXT(self));
    OWNED Tensor *input = TRY(mt_contiguous(self, FORMAT_CONTIGUOUS));
    OWNED Tensor *result = TRY(tensor_empty(shape_of(self), self->dtype, self->device));
    return run_triangle(result, input, offset, upper) ? RETAIN(result) : NULL;
}

/* op tril(Tensor self, int diagonal=0) -> Tensor
 *   Each matrix with zeros above a diagonal.
 *   forms:  function method inplace out
 *   d self: tril(grad, diagonal)
 */
static Tensor *tril(Tensor *self, int64_t offset) { return triangle(self, offset, false); }

/* op triu(Tensor self, int diagonal=0) -> Tensor
 *   Each matrix with zeros below a diagonal.
 *   forms:  function method inplace out
 *   d self: triu(grad, diagonal)
 */
static Tensor *triu(Tensor *self, int64_t offset) { return triangle(self, offset, true); }

#include "generated/ops/shape/diagonal.inc"
