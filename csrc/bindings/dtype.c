// The dtype class and its singletons.
#include "generated/bindings/dtype.h"

#include "bindings/binding.h"
#include "bindings/objects.h"

/* stub
 * class dtype:
 *     is_floating_point: builtins.bool
 *     is_complex: builtins.bool
 *     is_signed: builtins.bool
 *     itemsize: builtins.int
 *     def to_real(self) -> dtype: ...
 *     def to_complex(self) -> dtype: ...
 * _dtypes: dict[builtins.str, dtype]
 * qint8: dtype
 * quint8: dtype
 * qint32: dtype
 */

typedef struct {
    PyObject_HEAD
    DType dtype;
    const char *quantized_name;
} DTypeObject;

static PyTypeObject DTypeType;
static DTypeObject singletons[DTYPE_COUNT];

// No operator takes these. They label the codes of a QuantizedTensor, which is written in Python.
static DTypeObject quantized[] = {{.dtype = DTYPE_INT8, .quantized_name = "qint8"},
                                  {.dtype = DTYPE_UINT8, .quantized_name = "quint8"},
                                  {.dtype = DTYPE_INT32, .quantized_name = "qint32"}};

static DType value_of(PyObject *self) { return ((DTypeObject *)self)->dtype; }

static const char *name_of(PyObject *self) {
    const char *name = ((DTypeObject *)self)->quantized_name;
    return name ? name : dtype_name(value_of(self));
}

PyObject *dtype_object(DType dtype) {
    return Py_NewRef(dtype ? (PyObject *)&singletons[dtype] : Py_None);
}

Match match_dtype(PyObject *object, DType *dtype) {
    PyTypeObject *type = (PyTypeObject *)object;
    if (Py_TYPE(object) == &DTypeType && UNLIKELY(((DTypeObject *)object)->quantized_name)) {
        PyErr_Format(PyExc_NotImplementedError,
                     "a tensor of %R needs a scale and a zero point: use quantize_per_tensor",
                     object);
        return MATCH_ERROR;
    }
    *dtype = Py_TYPE(object) == &DTypeType ? value_of(object)
             : type == &PyFloat_Type       ? DTYPE_FLOAT64
             : type == &PyLong_Type        ? DTYPE_INT64
             : type == &PyBool_Type        ? DTYPE_BOOL
             : type == &PyComplex_Type     ? DTYPE_COMPLEX128
                                           : DTYPE_NONE;
    if (!*dtype && strcmp(Py_TYPE(object)->tp_name, "_AbsentDType") == 0) { // see _placeholders
        PyErr_Format(PyExc_NotImplementedError, "mytorch does not have %R yet", object);
        return MATCH_ERROR;
    }
    return *dtype ? MATCH_YES : MATCH_NO;
}

// Programs write this text to their configuration files, so it is PyTorch's.
static PyObject *repr(PyObject *self) { return PyUnicode_FromFormat("torch.%s", name_of(self)); }

// Pickle stores a name, and finds the singleton under it.
static PyObject *reduce(PyObject *self, PyObject *unused UNUSED) {
    return PyUnicode_FromString(name_of(self));
}

static PyObject *to_real(PyObject *self, PyObject *unused UNUSED) {
    return is_complex(value_of(self)) ? dtype_object(real_dtype(value_of(self))) : Py_NewRef(self);
}

static PyObject *to_complex(PyObject *self, PyObject *unused UNUSED) {
    DType paired = complex_dtype(value_of(self));
    return paired ? dtype_object(paired)
                  : fail(PyExc_RuntimeError, "%s has no complex counterpart", name_of(self));
}

static PyObject *get_is_floating(PyObject *self, void *unused UNUSED) {
    return PyBool_FromLong(is_floating(value_of(self)));
}
static PyObject *get_is_complex(PyObject *self, void *unused UNUSED) {
    return PyBool_FromLong(is_complex(value_of(self)));
}
static PyObject *get_is_signed(PyObject *self, void *unused UNUSED) {
    return PyBool_FromLong(dtype_info[value_of(self)].is_signed);
}
static PyObject *get_itemsize(PyObject *self, void *unused UNUSED) {
    return PyLong_FromLongLong(dtype_size(value_of(self)));
}
static PyObject *get_module(PyObject *self UNUSED, void *unused UNUSED) {
    return PyUnicode_FromString("mytorch");
}

static PyTypeObject DTypeType = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "mytorch.dtype",
    .tp_doc = "The type of a tensor's elements.",
    .tp_basicsize = sizeof(DTypeObject),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .tp_repr = repr,
    .tp_methods =
        (PyMethodDef[]){
            {"__reduce__", reduce, METH_NOARGS, NULL},
            {"to_real", to_real, METH_NOARGS,
             "to_real($self, /)\n--\n\n"
             "The dtype of a complex number's parts, or this one."},
            {"to_complex", to_complex, METH_NOARGS,
             "to_complex($self, /)\n--\n\n"
             "The complex dtype of this precision."},
            {0},
        },
    .tp_getset =
        (PyGetSetDef[]){
            {.name = "is_floating_point",
             .get = get_is_floating,
             .doc = "Whether it is real and floating."},
            {.name = "is_complex",
             .get = get_is_complex,
             .doc = "Whether it has an imaginary part."},
            {.name = "is_signed", .get = get_is_signed, .doc = "Whether it has negative values."},
            {.name = "itemsize", .get = get_itemsize, .doc = "The bytes in one element."},
            {.name = "__module__", .get = get_module},
            {0},
        },
};

MODULE_SETUP(dtype) {
    TRY(add_type(module, &DTypeType));
    OWNED PyObject *by_name = TRY(PyDict_New());
    for (int dtype = DTYPE_BOOL; dtype < DTYPE_COUNT; dtype++) {
        singletons[dtype].dtype = dtype;
        TRY_INT(PyDict_SetItemString(by_name, dtype_name(dtype),
                                     PyObject_Init((PyObject *)&singletons[dtype], &DTypeType)));
    }
    for (DTypeObject *each = quantized; each < quantized + COUNT_OF(quantized); each++)
        TRY_INT(PyModule_AddObjectRef(module, each->quantized_name,
                                      PyObject_Init((PyObject *)each, &DTypeType)));
    return PyModule_AddObjectRef(module, "_dtypes", by_name) == 0;
}

/* def get_default_dtype() -> dtype
 *   The dtype of new floating tensors.
 */
static PyObject *get_default_dtype(void) { return dtype_object(default_dtype); }

/* def set_default_dtype(DType d) -> None
 *   Sets the dtype of new floating tensors, for all threads.
 */
static bool set_default_dtype(DType dtype) {
    if (!is_floating(dtype) || dtype_info[dtype].storage_only)
        return fail(PyExc_TypeError,
                    "only floating-point types are supported as the default type, but got %s",
                    dtype_name(dtype));
    default_dtype = dtype;
    return true;
}

#include "generated/bindings/dtype.inc"
