#pragma once

#include "cuda/kernels/strided.h"

enum { SORT_TILE_BITS = 11, SORT_TILE = 1 << SORT_TILE_BITS, SORT_THREADS = 256 };

// A pass cuts each line of `length` items into groups, and keeps the first `wanted` items of each group
// in order, end to end. An item is a key and an index.
typedef struct {
    const void *from; // [lines, length] items, or NULL to make them from `in`
    void *to;         // [lines, kept] items, or NULL to write the results
    int64_t lines, length, group, wanted, kept;
    Divisor groups;              // in a line
    int group_bits, wanted_bits; // for sort_tiles: of those two, rounded up to powers of two
    int64_t tiles; // blocks to a group for merge_runs, or groups to a block for sort_tiles
    bool descending;
    const void *in;
    void *values;
    int64_t *indices;
    int64_t strides[STRIDED_OPERANDS]; // along the lines of those three,
    Strided starts;                    // and between them
} SortArguments;
