// Registering hooks.
#pragma once

#include "tensor/errors.h"

// Puts the hook in the table, an OrderedDict, and returns its RemovableHandle.
PyObject *add_hook(PyObject *table, PyObject *hook);
