// The loops of sorting and selection. They work on int64 keys that are ordered as the values are.
#include "generated/cpu/vector/sort_keys.h"

#include "core/small_floats.h"
#include "cpu/sort_keys.h"

// The two zeros get one key, and so do all NaNs, the largest. Signs are applied by masks, since a
// branch on them could not be predicted.
ROUTINE(void, make_keys, int64_t *keys, const char *values, DType dtype, int64_t stride,
        int64_t count, bool descending) {
    int64_t flip = -(int64_t)descending;
    _Alignas(64) int64_t buffer[KEY_BLOCK];
    DType type = is_floating(dtype) ? arithmetic_dtype(dtype) : DTYPE_INT64;
    if (dtype != type || stride != dtype_size(type)) {
        cpu_cast_strided(buffer, type, dtype_size(type), values, dtype, stride, count);
        values = (const char *)buffer;
    }
    if (type == DTYPE_FLOAT32) {
        SIMD for (int64_t i = 0; i < count; i++) {
            int32_t bits = ((const int32_t *)values)[i], size = bits & INT32_MAX;
            int32_t negative = bits >> 31, nan = -(size > 0x7F800000);
            keys[i] = ((((size ^ negative) - negative) & ~nan) | (0x7FC00000 & nan)) ^ flip;
        }
    } else if (type == DTYPE_FLOAT64) {
        const int64_t infinity = (int64_t)0x7FF << 52;
        SIMD for (int64_t i = 0; i < count; i++) {
            int64_t bits = ((const int64_t *)values)[i], size = bits & INT64_MAX;
            int64_t negative = -(int64_t)(bits < 0), nan = -(int64_t)(size > infinity);
            keys[i] = ((((size ^ negative) - negative) & ~nan) | ((infinity + 1) & nan)) ^ flip;
        }
    } else {
        SIMD for (int64_t i = 0; i < count; i++) keys[i] = ((const int64_t *)values)[i] ^ flip;
    }
}

// Sets a bit for each key up to `bound`, and counts them.
static int64_t mark_keys(uint64_t *marks, const int64_t *keys, int64_t count, int64_t bound) {
    int64_t marked = 0;
    for (; count > 0; count -= 64, keys += 64) {
        uint64_t beyond = count < 64 ? UINT64_MAX << count : 0;
        for (uint64_t i = 0, end = min_int(count, 64); i < end; i++)
            beyond |= (uint64_t)(keys[i] > bound) << i;
        *marks++ = ~beyond;
        marked += __builtin_popcountll(~beyond);
    }
    return marked;
}

// A bound that `wanted` of the keys meet, and seldom many more. It is found by bisection among the
// least keys of a few groups, which are far fewer than the keys.
static int64_t find_bound(const int64_t *keys, int64_t count, int64_t wanted) {
    _Alignas(64) int64_t leaders[KEY_BLOCK];
    int64_t groups = min_int(round_up(4 * wanted, 32), count), low = INT64_MAX, high = INT64_MIN;
    memcpy(leaders, keys, groups * sizeof keys[0]);
    for (int64_t first = groups; first < count; first += groups) {
        int64_t part = min_int(groups, count - first);
        SIMD for (int64_t i = 0; i < part; i++) leaders[i] = min_int(leaders[i], keys[first + i]);
    }
    for (int64_t i = 0; i < groups; i++) {
        low = min_int(low, leaders[i]);
        high = max_int(high, leaders[i]);
    }
    for (int64_t within = groups; within > wanted + wanted / 8 + 1 && low < high;) {
        int64_t middle = low + (int64_t)((uint64_t)(high - low) / 2), beyond = 0;
        for (int64_t i = 0; i < groups; i++)
            beyond += leaders[i] > middle;
        bool enough = groups - beyond >= wanted;
        within = enough ? groups - beyond : within;
        high = enough ? middle : high;
        low = enough ? low : middle + 1;
    }
    return high;
}

// Sets a bit for each key that may be among the `wanted` least of its line. No key beyond `bound`
// is, and the bound that holds from now on is returned.
ROUTINE(int64_t, screen_keys, uint64_t *marks, const int64_t *keys, int64_t count, int64_t wanted,
        int64_t bound) {
    int64_t tolerated = wanted + wanted / 2 + 4;
    if ((bound == INT64_MAX && count > tolerated) ||
        mark_keys(marks, keys, count, bound) > tolerated) {
        bound = min_int(bound, find_bound(keys, count, wanted));
        mark_keys(marks, keys, count, bound);
    }
    return bound;
}

// A stable sort of up to FEW_ITEMS: an item's place is the number of smaller keys. Comparing all
// pairs in vectors costs less than the mispredicted branches of fewer comparisons.
ROUTINE(void, sort_few, SortItem *to, const SortItem *from, int64_t count) {
    enum { LANES = VECTOR_BYTES / 2 };
    uint8_t ties[FEW_ITEMS];
    memset(ties, 0, count);
    for (int64_t first = 0; first < count; first += LANES) {
        int64_t keys[LANES], places[LANES] = {0};
        for (int64_t l = 0; l < LANES; l++)
            keys[l] = from[min_int(first + l, count - 1)].key;
        for (int64_t i = 0; i < count; i++) {
            int64_t other = from[i].key;
            SIMD for (int64_t l = 0; l < LANES; l++) places[l] -= keys[l] > other ? -1 : 0;
        }
        for (int64_t l = 0; l < min_int(LANES, count - first); l++)
            to[places[l] + ties[places[l]]++] = from[first + l];
    }
}
