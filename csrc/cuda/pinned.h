// Page-locked host memory, which a device can copy from and to while the host goes on.
#pragma once

#include "core/storage.h"
#include "cuda/context.h"

typedef struct PinnedBlock PinnedBlock;

// These two return NULL on failure, and latest_status() says why.
PinnedBlock *pinned_allocate(int64_t nbytes);
Storage *pinned_storage_new(int64_t nbytes);

void *pinned_data(const PinnedBlock *block);
void pinned_release(PinnedBlock *block);
PinnedBlock *pinned_block_of(const Storage *storage); // NULL for other memory

// Call before queuing a copy on the entered device's current stream. The block is then not reused
// until the copy is over, or, if a graph captures it, while the graph lives.
Status pinned_note_use(PinnedBlock *block);

Status pinned_empty_cache(void);
