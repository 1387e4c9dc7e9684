// Counted blocks of memory. Callers hold the GIL, which guards the counts and the free list.
#pragma once

#include "core/device.h"
#include "core/status.h"

typedef struct Storage Storage;
typedef void (*Deleter)(void *data, int64_t nbytes, void *context);

struct Storage {
    int64_t references;
    void *data; // NULL on the meta device; read it through storage_data()
    int64_t nbytes;
    uint64_t writes; // counts every write through any tensor, for the autocast cache
    int32_t pins;    // while above zero, a kernel or a foreign array relies on `data`
    Device device;
    bool read_only;
    bool resizable;
    bool pending;    // a deferred operator has yet to write it; `data` may be NULL until then
    int32_t awaited; // how many tapes of deferred operators have yet to read it
    bool has_room;   // small data is kept in `room`, in the same allocation
    Deleter deleter;
    void *context;
    void *wrapper; // the Python object that shows this storage, if any; borrowed
    _Alignas(64) char room[];
};

// What a back end must offer for storages to live on its device.
typedef struct {
    void *(*allocate)(int64_t nbytes, Device device); // NULL on failure, with a status message
    Deleter release;
    Status (*move)(void *to, const void *from, int64_t nbytes, Device device);
} Allocator;

extern const Allocator *allocators[DEVICE_TYPE_COUNT];

// These return NULL on failure and leave a status message.
Storage *storage_new(int64_t nbytes, Device device);
Storage *storage_borrow(void *data, int64_t nbytes, Device device, Deleter deleter, void *context);

// A pending storage without data.
Storage *storage_promise(int64_t nbytes, Device device);

// Keeps the leading bytes. On failure nothing has changed.
Status storage_resize(Storage *storage, int64_t nbytes);

// Frees the present data and takes over `data`, which has the same size. Refused while pinned.
Status storage_replace_data(Storage *storage, void *data, Deleter deleter, void *context);

void storage_destroy(Storage *storage);

static inline void *storage_data(const Storage *storage) { return storage->data; }

static inline Storage *storage_retain(Storage *storage) {
    storage->references++;
    return storage;
}

static inline void storage_release(Storage *storage) {
    if (storage && --storage->references == 0)
        storage_destroy(storage);
}
