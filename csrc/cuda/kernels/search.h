#pragma once

#include "core/common.h"

typedef struct {
    int64_t *out;
    const void *sorted, *values;
    int64_t count, length, per_row;
    bool right;
} SearchArguments;
