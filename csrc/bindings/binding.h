// How generated tables describe what Python can call, and the functions that serve them.
#pragma once

#include "ops/op.h"

// The class of a result with named fields, made on first use.
typedef struct {
    PyStructSequence_Desc description;
    PyTypeObject *type;
} NamedResult;

extern NamedResult *const named_results[]; // ends with NULL

// A new instance of the named tuple, with the items of a plain one.
PyObject *name_fields(NamedResult *named, PyObject *tuple);

typedef struct {
    const Operator *op;
    bool in_place;
    bool takes_out;
    bool factory; // also takes layout=, requires_grad= and pin_memory=
    NamedResult *named;
} Overload;

// One Python name. Its overloads are tried in order.
typedef struct {
    const char *name, *module;
    int count;
    const Overload *overloads;
} Binding;

typedef struct {
    const char *name;
    PyMethodDef *functions;
} Namespace;

#define FAST_CALL(name, function, doc)                                                             \
    {name, (PyCFunction)(void (*)(void))(function), METH_FASTCALL | METH_KEYWORDS, doc}

// MODULE_SETUP(name) { ... } runs once at import, to add types or constants to `module`.
#define MODULE_SETUP(name) bool setup_##name(PyObject *module UNUSED)
typedef bool (*ModuleSetup)(PyObject *module);

extern PyMethodDef *const tensor_methods;
extern PyGetSetDef tensor_properties[];
extern const Namespace namespaces[];
extern const ModuleSetup module_setups[];
extern const Operator *const comparison_operators[6];
void fill_number_slots(PyNumberMethods *slots);

// call.c
PyObject *call_function(const Binding *binding, PyObject *const *args, Py_ssize_t count,
                        PyObject *names);
PyObject *call_method(const Binding *binding, PyObject *self, PyObject *const *args,
                      Py_ssize_t count, PyObject *names);
PyObject *get_property(PyObject *self, void *property);
int set_property(PyObject *self, PyObject *value, void *property);

// slots.c
PyObject *unary_slot(const Operator *op, PyObject *self);
PyObject *binary_slot(const Operator *op, PyObject *a, PyObject *b, const char *reflected);
PyObject *in_place_slot(const Operator *op, PyObject *self, PyObject *other);
PyObject *compare_slot(PyObject *self, PyObject *other, int comparison);

// module.c: the object that holds the functions of a namespace, such as "mytorch" or "nn".
PyObject *namespace_object(const char *name);

// Readies a static type and adds it to the module under the last part of its name.
bool add_type(PyObject *module, PyTypeObject *type);
