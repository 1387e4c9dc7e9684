#pragma once

#include "cuda/kernels/strided.h"
#include "cuda/kernels/teams.h"

enum { SOFTMAX_THREADS = 1024 };

typedef struct {
    void *out;
    const void *in, *grad; // in the backward pass, `in` is the forward result
    void *picked;          // if not NULL, gets the logarithm of each row's result at its target
    const int64_t *target;
    Rows rows;
    Divisor inner; // the elements after the dimension, and so the stride of a row
} SoftmaxArguments;
