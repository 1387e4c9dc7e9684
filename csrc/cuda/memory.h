// Device memory. A block belongs to the stream that was current when it was allocated, and may be
// freed as soon as the work that uses it has been queued there.
#pragma once

#include "core/storage.h"
#include "cuda/context.h"

extern const Allocator cuda_allocator;

// Aligned to 256 bytes at least. On failure: NULL, and latest_status() says why.
void *cuda_allocate(int64_t nbytes, int index);
void cuda_free(void *data); // takes NULL too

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
