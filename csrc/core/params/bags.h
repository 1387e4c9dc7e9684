// How indices into a table of vectors are grouped into bags.
#pragma once

#include "core/common.h"

enum { BAG_CHUNK = 64 }; // the features that one item computes

// Bag b has the indices from offsets[b] up to the next offset, or to the end if there is none.
typedef struct {
    int64_t indices, offsets; // how many there are
    int64_t vectors, width;   // the table's shape
    int64_t padding;          // the index that is left out, or -1
    bool gathered;            // the table holds the vector of each index, in their order
} Bags;

// False if the offsets make no sense.
INLINE bool open_bag(const Bags *bags, const int64_t *offsets, int64_t bag, int64_t *begin,
                     int64_t *end) {
    *begin = offsets[bag];
    *end = bag + 1 < bags->offsets ? offsets[bag + 1] : bags->indices;
    return *begin >= 0 && *begin <= *end && *end <= bags->indices && (bag > 0 || *begin == 0);
}

// Asks a CPU's cache for a chunk of the vector that comes a few indices after `i`, valid or not.
INLINE void prefetch_chunk(const Bags *bags, const void *chunk, const int64_t *indices, int64_t i,
                           int size) {
#ifndef __CUDACC_RTC__
    enum { AHEAD = 16, LINE = 64 };
    if (bags->gathered || i + AHEAD >= bags->indices)
        return;
    uint64_t address = (uint64_t)chunk + (uint64_t)indices[i + AHEAD] * bags->width * size;
    for (int at = 0; at < BAG_CHUNK * size; at += LINE)
        __builtin_prefetch((const void *)(address + at));
#endif
}

// A copy of the statements for a whole chunk, in which `count` is a constant. Its arrays are its
// own, and so stay in registers.
#define WITH_COUNT(count, value, ...)                                                              \
    if ((value) == BAG_CHUNK) {                                                                    \
        const int count = BAG_CHUNK;                                                               \
        __VA_ARGS__                                                                                \
    } else {                                                                                       \
        const int count = (int)(value);                                                            \
        __VA_ARGS__                                                                                \
    }

// With a constant bound for a whole chunk, which then stays in registers.
#define FOR_EACH_FEATURE(j, count, statement)                                                      \
    if ((count) == BAG_CHUNK)                                                                      \
        for (int j = 0; j < BAG_CHUNK; j++)                                                        \
            statement;                                                                             \
    else                                                                                           \
        for (int j = 0; j < (count); j++)                                                          \
        statement
