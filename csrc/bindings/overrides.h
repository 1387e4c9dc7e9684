// __torch_function__: tensor subclasses, tensor-like objects and modes take over a call.
#pragma once

#include "bindings/parser.h"

bool class_overrides(PyObject *object);

// Whether the object takes over calls at present.
static inline bool has_override(PyObject *object) {
    return Py_TYPE(object) != tensor_class && class_overrides(object) &&
           thread_state.overrides == OVERRIDES_ENABLED;
}

static inline bool has_function_mode(void) {
    return thread_state.function_modes && thread_state.overrides != OVERRIDES_DISABLED;
}

// Whether a mode or any argument, or an item of a list or tuple among them, takes this call over.
bool is_overridden(const Call *call);

// After a call has raised: whether an overrider is anywhere in its arguments, such as a traced size
// in a slice or in nested data. If so, the exception is cleared. Calls that succeed never pay for
// this search.
bool failed_on_override(const Call *call);

// `function` is what the overriders see as called.
PyObject *call_overrides(PyObject *function, const Call *call);

// The same for a method of TensorBase, given by name.
PyObject *call_method_overrides(const char *name, const Call *call);
