// Attention or its derivative, as its algorithms receive it.
#pragma once

#include "core/array.h"
#include "core/params/attention.h"
#include "core/status.h"

// The parameters of the kernels. `grad` is NULL in the forward pass.
typedef struct {
    In query, key, value, mask, kept;
    const Array *output, *statistics;
    Attention settings;
    In grad;
    Out grad_query, grad_key, grad_value;
} AttentionJob;

// `done` stays false if the job does not suit the algorithm, or cuDNN is absent or switched off.
Status attend_if_small(const AttentionJob *job, bool *done);
Status attend_with_cudnn(const AttentionJob *job, bool *done);
Status attend_with_gemm(const AttentionJob *job);
