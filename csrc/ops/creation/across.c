// Only dense bytes travel between devices. The copy kernel of one side or the other makes up for a
// different dtype, shape or layout.
#include "generated/ops/creation/across.h"

#include "ops/creation/across.h"
#include "tensor/transfer.h"

// The host converts this many elements sooner than a GPU gets a kernel under way.
enum { FEW_ELEMENTS = 1 << 14 };

static bool same_layout(const Tensor *a, const Tensor *b) {
    for (int d = 0; d < a->ndim; d++)
        if (a->sizes[d] > 1 && a->strides[d] != b->strides[d])
            return false;
    return true;
}

static bool converts_at_source(const Tensor *self, const Tensor *source, bool non_blocking) {
    if (!is_dense(source))
        return true;
    bool to_host = self->device.type == DEVICE_CPU, from_host = source->device.type == DEVICE_CPU;
    if (non_blocking && is_page_locked(to_host ? self : source))
        return to_host; // the host cannot wait for the data, nor read it ahead of the stream
    if (self->numel <= FEW_ELEMENTS)
        return !to_host;
    return dtype_size(self->dtype) < dtype_size(source->dtype) || !from_host;
}

bool copy_across(Tensor *self, Tensor *source, bool non_blocking) {
    if (self->numel == 0)
        return true;
    if (source->ndim == 0 && source->device.type == DEVICE_CPU && !is_page_locked(source)) {
        OWNED Tensor *number = TRY(tensor_empty(EMPTY_INTS, self->dtype, CPU_DEVICE));
        TRY(run_copy(number, source));
        return self->numel == 1
                   ? transfer_bytes(self, number, non_blocking)
                   : run_fill(self, scalar_load(TRY(tensor_data(number)), self->dtype));
    }
    bool fits = is_dense(self) && same_shape(self, source);
    if (fits && self->dtype == source->dtype && same_layout(self, source))
        return transfer_bytes(self, source, non_blocking);
    if (fits && converts_at_source(self, source, non_blocking)) {
        OWNED Tensor *ready = TRY(tensor_empty_as(self, self->dtype, source->device, FORMAT_NONE));
        return run_copy(ready, source) && transfer_bytes(self, ready, non_blocking);
    }
    OWNED Tensor *sent = TRY(is_dense(source) ? RETAIN(source) : tensor_empty_like(source));
    if (sent != source)
        TRY(run_copy(sent, source));
    OWNED Tensor *arrived = TRY(tensor_empty_as(sent, sent->dtype, self->device, FORMAT_NONE));
    return transfer_bytes(arrived, sent, non_blocking) && run_copy(self, arrived);
}

/* op _pin_memory(Tensor self) -> Tensor
 *   forms:  none
 *   node:   PinMemoryBackward0
 *   d self: grad
 */
static Tensor *pinned_copy(Tensor *self) {
    OWNED Tensor *layout = TRY(tensor_empty_as(self, self->dtype, META_DEVICE, FORMAT_PRESERVE));
    OWNED Tensor *result = TRY(tensor_empty_pinned(shape_of(self), layout->strides, self->dtype));
    TRY(run_copy(result, self));
    return RETAIN(result);
}

/* def pin_memory(Tensor self, Device? device=None) -> Tensor
 *   This tensor if it is in page-locked memory, and otherwise a copy that is.
 *   forms: method
 */
static Tensor *pin_memory(Tensor *self, Device device) {
    if (device.type && device.type != DEVICE_CUDA)
        return fail(PyExc_RuntimeError, "pin_memory: cannot pin for %s, only for cuda",
                    device_text(device).text);
    if (self->device.type != DEVICE_CPU)
        return fail(PyExc_RuntimeError,
                    "cannot pin a tensor on %s: only dense CPU tensors can be pinned",
                    device_text(self->device).text);
    return is_page_locked(self) ? RETAIN(self) : mt__pin_memory(self);
}

/* def is_pinned(Tensor self, Device? device=None) -> bool
 *   Whether the data is in page-locked memory, which a GPU can copy while the host goes on.
 *   forms: method
 */
static PyObject *is_pinned(Tensor *self, Device device) {
    return PyBool_FromLong(is_page_locked(self) && (!device.type || device.type == DEVICE_CUDA));
}

/* def cuda(Tensor self, Device? device=None, bool non_blocking=False, *,
 *          MemoryFormat? memory_format=None) -> Tensor
 *   This tensor if it is on the GPU, which by default is the current one, and otherwise a copy.
 *   forms: method
 */
static Tensor *to_cuda(Tensor *self, Device device, bool non_blocking, MemoryFormat format) {
    device = device_or(device, (Device){DEVICE_CUDA, -1});
    if (device.type != DEVICE_CUDA)
        return fail(PyExc_RuntimeError, "cuda(): Invalid device, must be cuda device, not %s",
                    device_text(device).text);
    return mt_to(self, device, DTYPE_NONE, non_blocking, false, format);
}

#include "generated/ops/creation/across.inc"
