// The named tuples that operators such as `max` return. Each class is made at its first use.
#include "generated/bindings/return_types.h"

#include "bindings/binding.h"

static PyObject *repr(PyObject *self, PyObject *unused UNUSED) {
    OWNED PyObject *module = TRY(PyImport_ImportModule("mytorch.return_types"));
    return PyObject_CallMethod(module, "_describe", "(O)", self);
}

static PyTypeObject *class_of(NamedResult *named) {
    static PyMethodDef method = {"__repr__", repr, METH_NOARGS, NULL};
    if (!named->type) {
        OWNED PyObject *type = (PyObject *)TRY(PyStructSequence_NewType(&named->description));
        OWNED PyObject *descriptor = TRY(PyDescr_NewMethod((PyTypeObject *)type, &method));
        TRY_INT(PyObject_SetAttrString(type, "__repr__", descriptor));
        named->type = (PyTypeObject *)Py_NewRef(type);
    }
    return named->type;
}

PyObject *name_fields(NamedResult *named, PyObject *tuple) {
    PyObject *result = TRY(PyStructSequence_New(TRY(class_of(named))));
    for (int i = 0; i < named->description.n_in_sequence; i++)
        PyStructSequence_SET_ITEM(result, i, Py_NewRef(PyTuple_GET_ITEM(tuple, i)));
    return result;
}

/* def _return_types() -> list[type]
 *   module: _C
 */
static PyObject *return_types(void) {
    OWNED PyObject *classes = TRY(PyList_New(0));
    for (NamedResult *const *named = named_results; *named; named++)
        TRY_INT(PyList_Append(classes, (PyObject *)TRY(class_of(*named))));
    return Py_NewRef(classes);
}

#include "generated/bindings/return_types.inc"
