// How a thread finds its element in several strided arrays. cuda/walk.h makes a Walk from a plan.
#pragma once

#include "core/common.h"

enum { WALK_DIMS = 8, WALK_OPERANDS = 8 };

// Division of numbers below 2^31 by a multiplication and a shift (Granlund and Montgomery).
typedef struct {
    uint32_t divisor, magic, shift;
} Divider;

// Fewer than 2^31 elements. Dimension 0 is the innermost, and strides are in bytes.
typedef struct {
    int32_t ndim;
    uint32_t numel;
    int64_t first; // how many elements of the plan come before these
    char *data[WALK_OPERANDS];
    int64_t strides[WALK_DIMS][WALK_OPERANDS];
    Divider sizes[WALK_DIMS];
} Walk;

#ifdef __cplusplus
INLINE uint32_t divide(uint32_t n, const Divider &by) {
    return (__umulhi(n, by.magic) + n) >> by.shift;
}

// The addresses of element `index` in the first N operands.
template <int N> INLINE void locate(const Walk &walk, uint32_t index, char *(&data)[N]) {
    for (int i = 0; i < N; i++)
        data[i] = walk.data[i];
#pragma unroll
    for (int d = 0; d < WALK_DIMS; d++) {
        bool last = d + 1 == walk.ndim;
        uint32_t rest = last ? 0 : divide(index, walk.sizes[d]);
        uint32_t at = index - rest * walk.sizes[d].divisor;
        for (int i = 0; i < N; i++)
            data[i] += at * walk.strides[d][i];
        if (last)
            break;
        index = rest;
    }
}
#else
static inline Divider divider_for(uint32_t divisor) {
    uint32_t shift = 0;
    while ((1ULL << shift) < divisor)
        shift++;
    return (Divider){divisor, (uint32_t)((((1ULL << shift) - divisor) << 32) / divisor + 1), shift};
}
#endif
