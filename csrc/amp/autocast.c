#include "amp/autocast.h"

#include "autograd/operators.h"

// A cast is good while its source has the same storage, unwritten, and the grad mode is the same.
typedef struct {
    Tensor *source, *cast;
    Storage *storage;
    uint64_t writes;
    bool recorded;
} Entry;

typedef struct {
    Entry *entries;
    int count, capacity;
} Cache;

static _Thread_local Cache cache;

static void entry_release(Entry entry) {
    Py_DECREF(entry.source);
    Py_DECREF(entry.cast);
    storage_release(entry.storage);
}

void autocast_clear_cache(void) {
    Cache stale = cache;
    cache = (Cache){0};
    for (int i = 0; i < stale.count; i++)
        entry_release(stale.entries[i]);
    PyMem_Free(stale.entries);
}

static Entry *find(const Tensor *tensor) {
    int slot = tensor->cache_slot;
    return slot < cache.count && cache.entries[slot].source == tensor ? &cache.entries[slot] : NULL;
}

static bool remember(Tensor *tensor, Tensor *cast, uint64_t writes) {
    Entry *entry = find(tensor);
    if (!entry && cache.count == cache.capacity) {
        Entry *entries = PyMem_Realloc(cache.entries, (2 * cache.capacity + 16) * sizeof(Entry));
        if (!entries)
            return PyErr_NoMemory();
        cache.entries = entries;
        cache.capacity = 2 * cache.capacity + 16;
    }
    Entry fresh = {RETAIN(tensor), RETAIN(cast), storage_retain(tensor->storage), writes,
                   is_recording()};
    if (entry) {
        Entry stale = *entry;
        *entry = fresh;
        entry_release(stale);
    } else {
        tensor->cache_slot = cache.count;
        cache.entries[cache.count++] = fresh;
    }
    return true;
}

// Only weights are cached, and only inside a region, whose end empties the cache.
static bool is_cached(const Tensor *tensor) {
    return tensor->requires_grad && !tensor->grad_fn && !tensor->base &&
           tensor->dtype == DTYPE_FLOAT32 && thread_state.autocast_depth > 0 &&
           !thread_state.autocast_cache_disabled;
}

Tensor *autocast_tensor(Tensor *tensor, DType dtype) {
    if (tensor->dtype == dtype || !is_cached(tensor))
        return grad_convert(tensor, dtype, tensor->device);
    uint64_t writes = tensor->storage->writes;
    const Entry *entry = find(tensor);
    if (entry && entry->cast->dtype == dtype && entry->storage == tensor->storage &&
        entry->writes == writes && entry->recorded == is_recording() &&
        entry->cast->inference == thread_state.inference)
        return RETAIN(entry->cast);
    OWNED Tensor *cast = TRY(grad_convert(tensor, dtype, tensor->device));
    TRY(remember(tensor, cast, writes));
    return RETAIN(cast);
}
