#include "core/storage.h"

#include <inttypes.h>
#include <stdlib.h>

enum { ROOM_BYTES = 256 };

#ifdef __SANITIZE_ADDRESS__
enum { SPARE_LIMIT = 0, SMALL_BYTES = -1 }; // recycling would hide bad accesses from the sanitizer
#else
enum { SPARE_LIMIT = 256, SMALL_BYTES = ROOM_BYTES };
#endif

const Allocator *allocators[DEVICE_TYPE_COUNT];

// Spare headers, without and with room, linked through `context`.
static struct {
    Storage *first;
    int count;
} spare[2];

static inline Storage *new_header(bool has_room, int64_t nbytes, Device device) {
    Storage *storage = spare[has_room].first;
    if (storage) {
        spare[has_room].first = storage->context;
        spare[has_room].count--;
    } else if (!(storage = aligned_alloc(64, sizeof(Storage) + (has_room ? ROOM_BYTES : 0)))) {
        out_of_memory(sizeof(Storage));
        return NULL;
    }
    storage->references = 1;
    storage->data = has_room ? storage->room : NULL;
    storage->nbytes = nbytes;
    storage->writes = 0;
    storage->pins = 0;
    storage->device = device;
    storage->read_only = false;
    storage->resizable = true;
    storage->pending = false;
    storage->awaited = 0;
    storage->has_room = has_room;
    storage->deleter = NULL;
    storage->context = storage->wrapper = NULL;
    return storage;
}

Storage *storage_new(int64_t nbytes, Device device) {
    if (device.type == DEVICE_CPU && nbytes <= SMALL_BYTES)
        return new_header(true, nbytes, device);
    if (device.type == DEVICE_META)
        return new_header(false, nbytes, device);
    const Allocator *allocator = allocators[device.type];
    void *data = allocator->allocate(nbytes, device);
    Storage *storage = data ? storage_borrow(data, nbytes, device, allocator->release, NULL) : NULL;
    if (storage)
        storage->resizable = true;
    else if (data)
        allocator->release(data, nbytes, NULL);
    return storage;
}

Storage *storage_borrow(void *data, int64_t nbytes, Device device, Deleter deleter, void *context) {
    Storage *storage = new_header(false, nbytes, device);
    if (storage) {
        storage->data = data;
        storage->resizable = false;
        storage->deleter = deleter;
        storage->context = context;
    }
    return storage;
}

Storage *storage_promise(int64_t nbytes, Device device) {
    Storage *storage = new_header(false, nbytes, device);
    if (storage)
        storage->pending = true;
    return storage;
}

Status storage_replace_data(Storage *storage, void *data, Deleter deleter, void *context) {
    if (storage->pins)
        return kernel_error(STATUS_RUNTIME_ERROR,
                            "cannot move a storage while an array or a running operator uses it");
    Storage old = *storage;
    storage->data = data;
    storage->deleter = deleter;
    storage->context = context;
    if (old.deleter)
        old.deleter(old.data, old.nbytes, old.context);
    return STATUS_OK;
}

Status storage_resize(Storage *storage, int64_t nbytes) {
    if (!storage->resizable || storage->pins)
        return kernel_error(
            STATUS_RUNTIME_ERROR,
            "Trying to resize storage that is not resizable (from %" PRId64 " to %" PRId64
            " bytes): its memory is shared with an array, a file or another process",
            storage->nbytes, nbytes);
    if (storage->device.type != DEVICE_META) {
        const Allocator *allocator = allocators[storage->device.type];
        void *data = allocator->allocate(nbytes, storage->device);
        if (!data)
            return latest_status();
        int64_t kept = min_int(nbytes, storage->nbytes);
        if (allocator->move(data, storage->data, kept, storage->device) != STATUS_OK) {
            allocator->release(data, nbytes, NULL);
            return latest_status();
        }
        storage_replace_data(storage, data, allocator->release, NULL);
    }
    storage->nbytes = nbytes;
    storage->writes++;
    return STATUS_OK;
}

void storage_destroy(Storage *storage) {
    if (storage->deleter)
        storage->deleter(storage->data, storage->nbytes, storage->context);
    if (spare[storage->has_room].count >= SPARE_LIMIT) {
        free(storage);
        return;
    }
    storage->context = spare[storage->has_room].first;
    spare[storage->has_room].first = storage;
    spare[storage->has_room].count++;
}
