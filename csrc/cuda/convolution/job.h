// One of the three products of a convolution, as its algorithms receive it.
#pragma once

#include "core/array.h"
#include "core/params/window.h"
#include "core/status.h"

typedef enum { ROLE_INPUT, ROLE_WEIGHT, ROLE_OUTPUT, ROLES } Role;

// The array in the role `written` is computed from the other two; where that is not the output,
// it and the output are gradients. They are not empty, and have exactly the strides of one format.
typedef struct {
    const Convolution *shape;
    Role written;
    const Array *arrays[ROLES];
    In bias; // optional, for the output
} ConvolutionJob;

// `done` stays false if cuDNN is absent or switched off, or declines.
Status convolve_with_cudnn(const ConvolutionJob *job, bool *done);
Status convolve_with_gemm(const ConvolutionJob *job);

// Between all of `images`, which is [images, channels, pixels...] with evenly spaced pixels, and a
// matrix as in PatchArguments. Scattering adds.
Status gather_patches(Out columns, In images, const Window *window, int64_t first, int64_t count);
Status scatter_patches(Out images, In columns, const Window *window, int64_t first, int64_t count);
