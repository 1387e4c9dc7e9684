#pragma once

#include "core/params/resample.h"

typedef struct {
    void *out;
    const void *in;
    const int64_t *spans[RESAMPLE_AXES]; // NULL for an axis that stays as it is
    const void *weights[RESAMPLE_AXES];
    int64_t taps[RESAMPLE_AXES], count;
    Resampling plan;
} ResampleArguments;
