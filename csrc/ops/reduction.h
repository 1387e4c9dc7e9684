// The shapes of a reduction.
#pragma once

#include "ops/op.h"

typedef struct {
    DimMask dims;
    Shape kept;    // the input's shape with 1 at each reduced dimension, as kernels want it
    int64_t count; // how many elements go into each result
} Reduction;

// An empty or absent `dim` means all dimensions.
bool plan_reduction(const char *name, const Tensor *self, IntList dim, Reduction *reduction);

// Gives a new contiguous tensor of the kept shape its final shape, and returns a new reference.
Tensor *finish_reduction(Tensor *result, const Reduction *reduction, bool keepdim);

// Spreads a reduction's result or gradient back over the input's shape, as a view.
Tensor *unreduce(Tensor *reduced, IntList shape, IntList dim);
