// Copies of bytes to and from the entered device, on its current stream.
#pragma once

#include "cuda/pinned.h"

// Waits for the data, without the GIL, and raises any pending fault.
Status cuda_read(void *host, const void *device, int64_t nbytes);

// Does not wait. `host` may be reused at once, and a graph that is being captured keeps a copy.
Status cuda_write(void *device, const void *host, int64_t nbytes);

// Waits like cuda_read, and so needs no copy on the host.
Status cuda_write_and_wait(void *device, const void *host, int64_t nbytes);

// These do not wait. `host` lies in `block`.
Status cuda_read_pinned(void *host, const void *device, int64_t nbytes, PinnedBlock *block);
Status cuda_write_pinned(void *device, const void *host, int64_t nbytes, PinnedBlock *block);

// Within the device, without waiting.
Status cuda_move(void *to, const void *from, int64_t nbytes);
Status cuda_zero(void *device, int64_t nbytes);

// To another device, in order with the current streams of both, without waiting.
Status cuda_send(void *to, int to_index, const void *from, int64_t nbytes);
