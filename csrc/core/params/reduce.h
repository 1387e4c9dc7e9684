// What a reduction kernel computes.
#pragma once

#include "core/shape.h"

// The extremes are NaN if any value is.
typedef enum {
    REDUCE_SUM,
    REDUCE_PRODUCT,
    REDUCE_MAX,
    REDUCE_MIN,
    REDUCE_SQUARES, // the sum of the squared distances from a centre; real floating types only
} ReduceKind;

typedef struct {
    ReduceKind kind;
    DimMask dims;
    double divisor; // an inexact total is divided by this,
    bool root;      // and then replaced by its square root, before it is rounded
} ReduceParams;
