#include "cuda/transfer.h"

#include "cuda/faults.h"

Status cuda_read(void *host, const void *device, int64_t nbytes) {
    if (nbytes)
        TRY_CUDA(driver.cuMemcpyDtoHAsync_v2(host, device_address(device), nbytes, cuda_stream()));
    TRY_CUDA(driver.cuStreamSynchronize(cuda_stream()));
    return cuda_check_faults(cuda_device()->index);
}

Status cuda_write(void *device, const void *host, int64_t nbytes) {
    if (nbytes)
        TRY_CUDA(driver.cuMemcpyHtoDAsync_v2(device_address(device), host, nbytes, cuda_stream()));
    return STATUS_OK;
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
