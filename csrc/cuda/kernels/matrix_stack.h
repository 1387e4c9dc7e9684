#pragma once

#include "core/common.h"

typedef struct {
    char **addresses;
    char *first;
    int64_t step, count; // the step is in bytes
} AddressArguments;

// Both stacks are dense and column-major. `rows` and `columns` are those of the output.
typedef struct {
    void *out;
    const void *in;
    int64_t numel, rows, columns, in_rows, in_size;
    bool adjoint;
} CornerArguments;
