// One run of a quantized layer, as it passes to oneDNN or to our own kernel.
#pragma once

#include "core/array.h"
#include "core/params/quantized.h"

// The input is already padded, with its zero point, so the window has no padding.
typedef struct {
    const QuantizedLayer *layer;
    Convolution shape;
    const uint8_t *input;
    Out output;
    Affine from;
    const float *bias;
} QuantizedJob;

// x86 multiplies unsigned by signed bytes in pairs, whose sum saturates at 16 bits. Codes up to 128
// cannot saturate it, so a larger one is multiplied in two parts: 128 and the excess.
enum { SAFE_CODE = 128 };

static inline int64_t count_positions(const Convolution *c) {
    return c->batch * WINDOW_VOLUME(&c->window, output);
}

static inline int64_t panel_width(const PackedWeights *w, int64_t column) {
    return min_int(PANEL_COLUMNS, w->columns - column);
}

// `column` is the first of a panel.
static inline int8_t *panel_at(const PackedWeights *w, int64_t group, int64_t column) {
    return w->panels + (group * w->columns + column) * round_up(w->depth, QUAD);
}

// Copies the `depth` codes that the filters of a group meet at an output position.
static inline void gather_patch(uint8_t *patch, const QuantizedJob *job, int64_t position,
                                int64_t group) {
    const Convolution *c = &job->shape;
    const Axis *z = c->window.axes, *y = z + 1, *x = z + 2;
    if (c->groups == 1 && z->input * y->input * x->input == 1) { // a linear layer
        memcpy(patch, job->input + position * c->in_channels, c->in_channels);
        return;
    }
    int64_t channels = c->in_channels / c->groups, line = position / x->output;
    int64_t plane = line / y->output, image = plane / z->output;
    int64_t first_z = image * z->input + plane % z->output * z->stride;
    int64_t first_y = line % y->output * y->stride, first_x = position % x->output * x->stride;
    for (int64_t i = 0; i < z->kernel; i++) {
        for (int64_t j = 0; j < y->kernel; j++) {
            int64_t row = (first_z + i * z->dilation) * y->input + first_y + j * y->dilation;
            const uint8_t *from = job->input + (row * x->input + first_x) * c->in_channels;
            for (int64_t k = 0; k < x->kernel; k++, patch += channels)
                memcpy(patch, from + k * x->dilation * c->in_channels + group * channels, channels);
        }
    }
}
