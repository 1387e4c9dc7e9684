// Copies of bytes to and from the entered device, on its current stream.
#pragma once

#include "cuda/context.h"

// Waits for the data, without the GIL, and raises any pending fault.
Status cuda_read(void *host, const void *device, int64_t nbytes);

// Does not wait. `host` may be reused at once, and a graph that is being captured keeps a copy.
Status cuda_write(void *device, const void *host, int64_t nbytes);

// Within the device, without waiting.
Status cuda_move(void *to, const void *from, int64_t nbytes);
Status cuda_zero(void *device, int64_t nbytes);
