// The body of every pointwise operator: promotion, broadcasting, layout, overlap, and the launch.
#pragma once

#include "core/params/pointwise.h"
#include "ops/dispatch/operator.h"

// A `check:` line names one of these. It runs before anything is written.
typedef bool PointwiseCheck(const char *name, Tensor *const *inputs, const Scalar *scalars,
                            DType common);

typedef struct Pointwise {
    const char *name;
    PointwiseKernel kernel;
    uint8_t kinds;    // of the common dtypes that it has a body for
    bool any_dtype;   // it only moves or compares values, so storage-only dtypes work too
    bool to_floating; // integers and bool become the default dtype
    PointwiseCheck *check;
} Pointwise;

Tensor *apply_pointwise(const Pointwise *op, Tensor *const *inputs, const Scalar *scalars,
                        Into into);
