// The geometry of a window that slides over the last one to three dimensions of a tensor.
#pragma once

#include "core/shape.h"

#define WINDOW_AXES 3

// Output `o` reads the inputs o * stride - padding + tap * dilation, for each tap of the kernel.
// A kernel of 0 is adaptive: the outputs divide the input between them as evenly as they can.
typedef struct {
    int64_t input, output, kernel, stride, padding, dilation;
} Axis;

// Depth, height and width. A window of lower rank starts with axes in which every size is 1.
typedef struct {
    int64_t rank;
    Axis axes[WINDOW_AXES];
} Window;

// Channels are counted over all groups. Weights are [out_channels, in_channels / groups, kernel...].
typedef struct {
    int64_t batch, groups, in_channels, out_channels;
    Window window;
} Convolution;

static inline const Axis *used_axes(const Window *w) { return w->axes + WINDOW_AXES - w->rank; }

static inline int64_t kernel_extent(const Axis *axis) {
    return (axis->kernel - 1) * axis->dilation + 1;
}

// WINDOW_VOLUME(window, kernel) is the number of taps, and likewise for input and output.
#define WINDOW_VOLUME(w, size) ((w)->axes[0].size * (w)->axes[1].size * (w)->axes[2].size)

static inline MemoryFormat channels_last_format(int64_t ndim) {
    return ndim == 4   ? FORMAT_CHANNELS_LAST
           : ndim == 5 ? FORMAT_CHANNELS_LAST_3D
                       : FORMAT_CONTIGUOUS;
}

// What an average pool divides a window's sum by.
typedef struct {
    int64_t divisor;    // 0 for the number of elements
    bool count_padding; // among those elements
} Averaging;
