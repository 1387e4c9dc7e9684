// One step of a reduction: a block of values is folded into running totals.
#pragma once

#include "core/dtype.h"
#include "core/params/reduce.h"

typedef struct {
    ReduceKind kind;
    DType dtype; // int64, 32- or 64-bit inexact, bool for extremes, bfloat16 for those and sums
    bool along_lines; // the values of one output are packed; otherwise the outputs are
    const void *values;
    int64_t step; // elements between packed lines
    int64_t outputs, length;
    void *totals;        // an int64, double or complex128 per output
    const void *centers; // for REDUCE_SQUARES: one per output, of `dtype`
    int64_t *places;     // if not NULL: where each extreme first occurs,
    int64_t first;       // given that the block starts at this place
} Fold;
