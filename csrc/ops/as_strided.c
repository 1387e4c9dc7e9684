// The most general view, through which autograd also replays the others.
#include "generated/ops/as_strided.h"

// Lays the gradient out as the storage is, and reads the input's elements back from there.
static Tensor *as_strided_backward(Tensor *grad, const Tensor *input, IntList size, IntList stride,
                                   OptionalInt storage_offset) {
    if (grad->numel == 0 || input->numel == 0)
        return mt_zeros(shape_of(input), grad->dtype, grad->device);
    int64_t offset = int_or(storage_offset, input->offset), first = min_int(offset, input->offset),
            distinct[MAX_DIMS];
    int64_t end = max_int(offset + strides_extent(size, stride.items),
                          input->offset + strides_extent(shape_of(input), input->strides));
    for (int64_t d = 0; d < size.count; d++)
        distinct[d] = stride.items[d] ? size.items[d] : 1;
    OWNED Tensor *summed = TRY(mt_sum_to_size(grad, (IntList){distinct, size.count}));
    OWNED Tensor *storage = TRY(mt_zeros(INTS(end - first), grad->dtype, grad->device));
    OWNED Tensor *window =
        TRY(mt_as_strided(storage, shape_of(summed), stride, SOME_INT(offset - first)));
    DISCARD(mt_copy_(window, summed, false));
    return mt_as_strided(storage, shape_of(input), strides_of(input),
                         SOME_INT(input->offset - first));
}

/* op as_strided(Tensor self, int[] size, int[] stride, int? storage_offset=None) -> Tensor
 *   A view of the storage with any sizes, strides and offset that fit in it.
 *   forms:  function method inplace
 *   view:   self
 *   d self: as_strided_backward(grad, outline(self), size, stride, storage_offset)
 */
static Tensor *as_strided(Tensor *self, IntList size, IntList stride, OptionalInt storage_offset) {
    if (size.count != stride.count)
        return fail(PyExc_RuntimeError, "as_strided: mismatch in length of strides %s and shape %s",
                    INTS_TEXT(stride), INTS_TEXT(size));
    return tensor_view(self, int_or(storage_offset, self->offset), size, stride.items);
}

#include "generated/ops/as_strided.inc"
