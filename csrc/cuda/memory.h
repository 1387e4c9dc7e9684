// Device memory. A block belongs to the stream that was current when it was allocated, and may be
// freed as soon as the work that uses it has been queued there.
#pragma once

#include "core/storage.h"
#include "cuda/context.h"

extern const Allocator cuda_allocator;

// Aligned to 256 bytes at least. On failure: NULL, and latest_status() says why.
void *cuda_allocate(int64_t nbytes, int index);
void cuda_free(void *data); // takes NULL too

// The same, but never from the private pool of a graph that is being captured.
void *cuda_allocate_uncaptured(int64_t nbytes, Stream *stream);

// Once freed, the block is not reused until the work queued on `stream` by then has finished.
Status cuda_record_stream(const void *data, Stream *stream);

// Waits for the device, and gives back the segments in which no block is in use.
Status cuda_empty_cache(int index);

// The share of a device's memory that may be reserved.
void cuda_set_memory_fraction(int index, double fraction);
double cuda_memory_fraction(int index);

// Memory on the entered device until the end of the scope:
//     CUDA_SCRATCH float *sums = cuda_scratch(nbytes);
//     if (!sums)
//         return latest_status();
#define CUDA_SCRATCH __attribute__((cleanup(cuda_free_variable)))

static inline void *cuda_scratch(int64_t nbytes) {
    return cuda_allocate(nbytes, cuda_device()->index);
}

INLINE void cuda_free_variable(const void *variable) {
    void *data;
    memcpy(&data, variable, sizeof data);
    cuda_free(data);
}
