#pragma once

#include "core/common.h"
#include "core/params/loss.h"
#include "cuda/kernels/fault.h"
#include "cuda/kernels/strided.h"

enum { NLL_THREADS = 512 };

typedef struct {
    void *scores; // read, or in the backward pass written
    void *losses; // written, or in the backward pass their gradient
    const int64_t *target;
    const void *weight;
    double *sums; // with several blocks, [parts, 2]: the loss and the weight of each one's samples
    int parts;
    LossReduction reduction;
    int64_t samples, classes, ignore_index;
    int64_t batch_stride, class_stride, position_stride;
    Divisor positions;
    Fault *fault_slot;
    int32_t fault_code;
} NllArguments;
