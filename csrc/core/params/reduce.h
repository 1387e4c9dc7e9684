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
    REDUCE_NANSUM,  // the sum of the values that are not NaN; likewise
    REDUCE_XOR,     // integers only
    REDUCE_KINDS,
} ReduceKind;

// What combines the totals of a reduction's parts.
#define MERGING_KIND(kind)                                                                         \
    ((kind) == REDUCE_SQUARES || (kind) == REDUCE_NANSUM ? REDUCE_SUM : (kind))

typedef struct {
    ReduceKind kind;
    DimMask dims;
    double divisor; // an inexact total is divided by this,
    bool root;      // and then replaced by its square root, before it is rounded
} ReduceParams;
