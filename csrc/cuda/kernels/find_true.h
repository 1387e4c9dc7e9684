#pragma once

#include "cuda/kernels/strided.h"
#include "cuda/kernels/teams.h"

enum { MASK_RUN = 8 }; // neighbouring elements that a thread takes in one step

// A block takes `share` elements in a row, a multiple of TEAM_THREADS * MASK_RUN.
typedef struct {
    const uint8_t *mask;
    int64_t *counts; // of each block
    int64_t *found;
    int64_t numel, share, capacity;
    bool packed;      // the mask is contiguous, and aligned to a run
    Strided elements; // over the mask and the weights
} FindArguments;
