// Changing the shape of a tensor in place, whatever that does to its values.
#include "generated/ops/creation/resize.h"

#include "autograd/history.h"

/* op resize_(Tensor! self, int[] size, *, MemoryFormat? memory_format=None) -> Tensor
 *   Gives the tensor another shape over the same memory, which grows if need be. New elements are
 *   not initialised.
 */
static Tensor *resize_(Tensor *self, IntList size, MemoryFormat format) {
    if (needs_grad(self))
        return fail(PyExc_RuntimeError, "cannot resize variables that require grad (from %s to %s)",
                    SHAPE_TEXT(self), INTS_TEXT(size));
    if (format == FORMAT_PRESERVE)
        return fail(PyExc_RuntimeError, "resize_: Unsupported memory format preserve_format");
    bool same = ints_equal(size, shape_of(self));
    if (same && format == FORMAT_NONE)
        return RETAIN(self);
    TRY(check_in_place(self, false));
    OWNED Tensor *model = TRY(tensor_empty_format(size, self->dtype, META_DEVICE, format));
    TRY(tensor_resize(self, size, model->strides));
    bump_version(self);
    return RETAIN(self);
}

/* op resize_as_(Tensor! self, Tensor the_template, *, MemoryFormat? memory_format=None) -> Tensor
 *   resize_() to the shape of another tensor.
 *   forms: function method
 */
static Tensor *resize_as_(Tensor *self, Tensor *model, MemoryFormat format) {
    Shape shape;
    shape_assign(&shape, shape_of(model));
    return resize_(self, shape_list(&shape), format == FORMAT_PRESERVE ? format_of(model) : format);
}

#include "generated/ops/creation/resize.inc"
