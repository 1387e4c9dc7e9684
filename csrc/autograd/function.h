// Operators whose forward and backward are written in Python: autograd.Function.
#pragma once

#include "autograd/node.h"

// The `ctx` of one call, which is also its node. It has an edge per tensor argument.
typedef struct {
    Node node;
    PyObject *dict, *needs_input_grad;
    PyObject *to_save, *dirty_tensors, *non_differentiable; // tuples that forward may set
    char materialize_grads;
    int n_arguments;
    bool *takes_tensor; // per argument
} FunctionContext;

extern PyTypeObject FunctionContextType;

// Calls `forward(ctx, *args)`, or `forward(*args)` and then `setup_context` if that is not NULL.
// `type` derives from FunctionContextType, and its `apply` method is the backward.
PyObject *apply_function(PyTypeObject *type, PyObject *forward, PyObject *setup_context,
                         PyObject *args);
