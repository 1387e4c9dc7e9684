// The operator hook. While `thread_state.observed` is set, a Python object hears of each operator
// call, backward node and product on this thread. Otherwise each of these costs one test of a flag.
#pragma once

#include "tensor/tuple.h"

// Takes an object with the methods of profiler/_observer.py, or None.
void set_observer(PyObject *observer);

// `subject` is an operator's name or a node, and `inputs` a tuple. Nothing is observed meanwhile.
bool observe_begin(PyObject *subject, PyObject *inputs);

// `result` may be NULL. An exception that is set stays so.
bool observe_end(PyObject *result);

bool observe_flops(const char *kernel, double flops);
