#include "cuda/plan_cache.h"

#include <stdlib.h>

typedef struct PlanEntry {
    uint64_t hash;
    size_t key_size;
    char bytes[]; // the key, and then the plan
} PlanEntry;

static uint64_t hash_key(const int64_t *words, size_t key_size) {
    uint64_t hash = 0;
    for (size_t i = 0; i < key_size / sizeof *words; i++)
        hash = (hash ^ hash >> 29 ^ (uint64_t)words[i]) * 0x9E3779B97F4A7C15u;
    return hash >> 32;
}

static void *put_first(PlanEntry **set, int vacated, PlanEntry *entry) {
    for (int way = vacated; way > 0; way--)
        set[way] = set[way - 1];
    set[0] = entry;
    return entry->bytes + entry->key_size;
}

void *plan_find(PlanCache *cache, const void *key, size_t key_size) {
    uint64_t hash = hash_key(key, key_size);
    PlanEntry **set = cache->sets[hash % PLAN_SETS];
    for (int way = 0; way < PLAN_WAYS && set[way]; way++)
        if (set[way]->hash == hash && set[way]->key_size == key_size &&
            memcmp(set[way]->bytes, key, key_size) == 0)
            return put_first(set, way, set[way]);
    return NULL;
}

void *plan_store(PlanCache *cache, const void *key, size_t key_size, void *plan) {
    size_t size = sizeof(PlanEntry) + key_size + cache->plan_size;
    PlanEntry *entry = malloc(size);
    if (!entry) {
        cache->release(plan);
        out_of_memory((int64_t)size);
        return NULL;
    }
    *entry = (PlanEntry){hash_key(key, key_size), key_size};
    memcpy(entry->bytes, key, key_size);
    memcpy(entry->bytes + key_size, plan, cache->plan_size);
    PlanEntry **set = cache->sets[entry->hash % PLAN_SETS], *oldest = set[PLAN_WAYS - 1];
    if (oldest)
        cache->release(oldest->bytes + oldest->key_size);
    free(oldest);
    return put_first(set, PLAN_WAYS - 1, entry);
}
