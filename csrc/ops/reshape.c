// Views that keep the order of the elements and change only the shape.
#include "generated/ops/reshape.h"

// Replaces a -1 in `wanted` by the size that makes the count come out right.
static bool infer_shape(const char *name, IntList wanted, const Tensor *self, Shape *shape) {
    TRY(check_rank(name, wanted.count));
    shape_assign(shape, wanted);
    int64_t known = 1, *unknown = NULL;
    bool overflow = false;
    for (int64_t *size = shape->sizes; size < shape->sizes + shape->ndim; size++) {
        if (*size < -1)
            return fail(PyExc_RuntimeError, "%s: invalid shape dimension %ld in %s", name, *size,
                        INTS_TEXT(wanted));
        if (*size == -1 && unknown)
            return fail(PyExc_RuntimeError,
                        "%s: only one dimension can be inferred, but the shape is %s", name,
                        INTS_TEXT(wanted));
        if (*size == -1)
            unknown = size;
        else
            overflow |= __builtin_mul_overflow(known, *size, &known);
    }
    if (unknown && known == 0 && self->numel == 0)
        return fail(PyExc_RuntimeError,
                    "cannot reshape tensor of 0 elements into shape %s because the unspecified "
                    "dimension size -1 "
                    "can be any value and is ambiguous",
                    INTS_TEXT(wanted));
    if (overflow || (unknown ? known == 0 || self->numel % known : known != self->numel))
        return fail(PyExc_RuntimeError, "shape '%s' is invalid for input of size %ld",
                    INTS_TEXT(wanted), self->numel);
    if (unknown)
        *unknown = self->numel / known;
    return true;
}

/* op alias(Tensor self) -> Tensor
 *   forms:  none
 *   view:   self
 *   d self: grad
 */
static Tensor *alias(Tensor *self) { return tensor_alias(self); }

/* op view(Tensor self, int[] size) -> Tensor
 *   The same memory with another shape. One size may be -1. It fails if that needs a copy.
 *   forms:  method
 *   view:   self
 *   d self: reshape(grad, self.shape)
 */
static Tensor *view(Tensor *self, IntList size) {
    Shape shape;
    int64_t strides[MAX_DIMS];
    TRY(infer_shape("view", size, self, &shape));
    if (!strides_for_view(shape_of(self), self->strides, shape_list(&shape), strides))
        return fail(PyExc_RuntimeError,
                    "view size is not compatible with input tensor's size and stride: cannot show "
                    "shape %s with "
                    "strides %s as %s. Use .reshape(...) instead.",
                    SHAPE_TEXT(self), INTS_TEXT(strides_of(self)), INTS_TEXT(size));
    return tensor_view(self, self->offset, shape_list(&shape), strides);
}

/* op _reshape_copy(Tensor self, int[] size) -> Tensor
 *   forms:  none
 *   node:   UnsafeViewBackward0
 *   d self: reshape(grad, self.shape)
 */
static Tensor *reshape_copy(Tensor *self, IntList size) {
    OWNED Tensor *copy = TRY(mt_clone(self, FORMAT_CONTIGUOUS));
    return tensor_set_geometry(copy, 0, size, NULL) ? RETAIN(copy) : NULL;
}

/* op reshape(Tensor self, int[] shape) -> Tensor
 *   The same elements with another shape: a view if possible, and otherwise a copy.
 */
static Tensor *reshape(Tensor *self, IntList size) {
    Shape shape;
    int64_t strides[MAX_DIMS];
    TRY(infer_shape("reshape", size, self, &shape));
    if (self->contiguous ||
        strides_for_view(shape_of(self), self->strides, shape_list(&shape), strides))
        return mt_view(self, shape_list(&shape));
    return mt__reshape_copy(self, shape_list(&shape));
}

/* op view_as(Tensor self, Tensor other) -> Tensor
 *   forms: method
 *   is:    view(self, other.shape)
 */

/* op reshape_as(Tensor self, Tensor other) -> Tensor
 *   forms: method
 *   is:    reshape(self, other.shape)
 */

/* op flatten(Tensor self, int start_dim=0, int end_dim=-1) -> Tensor
 *   Merges the dimensions from `start_dim` to `end_dim` into one.
 */
static Tensor *flatten(Tensor *self, int64_t start_dim, int64_t end_dim) {
    int first = TRY_INT(wrap_dim(start_dim, self->ndim)),
        last = TRY_INT(wrap_dim(end_dim, self->ndim));
    if (first > last)
        return fail(PyExc_RuntimeError,
                    "flatten() has invalid args: start_dim (%d) cannot come after end_dim (%d)",
                    first, last);
    if (self->ndim == 0)
        return reshape(self, INTS(1));
    if (first == last)
        return RETAIN(self);
    int64_t sizes[MAX_DIMS];
    copy_ints(sizes, self->sizes, first);
    sizes[first] = product(self->sizes, first, last + 1);
    copy_ints(sizes + first + 1, self->sizes + last + 1, self->ndim - last - 1);
    return reshape(self, (IntList){sizes, self->ndim - (last - first)});
}

/* op squeeze(Tensor self, int[1]? dim=None) -> Tensor
 *   Drops the dimensions of size 1: all of them, or those among `dim`.
 *   forms:  function method inplace
 *   view:   self
 *   d self: reshape(grad, self.shape)
 */
static Tensor *squeeze(Tensor *self, IntList dim) {
    DimMask chosen;
    TRY(wrap_dims("squeeze", dim, self->ndim, &chosen));
    int64_t sizes[MAX_DIMS], strides[MAX_DIMS], ndim = 0;
    for (int d = 0; d < self->ndim; d++) {
        if (self->sizes[d] != 1 || (dim.count >= 0 && !has_bit(chosen, d))) {
            sizes[ndim] = self->sizes[d];
            strides[ndim++] = self->strides[d];
        }
    }
    return tensor_view(self, self->offset, (IntList){sizes, ndim}, strides);
}

/* op unsqueeze(Tensor self, int dim) -> Tensor
 *   Inserts a dimension of size 1.
 *   forms:  function method inplace
 *   view:   self
 *   d self: squeeze(grad, dim)
 */
static Tensor *unsqueeze(Tensor *self, int64_t dim) {
    int at = TRY_INT(wrap_dim(dim, self->ndim + 1));
    int64_t sizes[MAX_DIMS + 1], strides[MAX_DIMS + 1];
    for (int d = 0; d < self->ndim; d++) {
        sizes[d + (d >= at)] = self->sizes[d];
        strides[d + (d >= at)] = self->strides[d];
    }
    sizes[at] = 1;
    strides[at] = at < self->ndim ? self->sizes[at] * self->strides[at] : 1;
    return tensor_view(self, self->offset, (IntList){sizes, self->ndim + 1}, strides);
}

#include "generated/ops/reshape.inc"
