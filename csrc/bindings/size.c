// The Size class: a tuple of integers that stays a Size when sliced, joined or repeated.
#include "bindings/parser.h"

/* stub
 * class Size(tuple[builtins.int, ...]):
 *     def numel(self) -> builtins.int: ...
 *     @overload
 *     def __getitem__(self, index: SupportsIndex, /) -> builtins.int: ...
 *     @overload
 *     def __getitem__(self, index: slice, /) -> Size: ...
 *     def __add__(self, other: tuple[builtins.int, ...], /) -> Size: ...
 */

static PyTypeObject SizeType;

static PyObject *fill(PyObject *empty, IntList items) {
    OWNED PyObject *tuple = TRY(empty);
    for (int64_t i = 0; i < items.count; i++)
        PyTuple_SET_ITEM(tuple, i, TRY(PyLong_FromLongLong(items.items[i])));
    return Py_NewRef(tuple);
}

PyObject *ints_tuple(IntList items) { return fill(PyTuple_New(items.count), items); }

PyObject *size_object(IntList sizes) {
    OWNED PyObject *size = TRY(fill(SizeType.tp_alloc(&SizeType, sizes.count), sizes));
#if PY_VERSION_HEX >= 0x030E0000
    ((PyTupleObject *)size)->ob_hash = -1;
#endif
    return Py_NewRef(size);
}

static PyObject *from_iterable(PyObject *iterable) {
    OWNED PyObject *items = TRY(PySequence_Tuple(iterable));
    // A size that jit.trace follows makes a Size of its own, which keeps it.
    for (Py_ssize_t i = 0; i < Py_SIZE(items); i++) {
        PyObject *item = PyTuple_GET_ITEM(items, i);
        if (!PyLong_Check(item) && PyObject_HasAttrString((PyObject *)Py_TYPE(item), "_size_of"))
            return PyObject_CallMethod(item, "_size_of", "(O)", items);
    }
    OWNED PyObject *buffer =
        TRY(PyByteArray_FromStringAndSize(NULL, Py_SIZE(items) * (Py_ssize_t)sizeof(int64_t)));
    int64_t *sizes = (int64_t *)PyByteArray_AS_STRING(buffer);
    for (Py_ssize_t i = 0; i < Py_SIZE(items); i++)
        if (!TRY_INT(match_int(PyTuple_GET_ITEM(items, i), &sizes[i])))
            return fail(PyExc_TypeError,
                        "torch.Size() takes an iterable of 'int' (item %zd is '%s')", i,
                        class_name(PyTuple_GET_ITEM(items, i)));
    return size_object((IntList){sizes, Py_SIZE(items)});
}

static PyObject *construct(PyTypeObject *type UNUSED, PyObject *args, PyObject *keywords) {
    PyObject *iterable = NULL;
    TRY(PyArg_ParseTupleAndKeywords(args, keywords, "|O:Size", (char *[]){"", NULL}, &iterable));
    return iterable ? from_iterable(iterable) : size_object(EMPTY_INTS);
}

// Takes over the result of one of tuple's own operations.
static PyObject *as_size(PyObject *result) {
    if (result && PyTuple_CheckExact(result))
        REPLACE(result, from_iterable(result));
    return result;
}

static PyObject *subscript(PyObject *self, PyObject *index) {
    return as_size(PyTuple_Type.tp_as_mapping->mp_subscript(self, index));
}
static PyObject *repeat(PyObject *self, Py_ssize_t times) {
    return as_size(PyTuple_Type.tp_as_sequence->sq_repeat(self, times));
}

static PyObject *add(PyObject *a, PyObject *b) {
    if (!PyTuple_Check(a) || !PyTuple_Check(b))
        Py_RETURN_NOTIMPLEMENTED;
    return as_size(PyTuple_Type.tp_as_sequence->sq_concat(a, b));
}

static PyObject *repr(PyObject *self) {
    OWNED PyObject *list = TRY(PySequence_List(self));
    return PyUnicode_FromFormat("torch.Size(%R)", list);
}

static PyObject *numel(PyObject *self, PyObject *unused UNUSED) {
    PyObject *total = PyLong_FromLong(1);
    for (Py_ssize_t i = 0; total && i < Py_SIZE(self); i++)
        REPLACE(total, PyNumber_Multiply(total, PyTuple_GET_ITEM(self, i)));
    return total;
}

static PyObject *reduce(PyObject *self, PyObject *unused UNUSED) {
    return Py_BuildValue("O(N)", &SizeType, PySequence_Tuple(self));
}

static PyTypeObject SizeType = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "mytorch.Size",
    .tp_doc = "The shape of a tensor.",
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_new = construct,
    .tp_repr = repr,
    .tp_as_number = &(PyNumberMethods){.nb_add = add},
    .tp_as_sequence = &(PySequenceMethods){.sq_repeat = repeat},
    .tp_as_mapping = &(PyMappingMethods){.mp_subscript = subscript},
    .tp_methods =
        (PyMethodDef[]){
            {"numel", numel, METH_NOARGS,
             "numel($self, /)\n--\n\n"
             "How many elements a tensor of this shape has."},
            {"__reduce__", reduce, METH_NOARGS, NULL},
            {0},
        },
};

MODULE_SETUP(size) {
    SizeType.tp_base = &PyTuple_Type;
    return add_type(module, &SizeType);
}
