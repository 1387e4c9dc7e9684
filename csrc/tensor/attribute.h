// Attributes by a C name. PyObject_GetAttrString makes a new string each time, which misses the
// interpreter's method cache and evicts one of its entries.
#pragma once

#include "tensor/errors.h"

static inline PyObject *attribute_of(PyObject *object, const char *name) {
    OWNED PyObject *interned = TRY(PyUnicode_InternFromString(name));
    return PyObject_GetAttr(object, interned);
}
