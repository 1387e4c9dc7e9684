// The bookkeeping of the device allocator, without calls to the driver. A segment is one allocation
// by the driver, cut into blocks. It stays in the bin of the stream and pool that asked for it.
#pragma once

#include "cuda/uses.h"

typedef struct Bin Bin;
typedef struct Block Block;

struct Block {
    uintptr_t address;
    int64_t size, requested;
    Bin *bin;
    Block *before, *after; // its neighbours in the segment
    Block *next;           // in the table of live blocks, or the queue of those that wait
    Use *uses;
    bool available;
};

struct Bin {
    Bin *next;
    Stream *stream;
    int64_t pool; // 0, or the id of graphs' private pool
    bool large;
    Block **available;              // by size and then address
    int64_t count, total, capacity; // there is room for all blocks, so that freeing cannot fail
};

#define MEMORY_STATISTICS(X)                                                                       \
    X(ALLOCATION, "allocation")                                                                    \
    X(ALLOCATED_BYTES, "allocated_bytes")                                                          \
    X(REQUESTED_BYTES, "requested_bytes")                                                          \
    X(ACTIVE, "active")                                                                            \
    X(ACTIVE_BYTES, "active_bytes")                                                                \
    X(INACTIVE_SPLIT, "inactive_split")                                                            \
    X(INACTIVE_SPLIT_BYTES, "inactive_split_bytes")                                                \
    X(SEGMENT, "segment")                                                                          \
    X(RESERVED_BYTES, "reserved_bytes")

#define STATISTIC_CONSTANT(name, text) STAT_##name,
typedef enum { MEMORY_STATISTICS(STATISTIC_CONSTANT) STAT_COUNT } Statistic;

typedef struct {
    int64_t current, peak, allocated, freed;
} Counter;

enum { SMALL_BLOCKS, LARGE_BLOCKS, ALL_BLOCKS };

typedef struct {
    Counter counters[STAT_COUNT][ALL_BLOCKS + 1];
    int64_t retries, failures;
} MemoryStatistics;

extern MemoryStatistics cuda_statistics[CUDA_MAX_DEVICES];

void bin_count(const Bin *bin, Statistic statistic, int64_t change);

// These two return NULL if the host is out of memory.
Block *bin_add_segment(Bin *bin, uintptr_t address, int64_t size);
// Makes an available block, or its first `size` bytes, live.
Block *block_take(Block *block, int64_t size, int64_t requested);

Block *bin_best_fit(const Bin *bin, int64_t size); // NULL if no block is large enough

static inline bool is_whole_segment(const Block *block) { return !block->before && !block->after; }
void bin_drop_segment(Block *block);

// A block is freed in two steps: its owner retires it, and once no stream uses it, it is recycled.
Block *block_at(const void *data); // a live one, or NULL
Block *block_retire(const void *data);
void block_recycle(Block *block);
