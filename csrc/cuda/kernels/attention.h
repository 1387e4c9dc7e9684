// The arguments of the steps of attention between its matrix products.
#pragma once

#include "core/common.h"

// Where some rows lie in an array of [batch, heads, rows, columns].
typedef struct {
    void *data; // NULL if absent
    int64_t strides[4];
} RowSource;

// The buffers hold [batches, heads, rows] rows of `columns` numbers, `step` apart.
typedef struct {
    float *scores, *slopes;
    void *weights, *grad_scores; // may be the same memory as the two above
    RowSource mask, kept, statistics;
    int64_t batches, heads, rows, columns, step;
    int64_t visible; // row i sees this many keys and i more, at most
    float kept_scale;
} AttentionArguments;
