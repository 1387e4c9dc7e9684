// The contexts that switch __torch_function__ off.
#include "bindings/binding.h"

/* stub
 * class DisableTorchFunction:
 *     def __enter__(self) -> None: ...
 *     def __exit__(self, *details: object) -> None: ...
 * class DisableTorchFunctionSubclass:
 *     def __enter__(self) -> None: ...
 *     def __exit__(self, *details: object) -> None: ...
 */

typedef struct {
    PyObject_HEAD
    OverrideState outer;
} Guard;

static PyTypeObject DisableAllType;

static PyObject *enter(PyObject *self, PyObject *unused UNUSED) {
    OverrideState wanted =
        Py_TYPE(self) == &DisableAllType ? OVERRIDES_DISABLED : OVERRIDES_MODES_ONLY;
    ((Guard *)self)->outer = thread_state.overrides;
    thread_state.overrides = max_int(thread_state.overrides, wanted);
    Py_RETURN_NONE;
}

static PyObject *leave(PyObject *self, PyObject *details UNUSED) {
    thread_state.overrides = ((Guard *)self)->outer;
    Py_RETURN_NONE;
}

static PyMethodDef methods[] = {
    {"__enter__", enter, METH_NOARGS, NULL}, {"__exit__", leave, METH_VARARGS, NULL}, {0}};

#define GUARD_CLASS(name, doc)                                                                     \
    {PyVarObject_HEAD_INIT(NULL, 0).tp_name = "mytorch._C." name,                                  \
     .tp_doc = name "()\n--\n\n" doc,                                                              \
     .tp_basicsize = sizeof(Guard),                                                                \
     .tp_flags = Py_TPFLAGS_DEFAULT,                                                               \
     .tp_new = PyType_GenericNew,                                                                  \
     .tp_methods = methods}

static PyTypeObject DisableAllType =
    GUARD_CLASS("DisableTorchFunction", "A context that ignores every `__torch_function__`.");
static PyTypeObject DisableSubclassesType =
    GUARD_CLASS("DisableTorchFunctionSubclass",
                "A context that ignores the `__torch_function__` of arguments, but not of modes.");

MODULE_SETUP(override_guards) {
    return add_type(module, &DisableAllType) && add_type(module, &DisableSubclassesType);
}
