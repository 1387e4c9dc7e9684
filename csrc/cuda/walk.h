// Cuts an iteration plan into pieces that a kernel can index with 32 bits. Nearly always it is one.
//     for (walks_init(&walks, &plan); walks_next(&walks, &arguments.walk);) launch
#pragma once

#include "core/plan.h"
#include "cuda/kernels/walk.h"

typedef struct {
    const Plan *plan;
    int cut;             // the outermost dimension of a piece
    int64_t inner, step; // the elements below that dimension, and how much of it a piece takes
    int64_t position;
} Walks;

void walks_init(Walks *walks, const Plan *plan);
bool walks_next(Walks *walks, Walk *walk);
