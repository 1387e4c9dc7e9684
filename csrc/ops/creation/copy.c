// Copies, casts and fills.
#include "generated/ops/creation/copy.h"

#include "ops/creation/across.h"
#include "ops/dispatch/kernel_log.h"
#include "tensor/transfer.h"

static inline bool copy_stored(Tensor *self, Tensor *src, bool non_blocking) {
    return LIKELY(same_device(self->device, src->device)) ? run_copy(self, src)
                                                          : copy_across(self, src, non_blocking);
}

// The values as they are stored, with no pending operations.
static Tensor *stored_values(Tensor *self) {
    Tensor *alias = TRY(tensor_alias(self));
    alias->conj = alias->neg = false;
    return alias;
}

static bool copy_with_bits(Tensor *self, Tensor *src) {
    OWNED Tensor *target = TRY(stored_values(self));
    OWNED Tensor *source = TRY(stored_values(src));
    bool conjugate = self->conj != src->conj && is_complex(self->dtype);
    bool one_pass = conjugate && self->dtype == src->dtype && same_shape(self, src) &&
                    same_device(self->device, src->device);
    if (!one_pass)
        TRY(copy_stored(target, source, false));
    if (conjugate)
        DISCARD(mt_conj_physical_into(one_pass ? source : target,
                                      (Into){.tensor = target, .form = FORM_OUT}));
    if (self->neg != src->neg && self->dtype != DTYPE_BOOL)
        DISCARD(mt_neg_(target));
    return true;
}

static bool copy_values(Tensor *self, Tensor *src, bool non_blocking) {
    if (is_meta(self))
        return log_copy(self, src);
    if (is_meta(src))
        return missing_data(src);
    if (is_complex(src->dtype) && !is_complex(self->dtype) && self->dtype != DTYPE_BOOL)
        TRY(warn(PyExc_UserWarning, "Casting complex values to real discards the imaginary part"));
    return self->conj || self->neg || src->conj || src->neg ? copy_with_bits(self, src)
                                                            : copy_stored(self, src, non_blocking);
}

// The engine converts a gradient's dtype, but refuses one that is on the wrong device.
static Tensor *grad_on(Tensor *grad, Device device) {
    return mt_to(grad, device, DTYPE_NONE, false, false, FORMAT_PRESERVE);
}

/* op copy_(Tensor! self, Operand other, bool non_blocking=False) -> Tensor
 *   Overwrites this tensor with another, which is broadcast and converted.
 *   bits:    kept
 *   node:    CopyBackwards
 *   d self:  zeros_like(grad)
 *   d other: grad_on(grad, other.device)
 */
static Tensor *copy_(Tensor *self, Tensor *other, bool non_blocking) {
    if (!is_expandable(shape_of(other), shape_of(self))) {
        Shape shape;
        TRY(broadcast_shape("copy_", TENSORS(self, other), &shape));
        return fail(PyExc_RuntimeError,
                    "copy_: output with shape %s doesn't match the broadcast shape %s",
                    SHAPE_TEXT(self), INTS_TEXT(shape_list(&shape)));
    }
    bool overlaps =
        may_overlap(self, other) && !(same_elements(self, other) && self->dtype == other->dtype);
    OWNED Tensor *source = TRY(overlaps ? mt_clone(other, FORMAT_PRESERVE) : RETAIN(other));
    TRY(copy_values(self, source, non_blocking));
    return RETAIN(self);
}

// This comes first: the other overload would read a GPU's value, and wait for it.

/* op fill_.tensor(Tensor! self, Tensor value) -> Tensor
 *   Sets every element to the value.
 *   forms: function method
 */
static Tensor *fill_tensor_(Tensor *self, Tensor *value) {
    if (value->ndim)
        return fail(
            PyExc_RuntimeError,
            "fill_ only supports 0-dimension value tensor but got tensor with %d dimensions.",
            value->ndim);
    if (value->device.type != DEVICE_CPU || needs_grad(value) || has_any_tangent(value))
        return mt_copy_(self, value, false);
    Scalar number;
    return read_scalar(value, &number) ? mt_fill_(self, number) : NULL;
}

/* op fill_(Tensor! self, Scalar value) -> Tensor
 *   forms: function method
 *   bits:  kept
 *   d:     none
 */
static Tensor *fill_(Tensor *self, Scalar value) {
    TRY(check_scalar_fits("fill_", value, self->dtype));
    if (self->contiguous && !self->conj && !self->neg)
        return run_fill(self, value) ? RETAIN(self) : NULL;
    // Elements that share an address all get the same value, so one of them will do.
    int64_t sizes[MAX_DIMS];
    for (int d = 0; d < self->ndim; d++)
        sizes[d] = self->strides[d] ? self->sizes[d] : min_int(self->sizes[d], 1);
    OWNED Tensor *target =
        TRY(tensor_view(self, self->offset, (IntList){sizes, self->ndim}, self->strides));
    target->conj = target->neg = false;
    value = self->conj ? scalar_conj(value) : value;
    return run_fill(target, self->neg ? scalar_neg(value) : value) ? RETAIN(self) : NULL;
}

/* op zero_(Tensor! self) -> Tensor
 *   Sets every element to 0, and returns this tensor.
 *   forms: function method
 *   is:    fill_(self, 0)
 */

/* op clone(Tensor self, *, MemoryFormat? memory_format=None) -> Tensor
 *   A copy that stays in the graph.
 *   bits:   kept
 *   d self: grad
 */
static Tensor *clone_tensor(Tensor *self, MemoryFormat format) {
    OWNED Tensor *result = TRY(tensor_empty_as(self, self->dtype, self->device, format));
    TRY(copy_values(result, self, false));
    return RETAIN(result);
}

/* op contiguous(Tensor self, *, MemoryFormat memory_format=contiguous_format) -> Tensor
 *   This tensor if it has the memory format, and otherwise a copy that does.
 *   forms: method
 */
static Tensor *contiguous(Tensor *self, MemoryFormat format) {
    if (has_format(self, format))
        return RETAIN(self);
    if (format == FORMAT_PRESERVE)
        return fail(PyExc_RuntimeError,
                    "preserve memory format is unsupported by the contiguous operator");
    return mt_clone(self, format);
}

/* op _to_copy(Tensor self, Device device, DType dtype, MemoryFormat? memory_format) -> Tensor
 *   forms:  none
 *   bits:   kept
 *   d self: grad_on(grad, self.device)
 */
static Tensor *to_copy(Tensor *self, Device device, DType dtype, MemoryFormat format) {
    OWNED Tensor *result = TRY(tensor_empty_as(self, dtype, device, format));
    TRY(copy_values(result, self, false));
    return RETAIN(result);
}

/* op _to_copy.non_blocking(Tensor self, Device device, DType dtype, MemoryFormat? memory_format)
 *     -> Tensor
 *   forms:  none
 *   bits:   kept
 *   node:   ToCopyBackward0
 *   d self: grad_on(grad, self.device)
 */
static Tensor *to_copy_non_blocking(Tensor *self, Device device, DType dtype, MemoryFormat format) {
    bool pinned = device.type == DEVICE_CPU; // only then can a GPU write it while the host goes on
    OWNED Tensor *result = TRY(tensor_empty_as(self, dtype, pinned ? META_DEVICE : device, format));
    if (pinned)
        REPLACE(result, TRY(tensor_empty_pinned(shape_of(result), result->strides, dtype)));
    TRY(copy_values(result, self, true));
    return RETAIN(result);
}

/* op to.dtype(Tensor self, DType dtype, bool non_blocking=False, bool copy=False, *,
 *             MemoryFormat? memory_format=None) -> Tensor
 *   Converts the dtype, device or memory format. It returns this tensor if nothing changes.
 *   forms: method
 *   is:    to(self, None, dtype, non_blocking, copy, memory_format=memory_format)
 */

/* op to(Tensor self, Device? device=None, DType? dtype=None, bool non_blocking=False,
 *       bool copy=False, *, MemoryFormat? memory_format=None) -> Tensor
 *   forms: method
 */
static Tensor *to(Tensor *self, Device device, DType dtype, bool non_blocking, bool copy,
                  MemoryFormat format) {
    device = device_or(device, self->device);
    dtype = dtype_or(dtype, self->dtype);
    TRY(check_device(&device));
    bool format_kept =
        format == FORMAT_NONE || format == FORMAT_PRESERVE || format == format_of(self);
    if (!copy && format_kept && dtype == self->dtype && same_device(device, self->device))
        return RETAIN(self);
    if (non_blocking && device.type != self->device.type && !is_meta(self) &&
        device.type != DEVICE_META)
        return mt__to_copy_non_blocking(self, device, dtype, format);
    return mt__to_copy(self, device, dtype, format);
}

/* op to.other(Tensor self, Tensor tensor, bool non_blocking=False, bool copy=False, *,
 *             MemoryFormat? memory_format=None) -> Tensor
 *   forms: method
 *   is:    to(self, tensor.device, tensor.dtype, non_blocking, copy, memory_format=memory_format)
 */

/* op detach(Tensor self) -> Tensor
 *   The same memory and version count, outside the graph.
 *   bits: kept
 *   d:    none
 */
static Tensor *detach(Tensor *self) { return tensor_alias(self); }

#include "generated/ops/creation/copy.inc"
