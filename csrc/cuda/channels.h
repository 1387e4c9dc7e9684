// Planning work on data of the shape [outer, channels, inner].
#pragma once

#include "cuda/kernels/channels.h"
#include "cuda/strided.h"
#include "cuda/teams.h"

// `width` must divide `inner`, or `count` if `inner` is 1.
static inline Channels plan_channels(int64_t numel, int64_t count, int64_t inner, int width) {
    Split split = inner > 1 ? split_in_parts(count, numel / count / width, STEPS_ADJACENT)
                            : split_in_parts(count / width, numel / count, UNITS_ADJACENT);
    return (Channels){split, count, inner, make_divisor(inner / width)};
}
