// Finding elements of strided arrays by their number. This serves kernels whose work cannot be cut
// into launches of a Walk each, so they count in an `Index` type, which is int64 if it has to be.
#pragma once

#include "cuda/kernels/walk.h"

// A Divider that also serves 64-bit numbers.
typedef struct {
    int64_t value;
    uint32_t magic, shift;
} Divisor;

enum { STRIDED_DIMS = 25, STRIDED_OPERANDS = 3 };

// Merged dimensions, the innermost first. There is at least one.
typedef struct {
    int ndim;
    struct {
        Divisor size;
        int64_t strides[STRIDED_OPERANDS]; // in elements
    } dims[STRIDED_DIMS];
} Strided;
