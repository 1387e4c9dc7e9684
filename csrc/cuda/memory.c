#include "cuda/memory.h"

#include "cuda/transfer.h"

void *cuda_allocate(int64_t nbytes, int index) {
    CUdeviceptr address;
    if (cuda_enter(index) != STATUS_OK)
        return NULL;
    CUresult result = driver.cuMemAlloc_v2(&address, max_int(nbytes, 1));
    if (result == CUDA_SUCCESS)
        return (void *)(uintptr_t)address;
    cuda_error(result, "cuMemAlloc");
    return NULL;
}

void cuda_free(void *data) {
    if (data && cuda_is_live())
        driver.cuMemFree_v2(device_address(data));
}

static void *allocate_storage(int64_t nbytes, Device device) {
    return cuda_allocate(nbytes, device.index);
}
static void release_storage(void *data, int64_t nbytes UNUSED, void *context UNUSED) {
    cuda_free(data);
}
static Status move_storage(void *to, const void *from, int64_t nbytes, Device device) {
    TRY_STATUS(cuda_enter(device.index));
    return cuda_move(to, from, nbytes);
}

const Allocator cuda_allocator = {allocate_storage, release_storage, move_storage};
