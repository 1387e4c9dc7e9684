// Locking pages takes milliseconds, so freed blocks are kept, in classes of size.
#include "cuda/pinned.h"

#include <stdlib.h>

#include "cuda/graphs.h"
#include "cuda/uses.h"

// Four classes to each power of two waste at most a fifth of this scarce memory.
enum { SMALLEST_BITS = 12, STEPS = 4, CLASS_COUNT = (56 - SMALLEST_BITS) * STEPS };

struct PinnedBlock {
    void *data;
    int size_class;
    int holders; // its owner, and each copy in a graph
    Use *uses;
    PinnedBlock *next;
};

// The oldest is first, as its copies are the likeliest to be over.
static struct {
    PinnedBlock *first, *last;
} freed[CLASS_COUNT];

static int64_t class_bytes(int size_class) {
    return ((int64_t)(STEPS + size_class % STEPS) << (SMALLEST_BITS + size_class / STEPS)) / STEPS;
}

static int class_of(int64_t nbytes) {
    int size_class = 0;
    while (size_class < CLASS_COUNT - 1 && class_bytes(size_class) < nbytes)
        size_class++;
    return size_class;
}

static PinnedBlock *take_freed(int size_class, bool wait) {
    PinnedBlock *block = freed[size_class].first;
    if (!block || !uses_finished(&block->uses, wait))
        return NULL;
    freed[size_class].first = block->next;
    return block;
}

Status pinned_empty_cache(void) {
    if (cuda_captures_under_way || !cuda_is_live())
        return STATUS_OK;
    CUDA_KEEP_ENTERED;
    for (int size_class = 0; size_class < CLASS_COUNT; size_class++) {
        for (PinnedBlock *block; (block = take_freed(size_class, true));) {
            void *data = block->data;
            free(block);
            TRY_STATUS(cuda_enter(-1));
            TRY_CUDA(driver.cuMemFreeHost(data));
        }
    }
    return STATUS_OK;
}

static Status lock_pages(int64_t nbytes, void **data) {
    CUDA_KEEP_ENTERED;
    TRY_STATUS(cuda_enter(cuda_device() ? cuda_device()->index : -1));
    CUDA_BESIDE_CAPTURE;
    CUresult result = driver.cuMemHostAlloc(data, nbytes, CU_MEMHOSTALLOC_PORTABLE);
    if (result == CUDA_ERROR_OUT_OF_MEMORY) {
        TRY_STATUS(pinned_empty_cache());
        result = driver.cuMemHostAlloc(data, nbytes, CU_MEMHOSTALLOC_PORTABLE);
    }
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        return kernel_error(STATUS_OUT_OF_MEMORY,
                            "CUDA error: out of memory: cannot pin %lld bytes of host memory",
                            (long long)nbytes);
    return result == CUDA_SUCCESS ? STATUS_OK : cuda_error(result, "cuMemHostAlloc");
}

PinnedBlock *pinned_allocate(int64_t nbytes) {
    if (cuda_init() != STATUS_OK)
        return NULL;
    int size_class = class_of(nbytes);
    PinnedBlock *block = take_freed(size_class, false);
    if (!block) {
        if (!(block = calloc(1, sizeof(PinnedBlock)))) {
            out_of_memory(sizeof(PinnedBlock));
            return NULL;
        }
        if (lock_pages(max_int(class_bytes(size_class), nbytes), &block->data) != STATUS_OK) {
            free(block);
            return NULL;
        }
    }
    *block = (PinnedBlock){.data = block->data, .size_class = size_class, .holders = 1};
    return block;
}

void *pinned_data(const PinnedBlock *block) { return block->data; }

void pinned_release(PinnedBlock *block) {
    if (--block->holders || !cuda_is_live())
        return;
    uses_finished(&block->uses, false); // marks the streams now, and not when it is next wanted
    __auto_type queue = &freed[block->size_class];
    *(queue->first ? &queue->last->next : &queue->first) = block;
    queue->last = block;
}

static void release_from_graph(void *context) {
    PinnedBlock *block = context;
    if (uses_add(&block->uses, cuda_current_stream(cuda_device()->index)) == STATUS_OK)
        pinned_release(block);
}

Status pinned_note_use(PinnedBlock *block) {
    CudaCapture *capture = cuda_capture();
    if (!capture)
        return uses_add(&block->uses, cuda_current_stream(cuda_device()->index));
    TRY_STATUS(cuda_on_replay(capture, NULL, release_from_graph, block));
    block->holders++;
    return STATUS_OK;
}

static void release_storage(void *data UNUSED, int64_t nbytes UNUSED, void *block) {
    pinned_release(block);
}

Storage *pinned_storage_new(int64_t nbytes) {
    PinnedBlock *block = pinned_allocate(nbytes);
    if (!block)
        return NULL;
    Storage *storage = storage_borrow(block->data, nbytes, CPU_DEVICE, release_storage, block);
    if (storage)
        storage->resizable = true; // into ordinary memory
    else
        pinned_release(block);
    return storage;
}

PinnedBlock *pinned_block_of(const Storage *storage) {
    return storage->deleter == release_storage ? storage->context : NULL;
}
