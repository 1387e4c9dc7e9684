// An einsum equation, read and checked against its operands.
#pragma once

#include "ops/op.h"

// Each letter, and each dimension of the ellipsis, is a label. Labels are numbered from 0, first
// those of the output in its order, and then those that are summed.
typedef struct {
    int count, n_output;
    int64_t sizes[MAX_DIMS];
} Labels;

typedef struct {
    uint8_t of_dim[MAX_DIMS];
} Subscripts;

// `subscripts` has room for each operand.
bool read_equation(const char *equation, TensorList operands, Labels *labels,
                   Subscripts *subscripts);
