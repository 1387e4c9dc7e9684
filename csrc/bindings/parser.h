// The one argument parser, driven by an operator's parameter table.
#pragma once

#include "bindings/binding.h"
#include "bindings/objects.h"

// A call as the interpreter passes it.
typedef struct {
    PyObject *self; // NULL for a function
    PyObject *const *args;
    Py_ssize_t count;
    PyObject *names; // of the keyword arguments that follow the positional ones, or NULL
} Call;

enum { PARSED_NUMBERS = 96 };

typedef struct {
    Value values[MAX_PARAMS];
    PyObject *out, *layout, *requires_grad, *pin_memory; // borrowed, and NULL if not given
    bool saw_subclass;
    int n_owned, n_numbers;
    PyObject *owned[2 * MAX_PARAMS]; // what the values borrow from
    int64_t numbers[PARSED_NUMBERS]; // room for short lists
} Parsed;

static inline void parsed_release(Parsed *parsed) {
    while (parsed->n_owned) {
        PyObject *object = parsed->owned[--parsed->n_owned];
        Py_DECREF(object);
    }
}

// With `explain` set to the function's name, a mismatch raises TypeError and is MATCH_ERROR.
Match parse_call(Parsed *parsed, const Overload *overload, const Call *call, const char *explain);

static inline Py_ssize_t keyword_count(const Call *call) {
    return call->names ? PyTuple_GET_SIZE(call->names) : 0;
}

// The last part of the name of an object's class.
const char *class_name(PyObject *object);
