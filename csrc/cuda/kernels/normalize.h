#pragma once

#include "cuda/kernels/channels.h"

enum { NORMALIZE_THREADS = 512 };

// See RowNorm for the shapes.
typedef struct {
    void *out, *statistics;
    const void *in, *grad, *weight, *bias;
    void *sums; // [parts, parameters, 2]: the gradients of the weight and of the bias
    double eps;
    bool centered;
    Rows rows;
    Divisor groups, repeat;
    int64_t channels;
} NormalizeArguments;

typedef struct {
    void *weight_grad, *bias_grad;
    const void *in, *grad, *statistics;
    void *sums; // as above; NULL if there is one part, which is stored at once
    int64_t groups;
    Divisor group_channels;
    Channels parameters;
} NormalizeParametersArguments;
