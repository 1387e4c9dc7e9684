// The class TensorBase, and its registration of mytorch.Tensor.
#include "generated/bindings/tensor_type.h"

#include "bindings/exchange/foreign.h"
#include "bindings/indexing.h"
#include "bindings/overrides.h"
#include "ops/deferral/session.h"

/* stub TensorBase
 * def __bool__(self) -> builtins.bool: ...
 * def __int__(self) -> builtins.int: ...
 * def __index__(self) -> builtins.int: ...
 * def __float__(self) -> builtins.float: ...
 * def __len__(self) -> builtins.int: ...
 * def __buffer__(self, flags: builtins.int, /) -> memoryview: ...
 */

static PyObject *read_number(PyObject *self, const char *slot) {
    if (has_override(self))
        return call_method_overrides(slot, &(Call){self, NULL, 0, NULL});
    Tensor *tensor = (Tensor *)self;
    Scalar value;
    if (tensor->numel != 1)
        return fail(
            PyExc_ValueError,
            "only one element tensors can be converted to Python scalars, but the shape is %s",
            SHAPE_TEXT(tensor));
    if (UNLIKELY(thread_state.deferring))
        TRY(announce_break(slot));
    TRY(read_scalar(tensor, &value));
    if (value.imag != 0)
        return fail(PyExc_RuntimeError,
                    "value cannot be converted to a real type without overflow: %s",
                    scalar_text(value).text);
    return scalar_to_python(value.kind == KIND_COMPLEX ? scalar_float(value.real) : value);
}

static PyObject *to_int(PyObject *self) {
    OWNED PyObject *number = TRY(read_number(self, "__int__"));
    return PyNumber_Long(number);
}

static PyObject *to_float(PyObject *self) {
    OWNED PyObject *number = TRY(read_number(self, "__float__"));
    return PyNumber_Float(number);
}

static PyObject *to_index(PyObject *self) {
    Tensor *tensor = (Tensor *)self;
    if (tensor->numel != 1 || is_inexact(tensor->dtype))
        return fail(PyExc_TypeError,
                    "only integer tensors of a single element can be converted to an index, but "
                    "got %s of shape %s",
                    dtype_name(tensor->dtype), SHAPE_TEXT(tensor));
    return to_int(self);
}

static int to_bool(PyObject *self) {
    Tensor *tensor = (Tensor *)self;
    Scalar value;
    if (has_override(self)) {
        OWNED PyObject *answer = call_method_overrides("__bool__", &(Call){self, NULL, 0, NULL});
        return answer ? PyObject_IsTrue(answer) : -1;
    }
    if (tensor->numel != 1) {
        set_error(PyExc_RuntimeError,
                  "Boolean value of Tensor with %s is ambiguous: its shape is %s",
                  tensor->numel ? "more than one value" : "no values", SHAPE_TEXT(tensor));
        return -1;
    }
    if (UNLIKELY(thread_state.deferring) && !announce_break("bool"))
        return -1;
    return read_scalar(tensor, &value) ? !scalar_equals(value, 0) : -1;
}

static Py_ssize_t length(PyObject *self) {
    if (((Tensor *)self)->ndim)
        return ((Tensor *)self)->sizes[0];
    set_error(PyExc_TypeError, "len() of a 0-d tensor");
    return -1;
}

static Py_hash_t hash(PyObject *self) { return (Py_hash_t)((uintptr_t)self >> 4); }

static PyNumberMethods number_slots = {
    .nb_bool = to_bool, .nb_int = to_int, .nb_float = to_float, .nb_index = to_index};
static PyMappingMethods mapping_slots = {
    .mp_length = length, .mp_subscript = get_item, .mp_ass_subscript = set_item};

PyTypeObject TensorBaseType = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "mytorch._C.TensorBase",
    .tp_doc = "The C side of mytorch.Tensor.",
    .tp_basicsize = sizeof(Tensor),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC,
    .tp_dictoffset = offsetof(Tensor, dict),
    .tp_weaklistoffset = offsetof(Tensor, weaklist),
    .tp_dealloc = tensor_dealloc,
    .tp_traverse = tensor_traverse,
    .tp_clear = tensor_clear,
    .tp_as_number = &number_slots,
    .tp_as_mapping = &mapping_slots,
    .tp_as_buffer = &tensor_buffer_slots,
    .tp_richcompare = compare_slot,
    .tp_hash = hash,
    .tp_getset = tensor_properties,
};

static PyObject *init_subclass(PyObject *cls, PyObject *args, PyObject *keywords) {
    if (tensor_class && !PyType_IsSubtype((PyTypeObject *)cls, tensor_class))
        return fail(PyExc_RuntimeError, "Cannot subclass _TensorBase directly: subclass Tensor");
    if (((PyTypeObject *)cls)->tp_as_sequence) // or C code would take a 0-d tensor for a sequence
        ((PyTypeObject *)cls)->tp_as_sequence->sq_item = NULL;
    OWNED PyObject *parent =
        TRY(PyObject_CallFunctionObjArgs((PyObject *)&PySuper_Type, &TensorBaseType, cls, NULL));
    OWNED PyObject *inherited = TRY(PyObject_GetAttrString(parent, "__init_subclass__"));
    return PyObject_Call(inherited, args, keywords);
}

static bool guard_subclassing(void) {
    static PyMethodDef definition = {"__init_subclass__",
                                     (PyCFunction)(void (*)(void))init_subclass,
                                     METH_VARARGS | METH_KEYWORDS | METH_CLASS, NULL};
    OWNED PyObject *method = TRY(PyDescr_NewClassMethod(&TensorBaseType, &definition));
    TRY_INT(PyDict_SetItemString(TensorBaseType.tp_dict, definition.ml_name, method));
    PyType_Modified(&TensorBaseType);
    return true;
}

MODULE_SETUP(tensor_type) {
    fill_number_slots(&number_slots);
    TensorBaseType.tp_methods = tensor_methods;
    TRY(add_type(module, &TensorBaseType));
    TRY(guard_subclassing());
    return PyModule_AddObjectRef(module, "_TensorBase", (PyObject *)&TensorBaseType) == 0;
}

/* def _set_tensor_class(object cls) -> None
 *   Names the class of every operator's result. Called once, at import.
 *   module: _C
 */
static bool set_tensor_class(PyObject *cls) {
    PyTypeObject *type = (PyTypeObject *)cls;
    if (tensor_class || !PyType_Check(cls) || type->tp_base != &TensorBaseType ||
        type->tp_basicsize != sizeof(Tensor))
        return fail(
            PyExc_RuntimeError,
            "the tensor class is set once, to a direct subclass of TensorBase without slots");
    tensor_class = RETAIN(type);
    type->tp_dealloc = tensor_dealloc;
    return true;
}

static Tensor *alias_in_class(Tensor *self, PyObject *cls) {
    if (!PyType_Check(cls) || !PyType_IsSubtype((PyTypeObject *)cls, tensor_class))
        return fail(PyExc_TypeError, "cls must be a subclass of Tensor, but got a %s",
                    class_name(cls));
    return tensor_alias_as(self, (PyTypeObject *)cls);
}

/* def _make_subclass(object cls, Tensor data, bool requires_grad=False) -> Any
 *   A leaf of class `cls` that shares the memory of `data`.
 *   module: _C
 */
static Tensor *make_subclass(PyObject *cls, Tensor *data, bool requires_grad) {
    OWNED Tensor *result = TRY(alias_in_class(data, cls));
    TRY(set_requires_grad(result, requires_grad));
    return RETAIN(result);
}

/* def _as_subclass(Tensor self, object cls) -> Any
 *   A view of class `cls` that stays in the graph.
 *   module: _C
 */
static Tensor *as_subclass(Tensor *self, PyObject *cls) {
    OWNED Tensor *view = TRY(mt_alias(self));
    Tensor *result = TRY(alias_in_class(view, cls));
    result->grad_fn = RETAIN(view->grad_fn);
    result->base = hold(view->base);
    result->base_history = view->base_history;
    result->origin = view->origin;
    return result;
}

#include "generated/bindings/tensor_type.inc"
