// Views of a part of a tensor.
#include "generated/ops/shape/slice.h"

static int sliced_dim(const char *name, const Tensor *self, int64_t dim) {
    if (self->ndim)
        return wrap_dim(dim, self->ndim);
    set_error(PyExc_IndexError, "%s() cannot be applied to a 0-dim tensor.", name);
    return -1;
}

/* op select_backward(Tensor grad_output, int[] shape, int dim, int index) -> Tensor
 *   forms:         none
 *   d grad_output: select(grad, dim, index)
 */
static Tensor *select_backward(Tensor *grad, IntList shape, int64_t dim, int64_t index) {
    OWNED Tensor *whole = TRY(mt_zeros(shape, grad->dtype, grad->device));
    OWNED Tensor *part = TRY(mt_select(whole, dim, index));
    return run_copy(part, grad) ? RETAIN(whole) : NULL;
}

/* op select(Tensor self, int dim, int index) -> Tensor
 *   The view at one index of a dimension, without that dimension.
 *   view:   self
 *   d self: select_backward(grad, self.shape, dim, index)
 */
static Tensor *select_index(Tensor *self, int64_t dim, int64_t index) {
    int at = TRY_INT(sliced_dim("select", self, dim));
    int64_t size = self->sizes[at], sizes[MAX_DIMS], strides[MAX_DIMS];
    if (index < -size || index >= size)
        return fail(PyExc_IndexError, "index %ld is out of bounds for dimension %d with size %ld",
                    index, at, size);
    for (int d = 0; d < self->ndim - 1; d++) {
        sizes[d] = self->sizes[d + (d >= at)];
        strides[d] = self->strides[d + (d >= at)];
    }
    return tensor_view(self, self->offset + (index < 0 ? index + size : index) * self->strides[at],
                       (IntList){sizes, self->ndim - 1}, strides);
}

/* op slice_backward(Tensor grad_output, int[] shape, int dim, int start, int end, int step) -> Tensor
 *   forms:         none
 *   d grad_output: slice(grad, dim, start, end, step)
 */
static Tensor *slice_backward(Tensor *grad, IntList shape, int64_t dim, int64_t start, int64_t end,
                              int64_t step) {
    OWNED Tensor *whole = TRY(mt_zeros(shape, grad->dtype, grad->device));
    OWNED Tensor *part = TRY(mt_slice(whole, dim, start, end, step));
    return run_copy(part, grad) ? RETAIN(whole) : NULL;
}

static int64_t clip_bound(int64_t bound, int64_t size) {
    return bound < 0 ? max_int(bound + size, 0) : min_int(bound, size);
}

/* op slice(Tensor self, int dim, int start, int end, int step=1) -> Tensor
 *   Bounds are as in Python, and the step is positive.
 *   forms:  none
 *   view:   self
 *   d self: slice_backward(grad, self.shape, dim, start, end, step)
 */
static Tensor *slice(Tensor *self, int64_t dim, int64_t start, int64_t end, int64_t step) {
    int at = TRY_INT(sliced_dim("slice", self, dim));
    if (step <= 0)
        return fail(PyExc_ValueError, "step must be greater than zero, but got %ld", step);
    int64_t sizes[MAX_DIMS], strides[MAX_DIMS];
    copy_ints(sizes, self->sizes, self->ndim);
    copy_ints(strides, self->strides, self->ndim);
    start = clip_bound(start, self->sizes[at]);
    int64_t span = max_int(clip_bound(end, self->sizes[at]) - start, 0);
    sizes[at] = step == 1 ? span : ceil_div(span, step);
    if (__builtin_mul_overflow(strides[at], step,
                               &strides[at])) // then there is one element at most
        strides[at] = self->strides[at];
    return tensor_view(self, self->offset + start * self->strides[at], (IntList){sizes, self->ndim},
                       strides);
}

/* op narrow(Tensor self, int dim, int start, int length) -> Tensor
 *   The view of `length` indices of a dimension, from `start`.
 */
static Tensor *narrow(Tensor *self, int64_t dim, int64_t start, int64_t length) {
    if (self->ndim == 0)
        return fail(PyExc_RuntimeError, "narrow() cannot be applied to a 0-dim tensor.");
    int64_t size = self->sizes[TRY_INT(wrap_dim(dim, self->ndim))];
    if (length < 0)
        return fail(PyExc_RuntimeError, "narrow(): length must be non-negative, but got %ld",
                    length);
    if (start < -size || start > size)
        return fail(PyExc_IndexError,
                    "start out of range (expected to be in range of [%ld, %ld], but got %ld)",
                    -size, size, start);
    start += start < 0 ? size : 0;
    if (length > size - start)
        return fail(PyExc_RuntimeError, "start (%ld) + length (%ld) exceeds dimension size (%ld).",
                    start, length, size);
    return mt_slice(self, dim, start, start + length, 1);
}

/* op narrow.from_tensor(Tensor self, int dim, Tensor start, int length) -> Tensor
 */
static Tensor *narrow_from_tensor(Tensor *self, int64_t dim, Tensor *start, int64_t length) {
    if (start->ndim || !is_integer(start->dtype))
        return fail(PyExc_RuntimeError,
                    "narrow(): start must be an 0-dim integral Tensor, but got %s of shape %s",
                    dtype_name(start->dtype), SHAPE_TEXT(start));
    Scalar first;
    TRY(read_scalar(start, &first));
    return narrow(self, dim, first.integer, length);
}

#include "generated/ops/shape/slice.inc"
