// tensor[index] and tensor[index] = value.
#pragma once

#include "tensor/errors.h"

PyObject *get_item(PyObject *self, PyObject *index);
int set_item(PyObject *self, PyObject *index, PyObject *value); // `value` is NULL for `del`
