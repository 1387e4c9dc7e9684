// The buffer protocol of tensors.
#include "bindings/exchange/foreign.h"
#include "bindings/overrides.h"

static const char *const formats[DTYPE_COUNT] = {
    [DTYPE_BOOL] = "?",       [DTYPE_UINT8] = "B",       [DTYPE_INT8] = "b",
    [DTYPE_INT16] = "h",      [DTYPE_INT32] = "i",       [DTYPE_INT64] = "l",
    [DTYPE_UINT16] = "H",     [DTYPE_UINT32] = "I",      [DTYPE_UINT64] = "L",
    [DTYPE_FLOAT16] = "e",    [DTYPE_FLOAT32] = "f",     [DTYPE_FLOAT64] = "d",
    [DTYPE_COMPLEX64] = "Zf", [DTYPE_COMPLEX128] = "Zd",
};

// The tensor may get other data or another shape while the buffer is in use.
typedef struct {
    Storage *storage;
    Py_ssize_t dims[];
} Shown;

// NumPy asks for a buffer first and calls __array__ only when refused, so whatever that method
// refuses, or a subclass might handle otherwise, is refused here.
static const char *obstacle(Tensor *self) {
    return self->device.type != DEVICE_CPU  ? "is not on the CPU; use cpu()"
           : needs_grad(self)               ? "requires grad; use detach()"
           : self->conj || self->neg        ? "is lazily conjugated or negated; use clone()"
           : !formats[self->dtype]          ? "has a dtype without a format; use view(uint8)"
           : has_override((PyObject *)self) ? "overrides __torch_function__; use numpy()"
                                            : NULL;
}

static bool suits_request(const Py_buffer *view, int flags) {
#define ASKED(flag) ((flags & (flag)) == (flag))
    char order = ASKED(PyBUF_C_CONTIGUOUS) || !ASKED(PyBUF_STRIDES) ? 'C'
                 : ASKED(PyBUF_F_CONTIGUOUS)                        ? 'F'
                 : ASKED(PyBUF_ANY_CONTIGUOUS)                      ? 'A'
                                                                    : 0;
    if (view->readonly && ASKED(PyBUF_WRITABLE))
        return fail(PyExc_BufferError, "the tensor's memory is read-only; use clone()");
    return !order || PyBuffer_IsContiguous(view, order) ||
           fail(PyExc_BufferError, "the tensor is not contiguous in the order asked for (%c)",
                order);
#undef ASKED
}

static bool fill_buffer(Tensor *self, Py_buffer *view, int flags) {
    const char *problem = obstacle(self);
    if (problem) // the TypeError of an object without buffers, which is what probes catch
        return fail(PyExc_TypeError, "a bytes-like object is required, not a tensor that %s",
                    problem);
    void *data = TRY(tensor_exposed_data(self));
    Py_ssize_t size = dtype_size(self->dtype), bytes;
    if (__builtin_mul_overflow(self->numel, size, &bytes))
        return fail(PyExc_BufferError, "the shape %s is too large for a buffer", SHAPE_TEXT(self));
    Shown *shown = PyMem_Malloc(sizeof(Shown) + 2 * sizeof(Py_ssize_t) * self->ndim);
    if (!shown)
        return PyErr_NoMemory();
    Py_buffer full = {.buf = data,
                      .len = bytes,
                      .itemsize = size,
                      .readonly = self->storage->read_only,
                      .ndim = self->ndim,
                      .format = flags & PyBUF_FORMAT ? (char *)formats[self->dtype] : NULL,
                      .shape = shown->dims,
                      .strides = shown->dims + self->ndim,
                      .internal = shown};
    for (int d = 0; d < self->ndim; d++) {
        full.shape[d] = self->sizes[d];
        // Only a stride that is never stepped along can overflow.
        if (__builtin_mul_overflow(self->strides[d], size, &full.strides[d]))
            full.strides[d] = 0;
    }
    if (!suits_request(&full, flags)) {
        PyMem_Free(shown);
        return false;
    }
    if ((flags & PyBUF_STRIDES) != PyBUF_STRIDES || !full.ndim)
        full.strides = NULL;
    if (!(flags & PyBUF_ND) || !full.ndim)
        full.shape = NULL;
    if (!(flags & PyBUF_ND))
        full.ndim = 1;
    full.obj = Py_NewRef(self);
    shown->storage = storage_retain(self->storage);
    shown->storage->pins++;
    *view = full;
    return true;
}

static int get_buffer(PyObject *self, Py_buffer *view, int flags) {
    view->obj = NULL;
    return fill_buffer((Tensor *)self, view, flags) ? 0 : -1;
}

static void release_buffer(PyObject *self UNUSED, Py_buffer *view) {
    Shown *shown = view->internal;
    shown->storage->pins--;
    shown->storage->writes++;
    storage_release(shown->storage);
    PyMem_Free(shown);
}

PyBufferProcs tensor_buffer_slots = {get_buffer, release_buffer};
