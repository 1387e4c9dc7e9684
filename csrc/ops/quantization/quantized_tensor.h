// The two slots of a QuantizedTensor, for the calls that are too short to bear Python's overhead.
#pragma once

#include "tensor/tensor.h"

// The numbers of a Grid, which is the tuple (dtype, scale, zero point, axis).
typedef struct {
    PyObject *dtype; // borrowed
    double scale;
    int64_t zero_point;
} PlainGrid;

// False, without an exception, for a grid per channel and for any other object.
bool is_plain_grid(PyObject *grid, PlainGrid *numbers);

// The codes of a tensor that is quantized per tensor, or NULL without an exception.
Tensor *plain_codes(PyObject *tensor, PlainGrid *numbers);

PyObject *on_grid(Tensor *codes, PyObject *grid);
