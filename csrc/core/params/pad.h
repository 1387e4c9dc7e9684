// What the new elements of a padded array hold, shown for `abc` and a width of 2.
#pragma once

#include "core/common.h"

typedef enum {
    PAD_CONSTANT,  // 00abc00
    PAD_REFLECT,   // cbabcba
    PAD_REPLICATE, // aaabccc
    PAD_CIRCULAR,  // bcabcab
} PadMode;

// The index that `i` repeats, or -1 for the constant. It is at most one size outside.
static inline int64_t source_index(int64_t i, int64_t size, PadMode mode) {
    if (i >= 0 && i < size)
        return i;
    switch (mode) {
    case PAD_REFLECT: return i < 0 ? -i : 2 * (size - 1) - i;
    case PAD_REPLICATE: return i < 0 ? 0 : size - 1;
    case PAD_CIRCULAR: return i < 0 ? i + size : i - size;
    default: return -1;
    }
}
