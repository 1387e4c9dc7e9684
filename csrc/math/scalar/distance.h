// What the distance kernels and their operators share.
#pragma once

#include "core/common.h"

// How many neighbouring sums one item computes: a CPU vectorises them, and a GPU has a thread each.
enum { CPU_DISTANCE_LANES = 64 };
#ifdef __cplusplus
enum { DISTANCE_LANES = 1 };
#else
enum { DISTANCE_LANES = CPU_DISTANCE_LANES };
#endif

// Where the pair of two different points of `count` is in the list of those above the diagonal.
INLINE int64_t condensed_place(int64_t i, int64_t j, int64_t count) {
    int64_t low = i < j ? i : j, high = i < j ? j : i;
    return low * (2 * count - low - 3) / 2 + high - 1;
}
