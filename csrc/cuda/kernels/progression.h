#pragma once

#include "core/common.h"

typedef struct {
    void *out;
    int64_t numel, stride, origin;
    bool exact;
    uint64_t whole_start, whole_step;
    double start, step;
} ProgressionArguments;
