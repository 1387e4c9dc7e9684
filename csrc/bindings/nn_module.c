// The two hot paths of nn.Module: reading a parameter, buffer or submodule, and calling a module
// that has no hooks. Module stays a plain Python class, which holds these as methods.
#include "generated/bindings/nn_module.h"

#include "bindings/binding.h"
#include "bindings/parser.h"

/* stub
 * _module_call: Any
 * _module_getattr: Any
 */

enum { MEMBER_TABLE_COUNT = 3, HOOK_TABLE_COUNT = 4 };

static struct {
    PyObject *member_tables[MEMBER_TABLE_COUNT], *hook_tables[HOOK_TABLE_COUNT];
    PyObject *getattr, *getattribute, *call, *call_impl, *forward;
} names;

static PyObject *stock_getattr, *stock_getattribute, *stock_call, *stock_call_impl;
static PyObject *note_failure, *global_hook_tables;

// Attributes

// NULL without an exception if the table lacks the name.
static PyObject *look_up(PyObject *table, PyObject *name) {
    if (LIKELY(PyDict_CheckExact(table)))
        return Py_XNewRef(PyDict_GetItemWithError(table, name));
    OWNED PyObject *mapping = Py_NewRef(table); // its methods may take it out of the module
    return PySequence_Contains(mapping, name) > 0 ? PyObject_GetItem(mapping, name) : NULL;
}

static PyObject *find_member(PyObject *self, PyObject *name) {
    OWNED PyObject *fields = TRY(PyObject_GenericGetDict(self, NULL));
    for (int i = 0; i < MEMBER_TABLE_COUNT; i++) {
        PyObject *table = PyDict_GetItemWithError(fields, names.member_tables[i]);
        PyObject *member = table ? look_up(table, name) : NULL;
        if (member || PyErr_Occurred())
            return member;
    }
    return PyErr_Format(PyExc_AttributeError, "'%s' object has no attribute '%U'",
                        Py_TYPE(self)->tp_name, name);
}

static PyObject *call_special(PyObject *method, PyObject *self, PyObject *name) {
    OWNED PyObject *held = Py_NewRef(method);
    descrgetfunc bind = Py_TYPE(held)->tp_descr_get;
    OWNED PyObject *bound =
        TRY(bind ? bind(held, self, (PyObject *)Py_TYPE(self)) : Py_NewRef(held));
    return PyObject_CallOneArg(bound, name);
}

// What Python does for a class with __getattr__, without making an AttributeError on the way.
static PyObject *get_attribute(PyObject *self, PyObject *name) {
    PyObject *ordinary = _PyObject_GenericGetAttrWithDict(self, name, NULL, true);
    if (ordinary || PyErr_Occurred())
        return ordinary;
    PyObject *fallback = _PyType_Lookup(Py_TYPE(self), names.getattr);
    return fallback && fallback != stock_getattr ? call_special(fallback, self, name)
                                                 : find_member(self, name);
}

// Module.__getattr__. Its first use gives the class the faster slot. Python restores its own slot
// whenever __getattr__ or __getattribute__ is assigned on the class or on a base.
static PyObject *module_getattr(PyObject *self, PyObject *name) {
    PyTypeObject *type = Py_TYPE(self);
    if (!PyUnicode_Check(name))
        return fail(PyExc_TypeError, "attribute name must be string, not '%s'", class_name(name));
    if (type->tp_getattro != get_attribute && PyType_HasFeature(type, Py_TPFLAGS_HEAPTYPE) &&
        _PyType_Lookup(type, names.getattr) &&
        _PyType_Lookup(type, names.getattribute) == stock_getattribute)
        type->tp_getattro = get_attribute;
    return find_member(self, name);
}

// Calls

static bool is_empty_table(PyObject *table) {
    return table && PyDict_Check(table) && PyDict_GET_SIZE(table) == 0;
}

// Whether `_call_impl` would do nothing but call `forward`.
static bool is_plain_call(PyObject *self, PyObject *fields) {
    for (int i = 0; i < HOOK_TABLE_COUNT; i++)
        if (!is_empty_table(PyTuple_GET_ITEM(global_hook_tables, i)) ||
            !is_empty_table(PyDict_GetItemWithError(fields, names.hook_tables[i])))
            return false;
    return _PyType_Lookup(Py_TYPE(self), names.call_impl) == stock_call_impl &&
           !PyDict_GetItemWithError(fields, names.call_impl);
}

// The error is the user's, so a failure to annotate it is dropped.
COLD static void annotate_error(PyObject *self) {
    if (PY_VERSION_HEX < 0x030B0000 || !PyErr_ExceptionMatches(PyExc_Exception))
        return;
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    PyErr_NormalizeException(&type, &error, &traceback);
    if (traceback) {
        OWNED PyObject *done =
            PyObject_CallFunctionObjArgs(note_failure, self, error, traceback, NULL);
        if (!done)
            PyErr_Clear();
    }
    PyErr_Restore(type, error, traceback);
}

static PyObject *call_module(PyObject *self, PyObject *args, PyObject *kwargs) {
    OWNED PyObject *fields = TRY(PyObject_GenericGetDict(self, NULL));
    PyObject *name = is_plain_call(self, fields) ? names.forward : names.call_impl;
    OWNED PyObject *method = TRY(PyObject_GetAttr(self, name));
    PyObject *result = PyObject_Call(method, args, kwargs);
    if (UNLIKELY(!result))
        annotate_error(self);
    return result;
}

// Module.__call__. Like __getattr__, it gives a class that does not override it a direct slot.
static PyObject *module_call(PyObject *self, PyObject *args, PyObject *kwargs) {
    PyTypeObject *type = Py_TYPE(self);
    if (!global_hook_tables)
        return fail(PyExc_RuntimeError, "mytorch.nn has not been imported");
    if (_PyType_Lookup(type, names.call) == stock_call)
        type->tp_call = call_module;
    return call_module(self, args, kwargs);
}

/* def _set_module_callbacks(object call_impl, object note_failure, object global_hooks) -> None
 *   Names what calling a module falls back on, and the four tables of hooks on all modules.
 *   module: _C
 */
static bool set_module_callbacks(PyObject *call_impl, PyObject *note, PyObject *global_hooks) {
    if (!PyTuple_Check(global_hooks) || PyTuple_GET_SIZE(global_hooks) != HOOK_TABLE_COUNT)
        return fail(PyExc_TypeError, "global_hooks must be a tuple of %d dicts", HOOK_TABLE_COUNT);
    REPLACE(stock_call_impl, Py_NewRef(call_impl));
    REPLACE(note_failure, Py_NewRef(note));
    REPLACE(global_hook_tables, Py_NewRef(global_hooks));
    return true;
}

static bool intern_names(void) {
    static const char *const members[] = {"_parameters", "_buffers", "_modules"};
    static const char *const hooks[] = {"_forward_pre_hooks", "_forward_hooks",
                                        "_backward_pre_hooks", "_backward_hooks"};
    for (int i = 0; i < MEMBER_TABLE_COUNT; i++)
        names.member_tables[i] = TRY(PyUnicode_InternFromString(members[i]));
    for (int i = 0; i < HOOK_TABLE_COUNT; i++)
        names.hook_tables[i] = TRY(PyUnicode_InternFromString(hooks[i]));
    names.getattr = TRY(PyUnicode_InternFromString("__getattr__"));
    names.getattribute = TRY(PyUnicode_InternFromString("__getattribute__"));
    names.call = TRY(PyUnicode_InternFromString("__call__"));
    names.forward = TRY(PyUnicode_InternFromString("forward"));
    names.call_impl = TRY(PyUnicode_InternFromString("_call_impl"));
    return true;
}

MODULE_SETUP(nn_module) {
    static PyMethodDef getattr = {
        "__getattr__", module_getattr, METH_O,
        "__getattr__($self, name, /)\n--\n\nThe parameter, buffer or submodule of this name."};
    static PyMethodDef call = {
        "__call__", (PyCFunction)(void (*)(void))module_call, METH_VARARGS | METH_KEYWORDS,
        "__call__($self, /, *args, **kwargs)\n--\n\nRuns `forward` between the module's hooks."};
    TRY(intern_names());
    stock_getattribute = _PyType_Lookup(&PyBaseObject_Type, names.getattribute);
    stock_getattr = TRY(PyDescr_NewMethod(&PyBaseObject_Type, &getattr));
    stock_call = TRY(PyDescr_NewMethod(&PyBaseObject_Type, &call));
    TRY_INT(PyModule_AddObjectRef(module, "_module_getattr", stock_getattr));
    return PyModule_AddObjectRef(module, "_module_call", stock_call) == 0;
}

#include "generated/bindings/nn_module.inc"
