// Views without aliasing: `*_copy` reads one into a new contiguous tensor, and `*_scatter` writes
// one in a copy of the whole.
#include "generated/ops/shape/view_copies.h"

static Tensor *packed(Tensor *view) { return mt_clone(view, FORMAT_CONTIGUOUS); }

static Tensors *each_packed(Tensors *views) {
    OWNED Tensors *copies = TRY(tensors_new(tensors_count(views)));
    for (int64_t i = 0; i < tensors_count(views); i++)
        TRY(tensors_put(copies, i, packed(tensors_at(views, i))));
    return RETAIN(copies);
}

static Tensor *slice_between(Tensor *self, int64_t dim, OptionalInt start, OptionalInt end,
                             int64_t step) {
    if (step <= 0)
        return fail(PyExc_RuntimeError, "slice step must be positive, but got %ld", step);
    return mt_slice(self, dim, int_or(start, 0), int_or(end, INT64_MAX), step);
}

/* op alias_copy(Tensor self) -> Tensor
 *   The same values in memory of their own.
 *   forms: function out
 *   is:    packed(alias(self))
 */

/* op as_strided_copy(Tensor self, int[] size, int[] stride, int? storage_offset=None) -> Tensor
 *   What `as_strided` gives, in memory of its own.
 *   forms: function out
 *   is:    packed(as_strided(self, size, stride, storage_offset))
 */

/* op detach_copy(Tensor self) -> Tensor
 *   What `detach` gives, in memory of its own.
 *   forms: function out
 *   is:    packed(detach(self))
 */

/* op diagonal_copy(Tensor self, int offset=0, int dim1=0, int dim2=1) -> Tensor
 *   What `diagonal` gives, in memory of its own.
 *   forms: function out
 *   is:    packed(diagonal(self, offset, dim1, dim2))
 */

/* op expand_copy(Tensor self, int[] size, *, bool implicit=False) -> Tensor
 *   What `expand` gives, in memory of its own.
 *   forms: function out
 *   is:    packed(expand(self, size))
 */

/* op narrow_copy(Tensor self, int dim, int start, int length) -> Tensor
 *   What `narrow` gives, in memory of its own.
 *   forms: function method out
 *   is:    packed(narrow(self, dim, start, length))
 */

/* op permute_copy(Tensor self, int[] dims) -> Tensor
 *   What `permute` gives, in memory of its own.
 *   forms: function out
 *   is:    packed(permute(self, dims))
 */

/* op select_copy(Tensor self, int dim, int index) -> Tensor
 *   What `select` gives, in memory of its own.
 *   forms: function out
 *   is:    packed(select(self, dim, index))
 */

/* op slice_copy(Tensor self, int dim=0, int? start=None, int? end=None, int step=1) -> Tensor
 *   A copy of `start:end:step` along `dim`.
 *   forms: function out
 *   is:    packed(slice_between(self, dim, start, end, step))
 */

/* op squeeze_copy(Tensor self, int[1]? dim=None) -> Tensor
 *   What `squeeze` gives, in memory of its own.
 *   forms: function out
 *   is:    packed(squeeze(self, dim))
 */

/* op t_copy(Tensor self) -> Tensor
 *   What `t` gives, in memory of its own.
 *   forms: function out
 *   is:    packed(t(self))
 */

/* op transpose_copy(Tensor self, int dim0, int dim1) -> Tensor
 *   What `transpose` gives, in memory of its own.
 *   forms: function out
 *   is:    packed(transpose(self, dim0, dim1))
 */

/* op unfold_copy(Tensor self, int dimension, int size, int step) -> Tensor
 *   What `unfold` gives, in memory of its own.
 *   forms: function out
 *   is:    packed(unfold(self, dimension, size, step))
 */

/* op unsqueeze_copy(Tensor self, int dim) -> Tensor
 *   What `unsqueeze` gives, in memory of its own.
 *   forms: function out
 *   is:    packed(unsqueeze(self, dim))
 */

/* op view_as_complex_copy(Tensor self) -> Tensor
 *   What `view_as_complex` gives, in memory of its own.
 *   forms: function out
 *   is:    packed(view_as_complex(self))
 */

/* op view_as_real_copy(Tensor self) -> Tensor
 *   What `view_as_real` gives, in memory of its own.
 *   forms: function out
 *   is:    packed(view_as_real(self))
 */

/* op view_copy(Tensor self, int[] size) -> Tensor
 *   What `view` gives, in memory of its own.
 *   forms: function out
 *   is:    packed(reshape(self, size))
 */

/* op view_copy.dtype(Tensor self, DType dtype) -> Tensor
 *   forms: function out
 *   is:    packed(view(self, dtype))
 */

/* op split_copy(Tensor self, int split_size, int dim=0) -> Tensor[]
 *   What `split` gives, in memory of its own.
 *   forms: function out
 *   is:    each_packed(split(self, split_size, dim))
 */

/* op split_with_sizes_copy(Tensor self, int[] split_sizes, int dim=0) -> Tensor[]
 *   What `split_with_sizes` gives, in memory of its own.
 *   forms: function out
 *   is:    each_packed(split_with_sizes(self, split_sizes, dim))
 */

/* op unbind_copy(Tensor self, int dim=0) -> Tensor[]
 *   What `unbind` gives, in memory of its own.
 *   forms: function out
 *   is:    each_packed(unbind(self, dim))
 */

// Writes `src` to `part`, which is a view of `whole`.
static Tensor *with_part(const char *name, Tensor *whole, Tensor *part, Tensor *src) {
    if (!same_shape(part, src))
        return fail(PyExc_RuntimeError,
                    "%s: expected src to have a size equal to the slice of self. src size = %s, "
                    "slice size = %s",
                    name, SHAPE_TEXT(src), SHAPE_TEXT(part));
    DISCARD(mt_copy_(part, src, false));
    return RETAIN(whole);
}

/* op select_scatter(Tensor self, Tensor src, int dim, int index) -> Tensor
 *   A copy with `src` at one index of a dimension.
 *   let whole: clone(self)
 *   is:        with_part("select_scatter", whole, select(whole, dim, index), src)
 */

/* op slice_scatter(Tensor self, Tensor src, int dim=0, int? start=None, int? end=None, int step=1)
 *     -> Tensor
 *   A copy with `src` in a slice of a dimension.
 *   forms:     function method out
 *   let whole: clone(self)
 *   is:        with_part("slice_scatter", whole, slice_between(whole, dim, start, end, step), src)
 */

/* op diagonal_scatter(Tensor self, Tensor src, int offset=0, int dim1=0, int dim2=1) -> Tensor
 *   A copy with `src` on a diagonal.
 *   let whole: clone(self)
 *   is:        with_part("diagonal_scatter", whole, diagonal(whole, offset, dim1, dim2), src)
 */

/* op as_strided_scatter(Tensor self, Tensor src, int[] size, int[] stride,
 *                       int? storage_offset=None) -> Tensor
 *   A copy with `src` where as_strided() would look in the storage of the original.
 */
static Tensor *as_strided_scatter(Tensor *self, Tensor *src, IntList size, IntList stride,
                                  OptionalInt offset) {
    OWNED Tensor *input =
        strides_repeat(shape_of(self), self->strides) ? TRY(packed(self)) : RETAIN(self);
    int64_t length = input->storage->nbytes / dtype_size(input->dtype);
    if (input->contiguous && input->numel == length && length) { // its copy is the storage's
        OWNED Tensor *whole = TRY(mt_clone(input, FORMAT_PRESERVE));
        OWNED Tensor *part = TRY(mt_as_strided(whole, size, stride, offset));
        return with_part("as_strided_scatter", whole, part, src);
    }
    OWNED Tensor *original = TRY(mt_as_strided(input, INTS(length), INTS(1), SOME_INT(0)));
    OWNED Tensor *storage = TRY(packed(original));
    OWNED Tensor *part =
        TRY(mt_as_strided(storage, size, stride, SOME_INT(int_or(offset, input->offset))));
    DISCARD(with_part("as_strided_scatter", storage, part, src));
    OWNED Tensor *whole =
        TRY(mt_as_strided(storage, shape_of(input), strides_of(input), SOME_INT(input->offset)));
    return mt_clone(whole, FORMAT_PRESERVE);
}

/* op slice_inverse(Tensor self, Tensor src, int dim=0, int? start=None, int? end=None, int step=1)
 *     -> Tensor
 *   Given a slice of a tensor that is laid out as `src`, a view of all of that tensor.
 *   view:   self
 *   d self: slice_between(grad, dim, start, end, step)
 *   d src:  slice_scatter(grad, zeros_like(self), dim, start, end, step)
 */
static Tensor *slice_inverse(Tensor *self, Tensor *src, int64_t dim, OptionalInt start,
                             OptionalInt end, int64_t step) {
    OWNED Tensor *part = TRY(slice_between(src, dim, start, end, step));
    if (!same_shape(part, self))
        return fail(PyExc_RuntimeError,
                    "slice_inverse: that slice of src has shape %s, but the input has shape %s",
                    SHAPE_TEXT(part), SHAPE_TEXT(self));
    return tensor_view(self, src->offset, shape_of(src), src->strides);
}

#include "generated/ops/shape/view_copies.inc"
