#pragma once

#include "cuda/kernels/walk.h"

enum { TRANSPOSE_TILE = 32, TRANSPOSE_THREADS = 256 };

// Matrices whose rows are contiguous in the output and whose columns are in the input. `corners`
// walks over their tiles, with tile columns and tile rows as its first two dimensions.
typedef struct {
    Walk corners;
    int64_t columns, rows;
    int64_t out_row_step, in_column_step; // in elements
} TransposeArguments;
