// Views that reorder or repeat dimensions.
#include "generated/ops/shape/permute.h"

static Tensor *permute_backward(Tensor *grad, IntList dims) {
    int64_t inverse[MAX_DIMS];
    for (int64_t d = 0; d < dims.count; d++)
        inverse[wrap_dim(dims.items[d], dims.count)] = d;
    return mt_permute(grad, (IntList){inverse, dims.count});
}

/* op permute(Tensor self, int[] dims) -> Tensor
 *   A view with the dimensions in the given order.
 *   view:   self
 *   d self: permute_backward(grad, dims)
 */
static Tensor *permute(Tensor *self, IntList dims) {
    if (dims.count != self->ndim)
        return fail(PyExc_RuntimeError,
                    "permute: number of dimensions in the tensor input does not match the length "
                    "of the desired "
                    "ordering of dimensions: the shape is %s and dims is %s",
                    SHAPE_TEXT(self), INTS_TEXT(dims));
    DimMask seen;
    TRY(wrap_dims("permute", dims, self->ndim, &seen));
    int64_t sizes[MAX_DIMS], strides[MAX_DIMS];
    for (int d = 0; d < self->ndim; d++) {
        int from = wrap_dim(dims.items[d], self->ndim);
        sizes[d] = self->sizes[from];
        strides[d] = self->strides[from];
    }
    return tensor_view(self, self->offset, (IntList){sizes, self->ndim}, strides);
}

/* op transpose(Tensor self, int dim0, int dim1) -> Tensor
 *   A view with two dimensions exchanged.
 *   forms:  function method inplace
 *   view:   self
 *   d self: transpose(grad, dim0, dim1)
 */
static Tensor *transpose(Tensor *self, int64_t dim0, int64_t dim1) {
    int a = TRY_INT(wrap_dim(dim0, self->ndim)), b = TRY_INT(wrap_dim(dim1, self->ndim));
    int64_t sizes[MAX_DIMS], strides[MAX_DIMS];
    for (int d = 0; d < self->ndim; d++) {
        int from = d == a ? b : d == b ? a : d;
        sizes[d] = self->sizes[from];
        strides[d] = self->strides[from];
    }
    return tensor_view(self, self->offset, (IntList){sizes, self->ndim}, strides);
}

/* op swapdims(Tensor self, int dim0, int dim1) -> Tensor
 *   The same as transpose().
 *   forms: function method inplace
 *   view:  self
 *   is:    transpose(self, dim0, dim1)
 */

/* op swapaxes(Tensor self, int axis0, int axis1) -> Tensor
 *   The same as transpose().
 *   forms: function method inplace
 *   view:  self
 *   is:    transpose(self, axis0, axis1)
 */

/* op movedim(Tensor self, int[1] source, int[1] destination) -> Tensor
 *   A view with some dimensions in new places, and the others in their old order.
 *   alias: moveaxis
 */
static Tensor *movedim(Tensor *self, IntList source, IntList destination) {
    if (source.count != destination.count)
        return fail(PyExc_RuntimeError,
                    "movedim: Invalid source or destination dims: source (%s) should contain the "
                    "same number of dims as destination (%s)",
                    INTS_TEXT(source), INTS_TEXT(destination));
    DimMask moved, taken;
    TRY(wrap_dims("movedim", source, self->ndim, &moved));
    TRY(wrap_dims("movedim", destination, self->ndim, &taken));
    int64_t dims[MAX_DIMS];
    for (int64_t i = 0; i < source.count; i++)
        dims[wrap_dim(destination.items[i], self->ndim)] = source.items[i];
    DimMask others = ~moved;
    FOR_EACH_BIT (d, all_dims(self->ndim) & ~taken) {
        dims[d] = __builtin_ctzll(others);
        others &= others - 1;
    }
    return mt_permute(self, (IntList){dims, self->ndim});
}

/* op t(Tensor self) -> Tensor
 *   The transpose of a matrix. A vector or a scalar stays as it is.
 *   forms:  function method inplace
 *   view:   self
 *   d self: t(grad)
 */
static Tensor *matrix_transpose(Tensor *self) {
    if (self->ndim > 2)
        return fail(PyExc_RuntimeError,
                    "t() expects a tensor with <= 2 dimensions, but self is %dD", self->ndim);
    return transpose(self, 0, -1);
}

/* op T(Tensor self) -> Tensor
 *   A view with the dimensions in reverse order.
 *   forms: property
 */
static Tensor *reverse_dims(Tensor *self) {
    if (self->ndim > 2)
        TRY(warn(PyExc_UserWarning,
                 "The use of `x.T` on tensors of dimension other than 2 to reverse their shape is "
                 "deprecated; use `x.mT` for batches of matrices, or permute()"));
    int64_t dims[MAX_DIMS];
    for (int d = 0; d < self->ndim; d++)
        dims[d] = self->ndim - 1 - d;
    return mt_permute(self, (IntList){dims, self->ndim});
}

static Tensor *transpose_matrices(const char *name, Tensor *self, bool batched) {
    if (self->ndim == 1 || (self->ndim > 2 && !batched))
        return fail(PyExc_RuntimeError,
                    "tensor.%s is only supported on matrices%s. Got %d-D tensor.", name,
                    batched ? " or batches of matrices" : " (2-D tensors)", self->ndim);
    return self->ndim ? mt_transpose(self, -2, -1) : RETAIN(self);
}

/* op mT(Tensor self) -> Tensor
 *   A view with the last two dimensions exchanged.
 *   forms: property
 *   is:    transpose_matrices("mT", self, True)
 */

/* op mH(Tensor self) -> Tensor
 *   The conjugate of mT.
 *   forms: property
 *   is:    conj(transpose_matrices("mH", self, True))
 */

/* op H(Tensor self) -> Tensor
 *   The conjugate transpose of a matrix.
 *   forms: property
 *   is:    conj(transpose_matrices("H", self, False))
 */

/* op adjoint(Tensor self) -> Tensor
 *   The conjugate transpose of each matrix.
 *   is: conj(transpose_matrices("adjoint()", self, True))
 */

/* op expand(Tensor self, int[] size) -> Tensor
 *   A view that repeats dimensions of size 1 without copying. -1 keeps a size.
 *   forms:  method
 *   view:   self
 *   d self: grad
 */
static Tensor *expand(Tensor *self, IntList size) {
    TRY(check_rank("expand", size.count));
    if (size.count < self->ndim)
        return fail(
            PyExc_RuntimeError,
            "expand: the number of sizes provided (%ld) must be greater or equal to the number of "
            "dimensions in the tensor (%d)",
            size.count, self->ndim);
    int64_t sizes[MAX_DIMS], strides[MAX_DIMS];
    for (int64_t d = size.count - 1, own = self->ndim - 1; d >= 0; d--, own--) {
        int64_t present = own >= 0 ? self->sizes[own] : 1;
        int64_t stride = own >= 0     ? self->strides[own]
                         : self->ndim ? sizes[d + 1] * strides[d + 1]
                                      : 0;
        sizes[d] = size.items[d] == -1 && own >= 0 ? present : size.items[d];
        if (sizes[d] < 0 || (sizes[d] != present && present != 1))
            return fail(PyExc_RuntimeError,
                        "The expanded size of the tensor (%ld) must match the existing size (%ld) "
                        "at non-singleton "
                        "dimension %ld.  Target sizes: %s.  Tensor sizes: %s",
                        sizes[d], present, d, INTS_TEXT(size), SHAPE_TEXT(self));
        strides[d] = sizes[d] == present ? stride : 0;
    }
    return tensor_view(self, self->offset, (IntList){sizes, size.count}, strides);
}

/* op expand_as(Tensor self, Tensor other) -> Tensor
 *   A view that is broadcast to the shape of `other`.
 *   forms: method
 *   is:    expand(self, other.shape)
 */

#include "generated/ops/shape/permute.inc"
