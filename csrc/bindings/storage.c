// The base of UntypedStorage, and tensors over storages and foreign buffers.
#include "generated/bindings/storage.h"

#include "autograd/history.h"
#include "bindings/parser.h"

/* stub
 * class StorageBase:
 *     device: device
 *     def __new__(cls, nbytes: builtins.int, device: Any = ...) -> Any: ...
 *     def __buffer__(self, flags: builtins.int, /) -> memoryview: ...
 *     def nbytes(self) -> builtins.int: ...
 *     def data_ptr(self) -> builtins.int: ...
 *     def resizable(self) -> builtins.bool: ...
 *     def resize_(self, nbytes: builtins.int) -> Any: ...
 */

typedef struct {
    PyObject_HEAD
    Storage *storage;
} StorageObject;

static PyTypeObject StorageBaseType;

static Storage *storage_of(PyObject *self) { return ((StorageObject *)self)->storage; }

static PyObject *wrap_as(PyTypeObject *type, Storage *storage) {
    StorageObject *object = (StorageObject *)TRY(type->tp_alloc(type, 0));
    object->storage = storage_retain(storage);
    storage->wrapper = object;
    return (PyObject *)object;
}

// One object shows a storage at a time, so that pickle and deepcopy see which tensors share it.
static PyObject *storage_object(Storage *storage) {
    TRY(settle_storage(storage, true)); // nothing is deferred on a storage that has a wrapper
    if (storage->wrapper && Py_REFCNT(storage->wrapper) > 0) // it may be in the midst of dying
        return Py_NewRef(storage->wrapper);
    static PyObject *cls;
    if (!cls) {
        OWNED PyObject *module = TRY(PyImport_ImportModule("mytorch.storage"));
        cls = TRY(PyObject_GetAttrString(module, "UntypedStorage"));
    }
    return wrap_as((PyTypeObject *)cls, storage);
}

static PyObject *construct(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    long long nbytes;
    PyObject *place = Py_None;
    Device device = CPU_DEVICE;
    TRY(PyArg_ParseTupleAndKeywords(args, keywords, "L|O", (char *[]){"nbytes", "device", NULL},
                                    &nbytes, &place));
    if (place != Py_None && !TRY_INT(match_device(place, &device)))
        return fail(PyExc_TypeError, "device must be a torch.device or a string, not %s",
                    class_name(place));
    OWNED Tensor *bytes = TRY(tensor_empty(INTS(nbytes), DTYPE_UINT8, device));
    return wrap_as(type, bytes->storage);
}

static void dealloc(PyObject *self) {
    Storage *storage = storage_of(self);
    if (storage && storage->wrapper == self)
        storage->wrapper = NULL;
    storage_release(storage);
    Py_TYPE(self)->tp_free(self);
}

static PyObject *nbytes(PyObject *self, PyObject *unused UNUSED) {
    return PyLong_FromLongLong(storage_of(self)->nbytes);
}

static PyObject *data_ptr(PyObject *self, PyObject *unused UNUSED) {
    return PyLong_FromVoidPtr(storage_of(self)->nbytes ? storage_data(storage_of(self)) : NULL);
}

static PyObject *resizable(PyObject *self, PyObject *unused UNUSED) {
    return PyBool_FromLong(storage_of(self)->resizable && !storage_of(self)->pins);
}

static PyObject *resize_(PyObject *self, PyObject *argument) {
    int64_t size;
    if (!TRY_INT(match_int(argument, &size)) || size < 0)
        return PyErr_Format(PyExc_RuntimeError, "resize_ expects a number of bytes, but got %R",
                            argument);
    Status status = storage_resize(storage_of(self), size);
    return status == STATUS_OK ? Py_NewRef(self) : fail_status(status, NULL);
}

static PyObject *get_device(PyObject *self, void *unused UNUSED) {
    return device_object(storage_of(self)->device);
}

static int get_buffer(PyObject *self, Py_buffer *view, int flags) {
    Storage *storage = storage_of(self);
    if (storage->device.type != DEVICE_CPU) {
        set_error(PyExc_BufferError, "a storage on %s has no bytes to show",
                  device_text(storage->device).text);
        return -1;
    }
    if (PyBuffer_FillInfo(view, self, storage_data(storage), storage->nbytes, storage->read_only,
                          flags) < 0)
        return -1;
    storage->pins++;
    return 0;
}

static void release_buffer(PyObject *self, Py_buffer *view UNUSED) {
    storage_of(self)->pins--;
    storage_of(self)->writes++;
}

static PyTypeObject StorageBaseType = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "mytorch._C.StorageBase",
    .tp_doc = "The C side of mytorch.UntypedStorage.",
    .tp_basicsize = sizeof(StorageObject),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_new = construct,
    .tp_dealloc = dealloc,
    .tp_as_buffer = &(PyBufferProcs){get_buffer, release_buffer},
    .tp_methods =
        (PyMethodDef[]){
            {"nbytes", nbytes, METH_NOARGS,
             "nbytes($self, /)\n--\n\n"
             "The length in bytes."},
            {"data_ptr", data_ptr, METH_NOARGS,
             "data_ptr($self, /)\n--\n\n"
             "The address of the first byte."},
            {"resizable", resizable, METH_NOARGS,
             "resizable($self, /)\n--\n\n"
             "Whether `resize_` may change the length."},
            {"resize_", resize_, METH_O,
             "resize_($self, nbytes, /)\n--\n\n"
             "Sets the number of bytes, and keeps the leading ones."},
            {0},
        },
    .tp_getset =
        (PyGetSetDef[]){{.name = "device", .get = get_device, .doc = "Where the bytes are."}, {0}},
};

MODULE_SETUP(storage) { return add_type(module, &StorageBaseType); }

/* def untyped_storage(Tensor self) -> UntypedStorage
 *   The bytes that this tensor is a view of.
 */
static PyObject *untyped_storage(Tensor *self) { return storage_object(self->storage); }

/* def _tensor_on_storage(object storage, DType dtype, int offset, int[] size, int[]? stride=None,
 *                        bool conj=False, bool neg=False) -> Tensor
 *   A new leaf that shows the storage. The geometry must lie within it.
 *   module: _C
 */
static Tensor *on_storage(PyObject *storage, DType dtype, int64_t offset, IntList size,
                          IntList stride, bool conj, bool neg) {
    if (!PyObject_TypeCheck(storage, &StorageBaseType))
        return fail(PyExc_TypeError, "expected a storage, not %s", class_name(storage));
    if (stride.count >= 0 && stride.count != size.count)
        return fail(PyExc_RuntimeError, "unequal size length %s and stride length %s",
                    INTS_TEXT(size), INTS_TEXT(stride));
    Tensor *tensor = TRY(tensor_on_storage(storage_of(storage), dtype, offset, size, stride.items));
    tensor->conj = conj && is_complex(dtype);
    tensor->neg = neg;
    return tensor;
}

/* def _set_from_tensor(Tensor self, Tensor source) -> Tensor
 *   Makes `self` show the memory of `source`, as an in-place change.
 *   module: _C
 */
static Tensor *set_from_tensor(Tensor *self, Tensor *source) {
    TRY(check_same_dtype("set_", "the tensor", self, "its source", source));
    if (!same_device(self->device, source->device))
        return fail(PyExc_RuntimeError,
                    "set_: Attempted to set the storage of a tensor on device \"%s\" to a storage "
                    "on different device \"%s\"",
                    device_text(self->device).text, device_text(source->device).text);
    TRY(check_in_place(self, is_recording() && needs_grad(self)));
    if (self->grad_fn || (is_recording() && needs_grad(source)))
        return fail(PyExc_NotImplementedError,
                    "set_: autograd cannot follow this change; detach() the tensors first");
    if (!same_shape(self, source))
        self->accumulator = NULL; // it expects gradients of the old shape
    TRY(tensor_set_data(self, source));
    bump_version(self);
    return RETAIN(self);
}

static void release_memoryview(void *data UNUSED, int64_t size UNUSED, void *memoryview) {
    Py_DECREF(memoryview);
}

/* def frombuffer(object buffer, *, DType dtype, int count=-1, int offset=0,
 *                bool requires_grad=False) -> Tensor
 *   A 1-D tensor that shares the memory of a buffer, from `offset` bytes in.
 */
static Tensor *frombuffer(PyObject *buffer, DType dtype, int64_t count, int64_t offset,
                          bool requires_grad) {
    if (!PyObject_CheckBuffer(buffer))
        return fail(PyExc_ValueError,
                    "frombuffer: a %s object does not implement Python buffer protocol.",
                    class_name(buffer));
    OWNED PyObject *memoryview = TRY(PyMemoryView_FromObject(buffer));
    const Py_buffer *view = PyMemoryView_GET_BUFFER(memoryview);
    int64_t size = dtype_size(dtype), available = view->len - offset;
    if (!PyBuffer_IsContiguous(view, 'C'))
        return fail(PyExc_ValueError, "frombuffer: the buffer must be contiguous");
    if (view->len == 0 || count == 0)
        return fail(PyExc_ValueError,
                    "frombuffer: both buffer length (%zd) and count (%ld) must not be 0", view->len,
                    count);
    if (offset < 0 || available <= 0)
        return fail(PyExc_ValueError,
                    "frombuffer: offset (%ld bytes) must be non-negative and less than buffer "
                    "length (%zd bytes)",
                    offset, view->len);
    if (count < 0 && available % size)
        return fail(PyExc_ValueError,
                    "frombuffer: buffer length (%ld bytes) after offset (%ld bytes) must be a "
                    "multiple of element size (%ld)",
                    available, offset, size);
    if (count > available / size)
        return fail(PyExc_ValueError,
                    "frombuffer: %ld elements of %ld bytes after offset %ld must not be greater "
                    "than actual buffer length (%zd bytes)",
                    count, size, offset, view->len);
    count = count < 0 ? available / size : count;
    Storage *storage = storage_borrow((char *)view->buf + offset, count * size, CPU_DEVICE,
                                      release_memoryview, memoryview);
    if (!storage)
        return fail_status(STATUS_RUNTIME_ERROR, NULL);
    Py_INCREF(memoryview);
    storage->read_only = view->readonly;
    OWNED Tensor *tensor = tensor_on_storage(storage, dtype, 0, INTS(count), NULL);
    storage_release(storage);
    return tensor && set_requires_grad(tensor, requires_grad) ? RETAIN(tensor) : NULL;
}

#include "generated/bindings/storage.inc"
