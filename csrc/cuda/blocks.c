#include "cuda/blocks.h"

#include <stdlib.h>

// A large block keeps a remainder that only a small request could use.
enum { SMALL_REMAINDER = 512, LARGE_REMAINDER = (1 << 20) + 1, FIRST_TABLE_BITS = 10 };

MemoryStatistics cuda_statistics[CUDA_MAX_DEVICES];

static inline void count(Counter *counter, int64_t change) {
    counter->current += change;
    counter->peak = max_int(counter->peak, counter->current);
    *(change > 0 ? &counter->allocated : &counter->freed) += llabs(change);
}

void bin_count(const Bin *bin, Statistic statistic, int64_t change) {
    Counter *counters = cuda_statistics[bin->stream->device].counters[statistic];
    count(&counters[bin->large ? LARGE_BLOCKS : SMALL_BLOCKS], change);
    count(&counters[ALL_BLOCKS], change);
}

// The live blocks by address, in chains.

static Block *first_table[1 << FIRST_TABLE_BITS], **table = first_table;
static int table_bits = FIRST_TABLE_BITS;
static int64_t live_count;

static inline Block **link_to(uintptr_t address) {
    Block **link = &table[address * UINT64_C(0x9E3779B97F4A7C15) >> (64 - table_bits)];
    while (*link && (*link)->address != address)
        link = &(*link)->next;
    return link;
}

static inline void enter_in_table(Block *block) {
    block->next = NULL;
    *link_to(block->address) = block;
}

static COLD void grow_table(void) {
    size_t size = (size_t)1 << table_bits;
    Block **old = table, **grown = calloc(2 * size, sizeof(Block *));
    if (!grown)
        return; // the chains just get longer
    table = grown;
    table_bits++;
    for (size_t i = 0; i < size; i++) {
        for (Block *block = old[i], *next; block; block = next) {
            next = block->next;
            enter_in_table(block);
        }
    }
    if (old != first_table)
        free(old);
}

Block *block_at(const void *data) { return *link_to((uintptr_t)data); }

// The available blocks.

static inline int64_t position_of(const Bin *bin, int64_t size, uintptr_t address) {
    int64_t low = 0, high = bin->count;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        const Block *block = bin->available[middle];
        if (block->size < size || (block->size == size && block->address < address))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void set_available(Block *block, bool available) {
    Bin *bin = block->bin;
    int64_t position = position_of(bin, block->size, block->address);
    Block **slot = bin->available + position;
    if (available) {
        memmove(slot + 1, slot, (bin->count++ - position) * sizeof(Block *));
        *slot = block;
    } else {
        memmove(slot, slot + 1, (--bin->count - position) * sizeof(Block *));
    }
    block->available = available;
    if (!is_whole_segment(block)) {
        bin_count(bin, STAT_INACTIVE_SPLIT, available ? 1 : -1);
        bin_count(bin, STAT_INACTIVE_SPLIT_BYTES, available ? block->size : -block->size);
    }
}

Block *bin_best_fit(const Bin *bin, int64_t size) {
    int64_t position = position_of(bin, size, 0);
    return position < bin->count ? bin->available[position] : NULL;
}

static Block *new_block(Bin *bin, uintptr_t address, int64_t size) {
    if (bin->total == bin->capacity) {
        Block **grown = realloc(bin->available, (2 * bin->capacity + 16) * sizeof(Block *));
        if (!grown)
            return NULL;
        bin->available = grown;
        bin->capacity = 2 * bin->capacity + 16;
    }
    Block *block = malloc(sizeof(Block));
    if (block) {
        *block = (Block){.address = address, .size = size, .bin = bin};
        bin->total++;
    }
    return block;
}

static void delete_block(Block *block) {
    block->bin->total--;
    free(block);
}

Block *bin_add_segment(Bin *bin, uintptr_t address, int64_t size) {
    Block *block = new_block(bin, address, size);
    if (block) {
        set_available(block, true);
        bin_count(bin, STAT_SEGMENT, 1);
        bin_count(bin, STAT_RESERVED_BYTES, size);
    }
    return block;
}

void bin_drop_segment(Block *block) {
    set_available(block, false);
    bin_count(block->bin, STAT_SEGMENT, -1);
    bin_count(block->bin, STAT_RESERVED_BYTES, -block->size);
    delete_block(block);
}

static inline void count_live(const Block *block, int sign) {
    live_count += sign;
    bin_count(block->bin, STAT_ALLOCATION, sign);
    bin_count(block->bin, STAT_ALLOCATED_BYTES, sign * block->size);
}

static inline void count_active(const Block *block, int sign) {
    bin_count(block->bin, STAT_ACTIVE, sign);
    bin_count(block->bin, STAT_ACTIVE_BYTES, sign * block->size);
    bin_count(block->bin, STAT_REQUESTED_BYTES, sign * block->requested);
}

Block *block_take(Block *block, int64_t size, int64_t requested) {
    Block *rest = NULL;
    if (block->size - size >= (block->bin->large ? LARGE_REMAINDER : SMALL_REMAINDER) &&
        !(rest = new_block(block->bin, block->address + size, block->size - size)))
        return NULL;
    set_available(block, false);
    if (rest) {
        rest->before = block;
        if ((rest->after = block->after))
            rest->after->before = rest;
        block->after = rest;
        block->size = size;
        set_available(rest, true);
    }
    block->requested = requested;
    count_live(block, 1);
    count_active(block, 1);
    if (UNLIKELY(live_count >> table_bits))
        grow_table();
    enter_in_table(block);
    return block;
}

Block *block_retire(const void *data) {
    Block **link = link_to((uintptr_t)data), *block = *link;
    if (block) {
        *link = block->next;
        block->next = NULL;
        count_live(block, -1);
    }
    return block;
}

static void absorb_next(Block *block) {
    Block *next = block->after;
    block->size += next->size;
    if ((block->after = next->after))
        block->after->before = block;
    delete_block(next);
}

void block_recycle(Block *block) {
    count_active(block, -1);
    if (block->after && block->after->available) {
        set_available(block->after, false);
        absorb_next(block);
    }
    if (block->before && block->before->available) {
        block = block->before;
        set_available(block, false);
        absorb_next(block);
    }
    set_available(block, true);
}
