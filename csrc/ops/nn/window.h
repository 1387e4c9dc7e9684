// Checks and shapes for operators with a sliding window. `name` is the operator's.
#pragma once

#include "core/params/window.h"
#include "ops/op.h"

// Each list has one number for every axis, or one for all. An empty list of strides means the
// kernel's sizes, and of paddings or dilations none.
typedef struct {
    IntList kernel_size, stride, padding, dilation;
} WindowOptions;

// Fills in all but the output sizes. `input` has the spatial sizes alone.
bool window_init(Window *window, const char *name, IntList input, WindowOptions options);

// Reads such a list into `values`, and refuses numbers below `least`.
bool read_per_axis(const char *name, const char *parameter, IntList list, int64_t rank,
                   int64_t least, int64_t *values);

// How often the kernel fits into the padded input; 0 or less if it does not.
static inline int64_t window_positions(const Axis *axis) {
    int64_t room = axis->input + 2 * axis->padding - kernel_extent(axis);
    return room < 0 ? 0 : room / axis->stride + 1;
}

static inline IntList last_sizes(const Tensor *t, int64_t count) {
    return (IntList){t->sizes + t->ndim - count, count};
}

// One size of each used axis, as a list: WINDOW_LIST(&window, stride).
#define WINDOW_LIST(w, size)                                                                       \
    ((IntList){(const int64_t[]){(w)->axes[0].size, (w)->axes[1].size, (w)->axes[2].size} +        \
                   WINDOW_AXES - (w)->rank,                                                        \
               (w)->rank})

// Internal operators take a window as a list of integers, so that their nodes can keep it.
static inline IntList window_as_list(const Window *window) {
    return (IntList){(const int64_t *)window, sizeof(Window) / sizeof(int64_t)};
}

static inline const Window *list_as_window(IntList list) { return (const Window *)list.items; }

// `leading` and then `spatial`, valid while `shape` is.
static inline IntList join_sizes(Shape *shape, IntList leading, IntList spatial) {
    shape_assign(shape, leading);
    copy_ints(shape->sizes + shape->ndim, spatial.items, spatial.count);
    shape->ndim += (int)spatial.count;
    return shape_list(shape);
}
