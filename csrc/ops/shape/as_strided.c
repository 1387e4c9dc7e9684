// Views that may show an element more than once. Autograd replays other views through as_strided.
#include "generated/ops/shape/as_strided.h"

// False if each dimension steps over everything that those with smaller strides reach.
static bool may_repeat(IntList sizes, const int64_t *strides) {
    for (int64_t d = 0; d < sizes.count; d++) {
        int64_t reach = 0;
        for (int64_t k = 0; k < sizes.count; k++)
            if (k != d && strides[k] <= strides[d])
                reach += (sizes.items[k] - 1) * strides[k];
        if (sizes.items[d] > 1 && strides[d] <= reach)
            return true;
    }
    return false;
}

// A vector that stands for the storage, with the sum of the values that the view puts at each place.
static Tensor *sum_by_address(Tensor *values, IntList strides, int64_t offset, int64_t length) {
    int64_t distinct[MAX_DIMS];
    for (int d = 0; d < values->ndim; d++)
        distinct[d] = strides.items[d] ? values->sizes[d] : 1;
    IntList sizes = {distinct, values->ndim};
    OWNED Tensor *summed = TRY(mt_sum_to_size(values, sizes));
    OWNED Tensor *storage = TRY(mt_zeros(INTS(length), values->dtype, values->device));
    if (may_repeat(sizes, strides.items)) {
        OWNED Tensor *all = TRY(mt_arange_to(scalar_int(length), DTYPE_INT64, values->device));
        OWNED Tensor *addresses = TRY(mt_as_strided(all, sizes, strides, SOME_INT(offset)));
        return mt_index_put_(storage, TENSORS(addresses), summed, true);
    }
    OWNED Tensor *window = TRY(mt_as_strided(storage, sizes, strides, SOME_INT(offset)));
    DISCARD(mt_copy_(window, summed, false));
    return RETAIN(storage);
}

// Lays the gradient out as the storage is, and reads the input's elements back from there. Those
// that share an address share its gradient equally.
static Tensor *as_strided_backward(Tensor *grad, const Tensor *input, IntList stride,
                                   OptionalInt storage_offset) {
    if (grad->numel == 0 || input->numel == 0)
        return mt_zeros(shape_of(input), grad->dtype, grad->device);
    int64_t offset = int_or(storage_offset, input->offset), first = min_int(offset, input->offset);
    int64_t end = max_int(offset + strides_extent(shape_of(grad), stride.items),
                          input->offset + strides_extent(shape_of(input), input->strides));
    OWNED Tensor *storage = TRY(sum_by_address(grad, stride, offset - first, end - first));
    if (may_repeat(shape_of(input), input->strides)) {
        OWNED Tensor *ones = TRY(mt_ones(shape_of(input), DTYPE_INT64, grad->device));
        OWNED Tensor *counts =
            TRY(sum_by_address(ones, strides_of(input), input->offset - first, end - first));
        OWNED Tensor *one = TRY(wrap_number(scalar_int(1)));
        DISCARD(mt_clamp_min_(counts, one));
        REPLACE(storage, TRY(mt_div(storage, counts)));
    }
    return mt_as_strided(storage, shape_of(input), strides_of(input),
                         SOME_INT(input->offset - first));
}

/* op as_strided(Tensor self, int[] size, int[] stride, int? storage_offset=None) -> Tensor
 *   A view of the storage with any sizes, strides and offset that fit in it.
 *   forms:  function method inplace inplace_function
 *   view:   self
 *   d self: as_strided_backward(grad, outline(self), stride, storage_offset)
 */
static Tensor *as_strided(Tensor *self, IntList size, IntList stride, OptionalInt storage_offset) {
    if (size.count != stride.count)
        return fail(PyExc_RuntimeError, "as_strided: mismatch in length of strides %s and shape %s",
                    INTS_TEXT(stride), INTS_TEXT(size));
    return tensor_view(self, int_or(storage_offset, self->offset), size, stride.items);
}

/* op unfold_backward(Tensor grad_output, int[] shape, int dim, int size, int step) -> Tensor
 *   forms:         none
 *   d grad_output: unfold(grad, dim, size, step)
 */
static Tensor *unfold_backward(Tensor *grad, IntList shape, int64_t dim, int64_t size,
                               int64_t step) {
    DType dtype = size > step ? arithmetic_dtype(grad->dtype) : grad->dtype;
    OWNED Tensor *whole = TRY(mt_zeros(shape, dtype, grad->device));
    OWNED Tensor *windows = TRY(mt_unfold(whole, dim, size, step));
    step = min_int(step, size);
    for (int64_t start = 0; start < size; start += step) { // parts this short do not overlap
        OWNED Tensor *place = TRY(mt_slice(windows, -1, start, start + step, 1));
        OWNED Tensor *part = TRY(mt_slice(grad, -1, start, start + step, 1));
        DISCARD(mt_add_(place, part));
    }
    return mt_to_dtype(whole, grad->dtype, false, false, FORMAT_NONE);
}

/* op unfold(Tensor self, int dimension, int size, int step) -> Tensor
 *   A view of the windows of length `size`, `step` apart, along a dimension. Each runs along a new
 *   last dimension.
 *   forms:  method
 *   view:   self
 *   d self: unfold_backward(grad, self.shape, dimension, size, step)
 */
static Tensor *unfold(Tensor *self, int64_t dimension, int64_t size, int64_t step) {
    int dim = TRY_INT(wrap_dim(dimension, self->ndim));
    int64_t length = size_at(self, dim), sizes[MAX_DIMS + 1], strides[MAX_DIMS + 1];
    if (size < 0 || step <= 0)
        return fail(PyExc_RuntimeError,
                    "unfold: size is %ld and step is %ld, but size must be >= 0 and step > 0", size,
                    step);
    if (size > length)
        return fail(PyExc_RuntimeError,
                    "unfold: maximum size for tensor at dimension %d is %ld but size is %ld", dim,
                    length, size);
    copy_ints(sizes, self->sizes, self->ndim);
    copy_ints(strides, self->strides, self->ndim);
    sizes[dim] = (length - size) / step + 1;
    strides[dim] = stride_at(self, dim) * min_int(step, length);
    sizes[self->ndim] = size;
    strides[self->ndim] = stride_at(self, dim);
    return tensor_view(self, self->offset, (IntList){sizes, self->ndim + 1}, strides);
}

#include "generated/ops/shape/as_strided.inc"
