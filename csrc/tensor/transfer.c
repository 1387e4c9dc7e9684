#include "tensor/transfer.h"

#include "cuda/graphs.h"
#include "cuda/transfer.h"

// A non-blocking copy from pageable memory goes through a pinned block, up to this size.
enum { LARGEST_STAGED = 16 << 20 };

bool is_page_locked(const Tensor *self) { return pinned_block_of(self->storage); }

Tensor *tensor_empty_pinned(IntList sizes, const int64_t *strides, DType dtype) {
    OWNED Tensor *outline = TRY(tensor_empty_strided(sizes, strides, dtype, META_DEVICE));
    Storage *storage = pinned_storage_new(outline->reach);
    if (!storage)
        return fail_status(
            latest_status(),
            cuda_device_count()
                ? "pin_memory"
                : "pin_memory: Cannot access accelerator device when none is available");
    Tensor *self = tensor_on_storage(storage, dtype, 0, sizes, strides);
    storage_release(storage);
    return self;
}

// Other threads run during a wait, and must not free or move the memory.
#define HELD __attribute__((cleanup(unhold_storage), unused))

static Storage *hold_storage(const Tensor *tensor) {
    tensor->storage->pins++;
    return storage_retain(tensor->storage);
}

static void unhold_storage(Storage **storage) {
    (*storage)->pins--;
    storage_release(*storage);
}

static Status check_not_captured(void) {
    if (!cuda_capture())
        return STATUS_OK;
    return kernel_error(STATUS_RUNTIME_ERROR,
                        "Cannot copy between CPU and CUDA tensors during CUDA graph capture unless "
                        "the CPU tensor is pinned and non_blocking=True");
}

static Status upload(void *to, const void *from, int64_t nbytes, const Tensor *source,
                     bool non_blocking) {
    PinnedBlock *block = pinned_block_of(source->storage);
    if (block && non_blocking)
        return cuda_write_pinned(to, from, nbytes, block);
    if (!block && source->ndim == 0) // it counts as a number, as it does for every operator
        return cuda_write(to, from, nbytes);
    TRY_STATUS(check_not_captured());
    return non_blocking && nbytes <= LARGEST_STAGED ? cuda_write(to, from, nbytes)
                                                    : cuda_write_and_wait(to, from, nbytes);
}

static Status download(void *to, const void *from, int64_t nbytes, const Tensor *target,
                       bool non_blocking) {
    PinnedBlock *block = pinned_block_of(target->storage);
    if (block && non_blocking)
        return cuda_read_pinned(to, from, nbytes, block);
    TRY_STATUS(check_not_captured());
    return cuda_read(to, from, nbytes);
}

bool transfer_bytes(Tensor *to, Tensor *from, bool non_blocking) {
    const void *source = TRY(tensor_data(from));
    void *target = TRY(tensor_mutable_data(to));
    int64_t nbytes = to->numel * dtype_size(to->dtype);
    if (!nbytes)
        return true;
    HELD Storage *read = hold_storage(from);
    HELD Storage *written = hold_storage(to);
    bool from_host = from->device.type == DEVICE_CPU, to_host = to->device.type == DEVICE_CPU;
    TRY_OK(cuda_enter(from_host ? to->device.index : from->device.index));
    TRY_OK(from_host ? upload(target, source, nbytes, from, non_blocking)
           : to_host ? download(target, source, nbytes, to, non_blocking)
                     : cuda_send(target, to->device.index, source, nbytes));
    return true;
}

bool load_first_element(Tensor *self, Scalar *value) {
    const void *data = TRY(tensor_data(self));
    DType dtype = self->dtype;
    _Alignas(16) char fetched[16];
    if (self->device.type == DEVICE_CUDA) {
        HELD Storage *read = hold_storage(self);
        TRY_OK(cuda_enter(self->device.index));
        TRY_OK(cuda_read(fetched, data, dtype_size(dtype)));
        data = fetched;
    }
    *value = scalar_load(data, dtype);
    return true;
}
