#include "generated/bindings/overrides.h"

#include "bindings/overrides.h"
#include "tensor/attribute.h"

static PyObject *attribute_name, *disabled_marker;

MODULE_SETUP(overrides) {
    attribute_name = TRY(PyUnicode_InternFromString("__torch_function__"));
    disabled_marker = TRY(attribute_of(module, "_disabled_torch_function_impl"));
    return true;
}

bool class_overrides(PyObject *object) {
    PyObject *method = _PyType_Lookup(Py_TYPE(object), attribute_name);
    return method && method != disabled_marker;
}

// How far into lists, tuples and slices overriders are looked for.
enum { FLAT, NESTED, DEEP = 3 };

typedef struct {
    PyObject *const *items;
    Py_ssize_t count;
} Contents;

static Contents contents_of(PyObject *object) {
    if (PyTuple_Check(object) || PyList_Check(object))
        return (Contents){PySequence_Fast_ITEMS(object), Py_SIZE(object)};
    return PySlice_Check(object) ? (Contents){&((PySliceObject *)object)->start, 3} : (Contents){0};
}

static bool any_override(PyObject *const *objects, Py_ssize_t count, int depth) {
    for (Py_ssize_t i = 0; i < count; i++) {
        if (has_override(objects[i]))
            return true;
        Contents inner = depth ? contents_of(objects[i]) : (Contents){0};
        if (inner.count && any_override(inner.items, inner.count, depth - 1))
            return true;
    }
    return false;
}

bool is_overridden(const Call *call) {
    return has_function_mode() || (call->self && has_override(call->self)) ||
           any_override(call->args, call->count + keyword_count(call), NESTED);
}

COLD bool failed_on_override(const Call *call) {
    if (!PyErr_ExceptionMatches(PyExc_Exception))
        return false;
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback); // looking in a type may clear it
    bool found = any_override(call->args, call->count + keyword_count(call), DEEP);
    PyErr_Restore(type, value, traceback);
    if (found)
        PyErr_Clear();
    return found;
}

// Keeps one object of each class, in the order met, but subclasses before their parents.
static bool collect(PyObject *found, PyObject *const *objects, Py_ssize_t count, int depth) {
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *object = objects[i];
        if (!has_override(object)) {
            Contents inner = depth ? contents_of(object) : (Contents){0};
            TRY(collect(found, inner.items, inner.count, depth - 1));
            continue;
        }
        Py_ssize_t at = 0, size = PyList_GET_SIZE(found);
        while (at < size && !PyType_IsSubtype(Py_TYPE(object), Py_TYPE(PyList_GET_ITEM(found, at))))
            at++;
        if (at == size || Py_TYPE(PyList_GET_ITEM(found, at)) != Py_TYPE(object))
            TRY_INT(PyList_Insert(found, at, object));
    }
    return true;
}

/* def _push_on_torch_function_stack(object mode) -> None
 *   module: _C
 */
static bool push_mode(PyObject *mode) {
    if (!thread_state.function_modes)
        thread_state.function_modes = TRY(PyList_New(0));
    return PyList_Append(thread_state.function_modes, mode) == 0;
}

/* def _pop_torch_function_stack() -> object
 *   module: _C
 */
static PyObject *pop_mode(void) {
    PyObject *modes = thread_state.function_modes;
    if (!modes)
        return fail(PyExc_RuntimeError,
                    "trying to pop from an empty stack of TorchFunctionMode objects");
    Py_ssize_t last = PyList_GET_SIZE(modes) - 1;
    OWNED PyObject *mode = Py_NewRef(PyList_GET_ITEM(modes, last));
    TRY_INT(PyList_SetSlice(modes, last, last + 1, NULL));
    if (!PyList_GET_SIZE(modes))
        Py_CLEAR(thread_state.function_modes);
    return Py_NewRef(mode);
}

static PyObject *ask(PyObject *overrider, PyObject *function, PyObject *types, PyObject *args,
                     PyObject *keywords) {
    return PyObject_CallMethodObjArgs(overrider, attribute_name, function, types, args, keywords,
                                      NULL);
}

// The mode is off the stack while it runs, so that it can call the function itself.
static PyObject *ask_mode(PyObject *function, PyObject *types, PyObject *args, PyObject *keywords) {
    OWNED PyObject *mode = TRY(pop_mode());
    PyObject *result = ask(mode, function, types, args, keywords), *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    bool restored = push_mode(mode);
    if (type || restored)
        PyErr_Restore(type, value, traceback);
    if (!restored)
        Py_CLEAR(result);
    return result;
}

static PyObject *ask_all(PyObject *function, PyObject *overriders, PyObject *args,
                         PyObject *keywords) {
    Py_ssize_t count = PyList_GET_SIZE(overriders);
    OWNED PyObject *types = TRY(PyTuple_New(count));
    for (Py_ssize_t i = 0; i < count; i++)
        PyTuple_SET_ITEM(types, i, Py_NewRef(Py_TYPE(PyList_GET_ITEM(overriders, i))));
    for (Py_ssize_t i = has_function_mode() ? -1 : 0; i < count; i++) {
        PyObject *result =
            i < 0 ? ask_mode(function, types, args, keywords)
                  : ask(PyList_GET_ITEM(overriders, i), function, types, args, keywords);
        if (result != Py_NotImplemented)
            return result;
        Py_DECREF(result);
    }
    return PyErr_Format(
        PyExc_TypeError,
        "no implementation found for %R on types that implement __torch_function__: %R", function,
        types);
}

PyObject *call_overrides(PyObject *function, const Call *call) {
    int lead = call->self != NULL;
    OWNED PyObject *overriders = TRY(PyList_New(0));
    TRY(collect(overriders, &call->self, lead, FLAT));
    TRY(collect(overriders, call->args, call->count + keyword_count(call), NESTED));
    if (!PyList_GET_SIZE(overriders) && !has_function_mode())
        TRY(collect(overriders, call->args, call->count + keyword_count(call), DEEP));
    OWNED PyObject *args = TRY(PyTuple_New(lead + call->count));
    for (Py_ssize_t i = -lead; i < call->count; i++)
        PyTuple_SET_ITEM(args, i + lead, Py_NewRef(i < 0 ? call->self : call->args[i]));
    OWNED PyObject *keywords = TRY(PyDict_New());
    for (Py_ssize_t i = 0; i < keyword_count(call); i++)
        TRY_INT(PyDict_SetItem(keywords, PyTuple_GET_ITEM(call->names, i),
                               call->args[call->count + i]));
    return ask_all(function, overriders, args, keywords);
}

PyObject *call_method_overrides(const char *name, const Call *call) {
    OWNED PyObject *method = TRY(attribute_of((PyObject *)&TensorBaseType, name));
    return call_overrides(method, call);
}

/* def _has_torch_function(object relevant_args) -> bool
 *   Whether a mode is active or any of the arguments overrides __torch_function__.
 *   module: _C
 */
static PyObject *has_torch_function(PyObject *relevant_args) {
    OWNED PyObject *items = TRY(PySequence_Fast(relevant_args, "expected a sequence of arguments"));
    return PyBool_FromLong(has_function_mode() ||
                           any_override(PySequence_Fast_ITEMS(items), Py_SIZE(items), FLAT));
}

/* def _handle_torch_function(object func, object relevant_args, object args, object kwargs) -> object
 *   Hands a call of a function written in Python to the mode and the overriding arguments.
 *   module: _C
 */
static PyObject *handle_torch_function(PyObject *func, PyObject *relevant_args, PyObject *args,
                                       PyObject *kwargs) {
    OWNED PyObject *items = TRY(PySequence_Tuple(relevant_args));
    OWNED PyObject *overriders = TRY(PyList_New(0));
    TRY(collect(overriders, PySequence_Fast_ITEMS(items), Py_SIZE(items), FLAT));
    return ask_all(func, overriders, args, kwargs);
}

/* def _disabled_torch_function_impl(object func, object types, object args=None, object kwargs=None) -> object
 *   As a class's __torch_function__, makes its instances behave as plain tensors.
 *   module: _C
 */
static PyObject *disabled_impl(PyObject *func, PyObject *types UNUSED, PyObject *args,
                               PyObject *kwargs) {
    if (kwargs != Py_None && !PyDict_Check(kwargs))
        return fail(PyExc_TypeError, "kwargs must be a dict, not %s", class_name(kwargs));
    OWNED PyObject *positional = TRY(args == Py_None ? PyTuple_New(0) : PySequence_Tuple(args));
    SCOPED_SET(thread_state.overrides,
               (OverrideState)max_int(thread_state.overrides, OVERRIDES_MODES_ONLY));
    return PyObject_Call(func, positional, kwargs == Py_None ? NULL : kwargs);
}

/* def _exchange_override_state(int state) -> int
 *   0 enables __torch_function__, 1 only that of modes, 2 none. Returns the state before.
 *   module: _C
 */
static PyObject *exchange_override_state(int64_t state) {
    if (state < OVERRIDES_ENABLED || state > OVERRIDES_DISABLED)
        return fail(PyExc_ValueError, "the override state must be 0, 1 or 2, but got %ld", state);
    OverrideState before = thread_state.overrides;
    thread_state.overrides = state;
    return PyLong_FromLong(before);
}

#include "generated/bindings/overrides.inc"
