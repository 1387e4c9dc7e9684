// What reductions share: their shapes, their launch, and the way back for gradients.
#pragma once

#include "core/params/reduce.h"
#include "ops/op.h"

typedef struct {
    DimMask dims;
    Shape shape;   // of the result
    int64_t count; // how many elements go into each result
} Reduction;

// An empty or absent `dim` means all dimensions.
bool plan_reduction(const char *name, IntList shape, IntList dim, bool keepdim,
                    Reduction *reduction);

// An optional dimension as a list, which borrows it.
static inline IntList optional_dim(const OptionalInt *dim) {
    return dim->given ? (IntList){&dim->value, 1} : NO_INTS;
}

// For reductions that have no answer for no elements.
bool check_not_empty(const char *name, const Tensor *self, IntList dim, const Reduction *reduction);

// Launches the kernel, and records nothing.
Tensor *reduce_to(DType dtype, Tensor *self, const Reduction *reduction, ReduceKind kind);
Tensor *reduce_with(DType dtype, Tensor *self, const Reduction *reduction, ReduceParams params);

// reduce_with for REDUCE_SQUARES, where `self` may also be complex.
Tensor *reduce_squares(DType dtype, Tensor *self, const Reduction *reduction, ReduceParams params);

// `self` as a kernel may read it for a result of `dtype`: cast only if that changes its values.
Tensor *rounded_to(Tensor *self, DType dtype);

// Sums and products of integers are int64.
static inline DType total_dtype(const Tensor *self, DType given) {
    return dtype_or(given, is_inexact(self->dtype) ? self->dtype : DTYPE_INT64);
}

// A 16-bit tensor as float32, so that a composite rounds only once. Others stay as they are.
Tensor *widened(Tensor *self);

// A reduction's result or gradient as a view that broadcasts to the input's shape, or has it.
Tensor *restore_dims(Tensor *reduced, IntList shape, IntList dim);
Tensor *unreduce(Tensor *reduced, IntList shape, IntList dim);

// The `count` of a reduction that is known to be valid.
int64_t reduced_count(IntList shape, IntList dim);

// Divides each result's gradient evenly among the inputs that the mask `chosen` marks.
Tensor *share_among(Tensor *chosen, Tensor *grad, IntList dim);

// The gradient of values that were taken from `indices` along `dim`, which may have been dropped.
Tensor *send_to_indices(Tensor *grad, IntList shape, int64_t dim, Tensor *indices);

// grad / length, and 0 where the length is: the subgradient of a norm at its kink.
Tensor *divide_unless_zero(Tensor *grad, Tensor *length);
