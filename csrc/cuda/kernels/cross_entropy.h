#pragma once

#include "cuda/kernels/teams.h"

typedef struct {
    void *out;
    const void *probabilities, *picked;
    const void *slopes; // the gradient of `picked`; not written for rows that do not count
    const int64_t *target;
    int64_t ignore_index;
    Rows rows;
} CrossEntropyArguments;
