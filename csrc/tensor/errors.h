// Ownership and failure. Arguments are borrowed and results are owned. A function fails by
// returning NULL, false or (where it returns an index) -1, with a Python exception set.
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "core/status.h"

// Releases the variable's reference at the end of its scope.
#define OWNED __attribute__((cleanup(release_variable)))

INLINE void release_variable(void *variable) {
    PyObject *object;
    memcpy(&object, variable, sizeof(PyObject *));
    Py_XDECREF(object);
}

// Yields the pointer or bool, or fails the enclosing function, which returns a pointer or a bool.
#define TRY(expression) TRY_UNLESS(expression, PASTE(tried_, __COUNTER__), == 0)
// The same for an integer that is negative on failure.
#define TRY_INT(expression) TRY_UNLESS(expression, PASTE(tried_, __COUNTER__), < 0)
#define TRY_UNLESS(expression, value, failed)                                                      \
    ({                                                                                             \
        __auto_type value = (expression);                                                          \
        if (UNLIKELY(value failed))                                                                \
            return NULL;                                                                           \
        value;                                                                                     \
    })

// A new reference, of the same type. NULL stays NULL.
#define RETAIN(object) ((__typeof__(object))Py_XNewRef((PyObject *)(object)))

// Points an OWNED variable at a new reference, and then releases the old one.
#define REPLACE(variable, value)                                                                   \
    do {                                                                                           \
        __typeof__(variable) fresh_ = (value);                                                     \
        PyObject *stale_ = (PyObject *)(variable);                                                 \
        (variable) = fresh_;                                                                       \
        Py_XDECREF(stale_);                                                                        \
    } while (0)

COLD PRINTF_LIKE(2, 3) void set_error(PyObject *type, const char *format, ...);
COLD void set_status_error(Status status, const char *context);

// mytorch.OutOfMemoryError and mytorch.AcceleratorError, which the bindings make at import.
extern PyObject *out_of_memory_error, *accelerator_error;

// `return fail(...)` raises, in a function that returns a pointer or a bool.
#define fail(...) (set_error(__VA_ARGS__), NULL)
#define fail_status(status, context) (set_status_error(status, context), NULL)

// TRY for a call that returns a Status.
#define TRY_OK(call)                                                                               \
    do {                                                                                           \
        Status status_ = (call);                                                                   \
        if (UNLIKELY(status_ != STATUS_OK))                                                        \
            return fail_status(status_, NULL);                                                     \
    } while (0)

// False if the warning filter turned the warning into an exception.
COLD PRINTF_LIKE(2, 3) bool warn(PyObject *category, const char *format, ...);

// Releases a link of a chain that may be longer than the C stack is deep.
void release_link(void *object);
