// Walks over the windows of a pool, clipped to the input.
#pragma once

#include "core/params/window.h"

typedef struct {
    int64_t begin, end;
    int64_t padded; // how many taps lie in the input or its padding
} Span;

typedef struct {
    const Axis *axes;
    int64_t position, count; // among the outputs
    int64_t index[WINDOW_AXES];
    Span spans[WINDOW_AXES];
} Box;

static inline Span span_at(const Axis *axis, int64_t index) {
    if (axis->kernel == 0)
        return (Span){index * axis->input / axis->output,
                      ceil_div((index + 1) * axis->input, axis->output), 0};
    int64_t begin = index * axis->stride - axis->padding, end = begin + kernel_extent(axis);
    int64_t padded = min_int(end, axis->input + axis->padding) - begin;
    if (begin < 0)
        begin += round_up(-begin, axis->dilation);
    return (Span){begin, min_int(end, axis->input), padded};
}

static inline void box_first(Box *box, const Window *window) {
    *box = (Box){.axes = window->axes, .count = WINDOW_VOLUME(window, output)};
    for (int a = 0; box->count && a < WINDOW_AXES; a++)
        box->spans[a] = span_at(&box->axes[a], 0);
}

static inline bool box_is_valid(const Box *box) { return box->position < box->count; }

static inline void box_next(Box *box) {
    box->position++;
    for (int a = WINDOW_AXES - 1; a >= 0; a--) {
        bool carry = ++box->index[a] == box->axes[a].output;
        box->index[a] = carry ? 0 : box->index[a];
        box->spans[a] = span_at(&box->axes[a], box->index[a]);
        if (!carry)
            return;
    }
}

// Dilation can put every tap in the padding.
static inline bool box_is_empty(const Box *box) {
    const Span *s = box->spans;
    return s[0].begin >= s[0].end || s[1].begin >= s[1].end || s[2].begin >= s[2].end;
}

static inline int64_t box_position(const Box *box, int64_t z, int64_t y, int64_t x) {
    return (z * box->axes[1].input + y) * box->axes[2].input + x;
}

static inline int64_t box_start(const Box *box) {
    return box_position(box, box->spans[0].begin, box->spans[1].begin, box->spans[2].begin);
}

static inline int64_t box_divisor(const Box *box, Averaging averaging) {
    int64_t count = 1;
    for (const Span *s = box->spans; s < box->spans + WINDOW_AXES; s++)
        count *= averaging.count_padding ? s->padded : s->end - s->begin;
    return averaging.divisor ? averaging.divisor : count;
}

// Runs the statement with `at` set to each of the window's positions in the input.
#define FOR_EACH_TAP(at, box)                                                                      \
    for (int64_t z_ = (box)->spans[0].begin; z_ < (box)->spans[0].end;                             \
         z_ += (box)->axes[0].dilation)                                                            \
        for (int64_t y_ = (box)->spans[1].begin; y_ < (box)->spans[1].end;                         \
             y_ += (box)->axes[1].dilation)                                                        \
            for (int64_t at = box_position(box, z_, y_, (box)->spans[2].begin),                    \
                         end_ = box_position(box, z_, y_, (box)->spans[2].end);                    \
                 at < end_; at += (box)->axes[2].dilation)
