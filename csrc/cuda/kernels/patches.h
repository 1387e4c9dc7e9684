// The arguments of the kernels that move patches between images and the columns of a matrix.
#pragma once

#include "core/common.h"

typedef struct {
    int64_t input, output, kernel, stride, padding, dilation;
} PatchAxis;

// The matrix is contiguous. It has a row for each channel and tap, and a column for each image and
// each of `count` output positions from `first` on.
typedef struct {
    void *images, *columns;
    int64_t image_count, channels, first, count;
    int64_t image_stride, channel_stride, pixel_stride;
    PatchAxis depth, height, width;
} PatchArguments;
