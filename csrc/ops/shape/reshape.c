// Views that keep the order of the elements and change only the shape.
#include "generated/ops/shape/reshape.h"

// Replaces a -1 in `wanted` by the size that makes the count come out right.
static bool infer_shape(const char *name, IntList wanted, int64_t numel, Shape *shape) {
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
    if (unknown && known == 0 && numel == 0)
        return fail(PyExc_RuntimeError,
                    "cannot reshape tensor of 0 elements into shape %s because the unspecified "
                    "dimension size -1 "
                    "can be any value and is ambiguous",
                    INTS_TEXT(wanted));
    if (overflow || (unknown ? known == 0 || numel % known : known != numel))
        return fail(PyExc_RuntimeError, "shape '%s' is invalid for input of size %ld",
                    INTS_TEXT(wanted), numel);
    if (unknown)
        *unknown = numel / known;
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
    TRY(infer_shape("view", size, self->numel, &shape));
    if (!strides_for_view(shape_of(self), self->strides, shape_list(&shape), strides))
        return fail(PyExc_RuntimeError,
                    "view size is not compatible with input tensor's size and stride: cannot show "
                    "shape %s with "
                    "strides %s as %s. Use .reshape(...) instead.",
                    SHAPE_TEXT(self), INTS_TEXT(strides_of(self)), INTS_TEXT(size));
    return tensor_view(self, self->offset, shape_list(&shape), strides);
}

// The last dimension takes up a change in the size of the elements.
static bool rescale(const Tensor *self, DType dtype, int64_t *offset, int64_t *sizes,
                    int64_t *strides) {
    int64_t from = dtype_size(self->dtype), to = dtype_size(dtype), last = self->ndim - 1;
    bool fits = last >= 0 && strides[last] == 1;
    for (int64_t d = -1; fits && d <= last; d++) {
        int64_t *count = d < 0 ? offset : d < last ? &strides[d] : &sizes[d], bytes;
        fits = !__builtin_mul_overflow(*count, from, &bytes) && bytes % to == 0;
        *count = bytes / to;
    }
    return fits || fail(PyExc_RuntimeError,
                        "view: to view %s as %s (different element sizes), self.stride(-1) must be "
                        "1, and the last size, the other strides and the offset must be divisible "
                        "into whole elements, but got shape %s, strides %s and offset %ld",
                        dtype_name(self->dtype), dtype_name(dtype), SHAPE_TEXT(self),
                        INTS_TEXT(strides_of(self)), self->offset);
}

/* op view.dtype(Tensor self, DType dtype) -> Tensor
 *   With a dtype: the same bytes read as that dtype, outside the graph.
 *   forms: method
 *   bits:  kept
 *   d:     none
 */
static Tensor *view_bytes_as(Tensor *self, DType dtype) {
    if (self->conj || self->neg)
        return fail(PyExc_RuntimeError, "view: a conjugate or negative view cannot be read as "
                                        "another dtype; call resolve_conj().resolve_neg() first");
    int64_t offset = self->offset, sizes[MAX_DIMS], strides[MAX_DIMS];
    copy_ints(sizes, self->sizes, self->ndim);
    copy_ints(strides, self->strides, self->ndim);
    if (dtype_size(dtype) != dtype_size(self->dtype))
        TRY(rescale(self, dtype, &offset, sizes, strides));
    OWNED Tensor *view = TRY(tensor_alias(self));
    view->dtype = dtype;
    TRY(tensor_set_geometry(view, offset, (IntList){sizes, self->ndim}, strides));
    return RETAIN(view);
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
    TRY(infer_shape("reshape", size, self->numel, &shape));
    if (self->contiguous ||
        strides_for_view(shape_of(self), self->strides, shape_list(&shape), strides))
        return mt_view(self, shape_list(&shape));
    return mt__reshape_copy(self, shape_list(&shape));
}

/* op view_as(Tensor self, Tensor other) -> Tensor
 *   A view in the shape of `other`. It raises if the strides allow none.
 *   forms: method
 *   is:    view(self, other.shape)
 */

/* op reshape_as(Tensor self, Tensor other) -> Tensor
 *   The elements in the shape of `other`: a view if possible, or else a copy.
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

/* op ravel(Tensor self) -> Tensor
 *   The elements as a contiguous vector.
 *   is: view(contiguous(self), [-1])
 */

/* op unflatten(Tensor self, int dim, int[] sizes) -> Tensor
 *   A view with one dimension divided into several. One size may be -1.
 */
static Tensor *unflatten(Tensor *self, int64_t dim, IntList sizes) {
    if (self->ndim == 0)
        return fail(PyExc_RuntimeError, "unflatten: a 0-d tensor has no dimension to divide");
    if (sizes.count == 0)
        return fail(PyExc_RuntimeError, "unflatten: sizes must be non-empty");
    int at = TRY_INT(wrap_dim(dim, self->ndim));
    int64_t whole[MAX_DIMS], ndim = self->ndim - 1 + sizes.count;
    TRY(check_rank("unflatten", ndim));
    Shape parts;
    if (!infer_shape("unflatten", sizes, self->sizes[at], &parts))
        return fail(PyExc_RuntimeError,
                    "unflatten: Provided sizes %s don't multiply up to the size of dim %d (%ld) in "
                    "the input tensor",
                    INTS_TEXT(sizes), at, self->sizes[at]);
    copy_ints(whole, self->sizes, at);
    copy_ints(whole + at, parts.sizes, parts.ndim);
    copy_ints(whole + at + parts.ndim, self->sizes + at + 1, self->ndim - at - 1);
    return mt_view(self, (IntList){whole, ndim});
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

#include "generated/ops/shape/reshape.inc"
