#include "cuda/transfer.h"

#include "cuda/faults.h"
#include "cuda/streams.h"

static Status copy_and_wait(void *to, const void *from, int64_t nbytes, bool to_host) {
    Stream *stream = cuda_current_stream(cuda_device()->index);
    TRY_STATUS(cuda_check_may_wait(stream));
    {
        CUDA_WITHOUT_GIL; // with pageable memory the copy itself blocks
        if (nbytes && to_host)
            TRY_CUDA(driver.cuMemcpyDtoHAsync_v2(to, device_address(from), nbytes, stream->handle));
        else if (nbytes)
            TRY_CUDA(driver.cuMemcpyHtoDAsync_v2(device_address(to), from, nbytes, stream->handle));
        TRY_CUDA(driver.cuStreamSynchronize(stream->handle));
    }
    return cuda_check_faults(stream->device);
}

Status cuda_read(void *host, const void *device, int64_t nbytes) {
    return copy_and_wait(host, device, nbytes, true);
}

Status cuda_write_and_wait(void *device, const void *host, int64_t nbytes) {
    return copy_and_wait(device, host, nbytes, false);
}

Status cuda_read_pinned(void *host, const void *device, int64_t nbytes, PinnedBlock *block) {
    TRY_STATUS(pinned_note_use(block));
    TRY_CUDA(driver.cuMemcpyDtoHAsync_v2(host, device_address(device), nbytes, cuda_stream()));
    return STATUS_OK;
}

Status cuda_write_pinned(void *device, const void *host, int64_t nbytes, PinnedBlock *block) {
    TRY_STATUS(pinned_note_use(block));
    TRY_CUDA(driver.cuMemcpyHtoDAsync_v2(device_address(device), host, nbytes, cuda_stream()));
    return STATUS_OK;
}

// Given pageable memory, the driver may wait for the stream, and a graph would keep the address.
Status cuda_write(void *device, const void *host, int64_t nbytes) {
    if (!nbytes)
        return STATUS_OK;
    PinnedBlock *block = pinned_allocate(nbytes);
    if (!block)
        return latest_status();
    memcpy(pinned_data(block), host, nbytes);
    Status status = cuda_write_pinned(device, pinned_data(block), nbytes, block);
    pinned_release(block);
    return status;
}

Status cuda_move(void *to, const void *from, int64_t nbytes) {
    if (nbytes)
        TRY_CUDA(driver.cuMemcpyDtoDAsync_v2(device_address(to), device_address(from), nbytes,
                                             cuda_stream()));
    return STATUS_OK;
}

Status cuda_zero(void *device, int64_t nbytes) {
    if (nbytes)
        TRY_CUDA(driver.cuMemsetD8Async(device_address(device), 0, nbytes, cuda_stream()));
    return STATUS_OK;
}

// Without direct access the driver goes through the host, which is only slower.
static Status try_direct_access(const CudaDevice *from, const CudaDevice *to) {
    static uint64_t tried[CUDA_MAX_DEVICES];
    if (has_bit(tried[from->index], to->index))
        return STATUS_OK;
    tried[from->index] |= UINT64_C(1) << to->index;
    int possible;
    TRY_CUDA(driver.cuDeviceCanAccessPeer(&possible, from->handle, to->handle));
    CUresult result = possible ? driver.cuCtxEnablePeerAccess(to->context, 0) : CUDA_SUCCESS;
    if (result == CUDA_SUCCESS || result == CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED ||
        result == CUDA_ERROR_TOO_MANY_PEERS)
        return STATUS_OK;
    return cuda_error(result, "cuCtxEnablePeerAccess");
}

Status cuda_send(void *to, int to_index, const void *from, int64_t nbytes) {
    const CudaDevice *source = cuda_device(), *target = &cuda_devices[to_index];
    Stream *sending = cuda_current_stream(source->index),
           *receiving = cuda_current_stream(to_index);
    TRY_STATUS(cuda_order(sending, receiving)); // its earlier work may still use the target
    TRY_STATUS(try_direct_access(source, target));
    TRY_CUDA(driver.cuMemcpyPeerAsync(device_address(to), target->context, device_address(from),
                                      source->context, nbytes, sending->handle));
    return cuda_order(receiving, sending);
}
