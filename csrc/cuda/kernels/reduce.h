#pragma once

#include "cuda/kernels/strided.h"
#include "cuda/kernels/teams.h"

typedef struct {
    const void *in, *centers;
    void *out;              // [parts, outputs]
    int64_t *places;        // likewise
    const int64_t *origins; // in a second pass: the places that the first found, laid out like `in`
    int64_t outputs, count; // `count` values go into each output
    double divisor;
    bool root;
    Split split;
    Strided kept;    // over `in` and `out`
    Strided reduced; // over `in`
} ReduceArguments;
