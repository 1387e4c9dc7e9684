// How layer, group and RMS normalisation see their input.
#pragma once

#include "core/common.h"

// The input is [batch, groups, channels, repeat], and the parameters are [groups, channels, 1].
// Each row of channels * repeat values is normalised on its own.
typedef struct {
    int64_t groups, channels, repeat;
    double eps;
    bool centered; // false for RMS normalisation, which takes the mean to be 0
} RowNorm;
