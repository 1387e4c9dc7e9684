// A convolution's work, as it passes from one algorithm to the next.
#pragma once

#include "core/array.h"
#include "core/params/window.h"

// The operands are dense, contiguous or channels-last, not empty, and of one dtype. An algorithm
// computes those of the results that it is good at, and sets them to NULL.
typedef struct {
    const Convolution *shape;
    DType dtype;
    In input, weight, bias, grad_output;
    Out output, grad_input, grad_weight;
} ConvolutionJob;

static inline bool job_is_done(const ConvolutionJob *job) {
    return !job->output && !job->grad_input && !job->grad_weight;
}

// Whether an image is its own matrix of patches.
static inline bool is_pointwise(const Window *window) {
    for (const Axis *axis = window->axes; axis < window->axes + WINDOW_AXES; axis++)
        if (axis->kernel != 1 || axis->stride != 1 || axis->padding || axis->input != axis->output)
            return false;
    return true;
}

// The patches of a contiguous image for some lines of the output. `columns` is a contiguous matrix
// with a row for each channel and tap, and a column for each output position in those lines.
typedef struct {
    const Window *window;
    DType dtype;
    int64_t channels, first_line, lines;
    void *image, *columns;
} Patches;
