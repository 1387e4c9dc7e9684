#pragma once

#include "cuda/kernels/channels.h"

// With one part to a channel, one launch takes all the stages. Otherwise each has its own.
enum {
    STAGE_MEASURE = 1, // two sums for each channel
    STAGE_SETTLE = 2,  // from those, the results that are vectors, and the coefficients of the map
    STAGE_MAP = 4,
};

enum { BATCH_NORM_COEFFICIENTS = 4 };

typedef struct {
    void *data; // NULL if absent
    int64_t stride;
} Vector;

typedef struct {
    void *out;
    const void *in, *grad;
    Vector weight, bias, running_mean, running_var; // of one dtype
    Vector mean, invstd, grad_weight, grad_bias;    // of the arithmetic type
    double *sums;                                   // between launches: [channels, parts, 2]
    void *coefficients;                             // and [channels, BATCH_NORM_COEFFICIENTS]
    double per_value, unbiasing; // 1 / n and n / (n - 1), for n values in a channel
    double momentum, eps;
    bool training;
    int stages;
    Channels channels;
    Split settling; // over `sums`
} BatchNormArguments;
