// Sharing memory with NumPy arrays, in both directions.
#include "generated/bindings/numpy.h"

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#include <numpy/arrayobject.h>

#include "bindings/parser.h"

static const int numpy_types[DTYPE_COUNT] = {
    [DTYPE_BOOL] = NPY_BOOL,           [DTYPE_UINT8] = NPY_UINT8,
    [DTYPE_INT8] = NPY_INT8,           [DTYPE_INT16] = NPY_INT16,
    [DTYPE_INT32] = NPY_INT32,         [DTYPE_INT64] = NPY_INT64,
    [DTYPE_UINT16] = NPY_UINT16,       [DTYPE_UINT32] = NPY_UINT32,
    [DTYPE_UINT64] = NPY_UINT64,       [DTYPE_FLOAT16] = NPY_HALF,
    [DTYPE_FLOAT32] = NPY_FLOAT32,     [DTYPE_FLOAT64] = NPY_FLOAT64,
    [DTYPE_COMPLEX64] = NPY_COMPLEX64, [DTYPE_COMPLEX128] = NPY_COMPLEX128,
};

static bool has_numpy_type(DType dtype) {
    return dtype == DTYPE_BOOL || numpy_types[dtype] != NPY_BOOL;
}

// An object can be one of NumPy's only if NumPy is loaded, and then binding to it is cheap.
static bool may_be_numpy(PyObject *object) {
    for (PyTypeObject *type = Py_TYPE(object); type && !PyArray_API; type = type->tp_base)
        if (strncmp(type->tp_name, "numpy.", 6) == 0 && _import_array() < 0)
            PyErr_Clear();
    return PyArray_API;
}

bool is_numpy_array(PyObject *object) { return may_be_numpy(object) && PyArray_Check(object); }

static DType dtype_from_number(int number) {
    number = number == NPY_LONGLONG ? NPY_INT64 : number == NPY_ULONGLONG ? NPY_UINT64 : number;
    for (int dtype = DTYPE_BOOL; dtype < DTYPE_COUNT; dtype++)
        if (numpy_types[dtype] == number)
            return dtype;
    return DTYPE_NONE;
}

DType numpy_dtype_of(PyObject *object) {
    if (is_numpy_array(object))
        return dtype_from_number(PyArray_TYPE((PyArrayObject *)object));
    if (!PyArray_API || !PyArray_IsScalar(object, Generic))
        return DTYPE_NONE;
    OWNED PyArray_Descr *description = PyArray_DescrFromScalar(object);
    if (!description)
        PyErr_Clear();
    return description ? dtype_from_number(description->type_num) : DTYPE_NONE;
}

static void release_array(void *data UNUSED, int64_t nbytes UNUSED, void *array) {
    Py_DECREF(array);
}

// Why a tensor cannot show this memory, or NULL. `reversed` alone is mended by a copy.
static const char *obstacle(PyArrayObject *array, bool *reversed) {
    *reversed = false;
    for (int d = 0; d < PyArray_NDIM(array); d++) {
        if (PyArray_DIM(array, d) > 1 && PyArray_STRIDE(array, d) % PyArray_ITEMSIZE(array))
            return "its strides are not a multiple of the element size";
        *reversed |= PyArray_STRIDE(array, d) < 0 && PyArray_DIM(array, d) > 1;
    }
    if (!PyArray_ISNOTSWAPPED(array))
        return "its byte order is different from the native byte order";
    return PyArray_ISALIGNED(array) ? NULL : "its data is not aligned";
}

Tensor *tensor_from_numpy(PyObject *object, bool may_copy) {
    DType dtype = numpy_dtype_of(object);
    OWNED PyArrayObject *array = (PyArrayObject *)Py_NewRef(object);
    if (!dtype)
        return (Tensor *)PyErr_Format(
            PyExc_TypeError,
            "can't convert np.ndarray of type %S: only bool, integers, floats and complex numbers",
            PyArray_DESCR(array));
    bool reversed;
    const char *problem = obstacle(array, &reversed);
    if (problem && !may_copy)
        return fail(PyExc_ValueError,
                    "cannot share the memory of this NumPy array: %s. Use tensor() to copy it.",
                    problem);
    if (problem || reversed) {
        int flags = NPY_ARRAY_CARRAY | NPY_ARRAY_ENSURECOPY;
        REPLACE(array, (PyArrayObject *)TRY(PyArray_FromArray(
                           array, PyArray_DescrFromType(numpy_types[dtype]), flags)));
    }
    IntList sizes = {PyArray_DIMS(array), PyArray_NDIM(array)};
    int64_t strides[NPY_MAXDIMS];
    for (int d = 0; d < sizes.count; d++)
        strides[d] = max_int(PyArray_STRIDE(array, d) / dtype_size(dtype), 0);
    Storage *storage =
        storage_borrow(PyArray_DATA(array), strides_extent(sizes, strides) * dtype_size(dtype),
                       CPU_DEVICE, release_array, array);
    if (!storage)
        return fail_status(STATUS_RUNTIME_ERROR, NULL);
    Py_INCREF(array);
    storage->read_only = !PyArray_ISWRITEABLE(array);
    Tensor *tensor = tensor_on_storage(storage, dtype, 0, sizes, strides);
    storage_release(storage);
    return tensor;
}

/* def from_numpy(object ndarray) -> Tensor
 *   A tensor that shares the array's memory. An array with negative strides is copied.
 */
static Tensor *from_numpy(PyObject *array) {
    if (!is_numpy_array(array))
        return fail(PyExc_TypeError, "expected np.ndarray (got %s)", class_name(array));
    return tensor_from_numpy(array, false);
}

static void unpin(PyObject *capsule) {
    Storage *storage = PyCapsule_GetPointer(capsule, NULL);
    storage->pins--;
    storage_release(storage);
}

static PyObject *share_as_array(Tensor *self) {
    TRY_INT(PyArray_ImportNumPyAPI());
    npy_intp strides[MAX_DIMS];
    for (int d = 0; d < self->ndim; d++)
        strides[d] = self->strides[d] * dtype_size(self->dtype);
    void *data = TRY(tensor_exposed_data(self));
    int flags = self->storage->read_only ? 0 : NPY_ARRAY_WRITEABLE;
    OWNED PyObject *array =
        TRY(PyArray_New(&PyArray_Type, self->ndim, self->sizes, numpy_types[self->dtype], strides,
                        data, 0, flags, NULL));
    PyObject *pin = TRY(PyCapsule_New(self->storage, NULL, unpin));
    storage_retain(self->storage)->pins++;
    TRY_INT(PyArray_SetBaseObject((PyArrayObject *)array, pin));
    return Py_NewRef(array);
}

/* def numpy(Tensor self, *, bool force=False) -> NDArray[Any]
 *   An array that shares this tensor's memory. With `force` it detaches, and copies if it must.
 */
static PyObject *to_numpy(Tensor *self, bool force) {
    if (!has_numpy_type(self->dtype))
        return fail(PyExc_TypeError, "Got unsupported ScalarType %s: NumPy has no such type",
                    dtype_info[self->dtype].legacy_name);
    bool pending = self->conj || self->neg;
    if (force) {
        SCOPED_SET(thread_state.grad_disabled, true);
        OWNED Tensor *plain =
            TRY(mt_to(self, CPU_DEVICE, DTYPE_NONE, false, pending, FORMAT_PRESERVE));
        return share_as_array(plain);
    }
    if (self->device.type != DEVICE_CPU)
        return fail(PyExc_TypeError,
                    "can't convert %s device type tensor to numpy. Use Tensor.cpu() to copy the "
                    "tensor to host memory first.",
                    device_text(self->device).text);
    if (needs_grad(self) && !thread_state.grad_disabled)
        return fail(PyExc_RuntimeError, "Can't call numpy() on Tensor that requires grad. Use "
                                        "tensor.detach().numpy() instead.");
    if (pending)
        return fail(PyExc_RuntimeError,
                    "Can't call numpy() on Tensor that has %s bit set. Use "
                    "tensor.resolve_%s().numpy() instead.",
                    self->conj ? "conjugate" : "negative", self->conj ? "conj" : "neg");
    return share_as_array(self);
}

#include "generated/bindings/numpy.inc"
