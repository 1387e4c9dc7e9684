#include "cuda/teams.h"

// Fewer neighbours than this do not use whole sectors of memory.
enum { FEWEST_NEIGHBOURS = 8 };

// A part must be worth the launch that combines it with the others.
enum { STEPS_IN_FLIGHT = 4, LEAST_STEPS_IN_PART = 8, LEAST_STEPS_TO_SPLIT = 32 };

int common_pack_width(int64_t length, int count, const Array *const *arrays) {
    int width = 8;
    while (length % width)
        width /= 2;
    for (int i = 0; i < count; i++) {
        if (!arrays[i])
            continue;
        int64_t size = dtype_size(arrays[i]->dtype);
        while (width > 1 && (width * size > 16 || (uintptr_t)arrays[i]->data % (width * size)))
            width /= 2;
    }
    return width;
}

// With several packs in flight each, this many threads keep the memory busy.
static int64_t enough_threads(void) { return cuda_device()->multiprocessors * (int64_t)1024; }

static bool should_grow(int64_t size, int64_t units, int64_t steps, Adjacent adjacent) {
    if (size == TEAM_THREADS || size >= steps)
        return false;
    bool busy = size * STEPS_IN_FLIGHT < steps;
    if (adjacent == STEPS_ADJACENT)
        return size < FEWEST_NEIGHBOURS ||
               (busy && (size < 32 || units * size < 4 * enough_threads()));
    int64_t neighbours = TEAM_THREADS / size / 2; // once it has grown
    return neighbours >= units ||
           (busy && neighbours >= FEWEST_NEIGHBOURS && units * size < enough_threads());
}

Split split_whole(int64_t units, int64_t steps, Adjacent adjacent) {
    int bits = 0;
    while (should_grow(1 << bits, units, steps, adjacent))
        bits++;
    return (Split){
        {bits, adjacent == STEPS_ADJACENT ? 0 : TEAM_BITS - bits}, 1, units, steps, steps};
}

Split split_in_parts(int64_t units, int64_t steps, Adjacent adjacent) {
    Split split = split_whole(units, steps, adjacent);
    int64_t size = 1 << split.teams.size_bits;
    int64_t parts = min_int(enough_threads() / (split_blocks(&split) * TEAM_THREADS),
                            steps / (size * LEAST_STEPS_IN_PART));
    if (parts > 1 && steps >= size * LEAST_STEPS_TO_SPLIT) {
        split.share = round_up(ceil_div(steps, parts), size);
        split.parts = (int)ceil_div(steps, split.share);
    }
    return split;
}

Rows plan_rows(int64_t count, int64_t length, int width, int most_threads) {
    int64_t packs = length / width;
    int bits = 0;
    for (int64_t size = 1; size < min_int(packs, most_threads) &&
                           (size < FEWEST_NEIGHBOURS || size * PACKS_HELD(width) < packs);
         size *= 2)
        bits++;
    return (Rows){{bits, 0}, count, length};
}
