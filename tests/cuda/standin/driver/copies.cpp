// Copies and fills, which wait for the device where CUDA's may.
#include "driver/driver.h"

namespace standin {

// A copy from pageable memory up to this size travels with the command, and needs no wait.
constexpr size_t INLINE_BYTES = 65536;

// A graph may be replayed after its memory has gone.
static bool is_still_there(uintptr_t start, size_t bytes) {
    if (owner_of(start, bytes) >= PINNED)
        return true;
    fault(CUDA_ERROR_ILLEGAL_ADDRESS, "a queued copy or fill uses freed memory");
    return false;
}

static CUresult copy(uintptr_t to, uintptr_t from, size_t bytes, CUstream handle) {
    Stream *stream = find_stream(handle);
    REQUIRE(stream, CUDA_ERROR_INVALID_HANDLE);
    if (!bytes)
        return CUDA_SUCCESS;
    int target = owner_of(to, bytes), source = owner_of(from, bytes);
    REQUIRE(target != UNALLOCATED && source != UNALLOCATED, CUDA_ERROR_INVALID_VALUE);
    bool are_disjoint = to + bytes <= from || from + bytes <= to;
    REQUIRE(are_disjoint || to == from, CUDA_ERROR_INVALID_VALUE);
    if (stream->capture && (target == PAGEABLE || source == PAGEABLE))
        return spoil(*stream->capture, "a copy of pageable memory",
                     CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    counts.copies++;
    bool is_inline = source == PAGEABLE && target >= 0 && bytes <= INLINE_BYTES;
    std::string staged = is_inline ? std::string((char *)from, bytes) : "";
    TRY(submit(stream, {[=] {
                            if ((target == PAGEABLE || is_still_there(to, bytes)) &&
                                (source == PAGEABLE || is_still_there(from, bytes)))
                                memmove((void *)to, is_inline ? staged.data() : (void *)from,
                                        bytes);
                        },
                        {}}));
    if (is_inline || (target != PAGEABLE && source != PAGEABLE))
        return CUDA_SUCCESS;
    counts.waits++;
    run_until(stream->end());
    return take_fault();
}

template <class T> static CUresult fill(CUdeviceptr to, T value, size_t count, CUstream stream) {
    ENTER_CONTEXT();
    REQUIRE(to % sizeof(T) == 0, CUDA_ERROR_INVALID_VALUE);
    REQUIRE(is_device_range((void *)to, count * sizeof(T)), CUDA_ERROR_INVALID_VALUE);
    return enqueue(stream, [=] {
        if (count && is_still_there(to, count * sizeof(T)))
            std::fill_n((T *)to, count, value);
    });
}

static bool is_on_device(uintptr_t start, size_t bytes) {
    return !bytes || owner_of(start, 1) >= 0;
}
static bool is_on_host(const void *start) { return owner_of((uintptr_t)start, 1) < 0; }

} // namespace standin

using namespace standin;

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
    ENTER_CONTEXT();
    return copy(to, from, bytes, stream);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t bytes, CUstream stream) {
    ENTER_CONTEXT();
    REQUIRE(is_on_device(to, bytes) && is_on_host(from), CUDA_ERROR_INVALID_VALUE);
    return copy(to, (uintptr_t)from, bytes, stream);
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
    ENTER_CONTEXT();
    REQUIRE(is_on_host(to) && is_on_device(from, bytes), CUDA_ERROR_INVALID_VALUE);
    return copy((uintptr_t)to, from, bytes, stream);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
    ENTER_CONTEXT();
    REQUIRE(is_on_device(to, bytes) && is_on_device(from, bytes), CUDA_ERROR_INVALID_VALUE);
    return copy(to, from, bytes, stream);
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream stream) {
    return fill(to, value, count, stream);
}

CUresult cuMemsetD16Async(CUdeviceptr to, unsigned short value, size_t count, CUstream stream) {
    return fill(to, value, count, stream);
}

CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream stream) {
    return fill(to, value, count, stream);
}
