#pragma once

#include "core/params/window.h"
#include "cuda/kernels/strided.h"

enum { POOL_THREADS = 256 };

typedef enum { POOL_MAX, POOL_AVERAGE, POOL_MAX_BACKWARD, POOL_AVERAGE_BACKWARD } PoolPass;

// Arrays are [images, depth, height, width, channels]; each plane of a contiguous batch counts as an
// image of one channel. A thread writes one pack of channels.
typedef struct {
    const void *from; // the input, or in a backward pass the output's gradient
    void *to;         // may be NULL for POOL_MAX
    void *places;     // of the maxima within their images, laid out like the output; may be NULL
    int64_t threads, channels;
    Divisor packs, sizes[WINDOW_AXES]; // of `to`
    Axis axes[WINDOW_AXES];
    Divisor strides[WINDOW_AXES];
    Averaging averaging;
} PoolArguments;
