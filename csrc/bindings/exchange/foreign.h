// Memory that another library owns.
#pragma once

#include "bindings/objects.h"

typedef struct {
    char *data; // the first element
    Device device;
    DType dtype;
    IntList sizes;
    const int64_t *strides; // in elements, and perhaps negative; NULL if contiguous
    bool read_only;
} ForeignArray;

// A tensor that shows the array, or a copy of it where strides are negative. Whatever the outcome,
// `release` is called once: when the memory is no longer needed.
Tensor *tensor_from_foreign(const ForeignArray *array, bool may_copy, Deleter release, void *owner);

extern PyBufferProcs tensor_buffer_slots; // buffer.c
