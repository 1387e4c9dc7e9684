// A bounded cache of what a library has prepared for a problem, such as descriptors and a choice of
// algorithm. Where it is full, a plan that has long gone unused makes room.
#pragma once

#include "core/status.h"

enum { PLAN_SETS = 512, PLAN_WAYS = 8 };

typedef struct {
    size_t plan_size;
    void (*release)(void *plan);
    struct PlanEntry *sets[PLAN_SETS][PLAN_WAYS]; // each with its latest entry first
} PlanCache;

// Keys are arrays of int64_t, or structs of nothing else. NULL if the key is new.
void *plan_find(PlanCache *cache, const void *key, size_t key_size);

// Takes over a plan for a new key, and returns the stored copy. Without memory for that, it
// releases the plan and returns NULL, and latest_status() says so.
void *plan_store(PlanCache *cache, const void *key, size_t key_size, void *plan);

// The largest power of two, up to `most`, that divides an address.
static inline int64_t alignment_of(uintptr_t address, int64_t most) {
    return (int64_t)1 << __builtin_ctzll(address | (uintptr_t)most);
}
