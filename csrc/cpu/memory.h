// The caching allocator. Blocks are aligned to 64 bytes, and any thread may call these.
#pragma once

#include "core/status.h"

void memory_init(void);
void *memory_allocate(int64_t nbytes); // NULL on failure, with a status message
void memory_release(void *block, int64_t nbytes);

// Working memory of a kernel, released at the end of the scope:
//     SCRATCH float *row = TRY_SCRATCH(length, sizeof(float));
#define SCRATCH __attribute__((cleanup(scratch_release)))
#define TRY_SCRATCH(count, size)                                                                   \
    ({                                                                                             \
        void *scratch_ = scratch_allocate(count, size);                                            \
        if (UNLIKELY(!scratch_))                                                                   \
            return STATUS_RUNTIME_ERROR;                                                           \
        scratch_;                                                                                  \
    })

void *scratch_allocate(int64_t count, int64_t size);
void scratch_release(void *variable);
