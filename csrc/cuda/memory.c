// Which block a request gets, and when the driver is asked for more or given some back. The sizes
// are PyTorch's, so that a program needs as much memory as it does there.
#include "cuda/memory.h"

#include <stdio.h>
#include <stdlib.h>

#include "cuda/blocks.h"
#include "cuda/graphs.h"
#include "cuda/transfer.h"

enum {
    GRAIN = 512,
    MIB = 1 << 20,
    LARGEST_SMALL = MIB,
    SMALL_SEGMENT = 2 * MIB,
    LARGEST_SHARED = 10 * MIB - 1, // a larger block gets a segment of its own size
    SHARED_SEGMENT = 20 * MIB,
};

// Tensors without elements need an address that is not NULL. No block has this one.
#define NOWHERE ((void *)(uintptr_t)GRAIN)

typedef struct {
    Bin *bins;
    Block *waiting, *last_waiting; // freed, but still used by other streams; oldest first
    bool limited;
    double fraction;
} Heap;

static Heap heaps[CUDA_MAX_DEVICES];

void cuda_set_memory_fraction(int index, double fraction) {
    heaps[index].limited = fraction < 1;
    heaps[index].fraction = fraction;
}

double cuda_memory_fraction(int index) { return heaps[index].limited ? heaps[index].fraction : 1; }

static int64_t statistic(int index, Statistic which) {
    return cuda_statistics[index].counters[which][ALL_BLOCKS].current;
}

// Without the cache each block is a segment of its exact size, whose bounds a sanitizer can check.
static bool is_uncached(int64_t pool) {
    static int switched_off = -1;
    if (UNLIKELY(switched_off < 0)) {
        const char *value = getenv("MYTORCH_NO_CUDA_MEMORY_CACHING");
        value = value ? value : getenv("PYTORCH_NO_CUDA_MEMORY_CACHING");
        switched_off = value && value[0] && strcmp(value, "0") != 0;
    }
    return UNLIKELY(switched_off) && !pool;
}

static Bin *find_bin(Stream *stream, int64_t pool, bool large) {
    Heap *heap = &heaps[stream->device];
    Bin **link = &heap->bins, *bin = *link;
    for (; bin && (bin->stream != stream || bin->pool != pool || bin->large != large); bin = *link)
        link = &bin->next;
    if (bin)
        *link = bin->next;
    else if ((bin = malloc(sizeof(Bin))))
        *bin = (Bin){.stream = stream, .pool = pool, .large = large};
    else
        return NULL;
    bin->next = heap->bins; // to the front, ahead of the bins of perhaps hundreds of graphs
    return heap->bins = bin;
}

typedef enum { OLDEST_ONLY, ALL_FINISHED, WAIT_FOR_ALL } Effort;

static void recycle_waiting(Heap *heap, Effort effort) {
    Block *previous = NULL;
    for (Block **link = &heap->waiting, *block; (block = *link);) {
        if (uses_finished(&block->uses, effort == WAIT_FOR_ALL)) {
            *link = block->next;
            block_recycle(block);
        } else if (effort == OLDEST_ONLY) {
            return;
        } else {
            previous = block;
            link = &block->next;
        }
    }
    heap->last_waiting = previous;
}

static Status drop_unused_segments(Bin *bin) {
    for (int64_t i = bin->count - 1; i >= 0; i--) {
        if (is_whole_segment(bin->available[i])) {
            TRY_CUDA(driver.cuMemFree_v2(bin->available[i]->address));
            bin_drop_segment(bin->available[i]);
        }
    }
    return STATUS_OK;
}

Status cuda_empty_cache(int index) {
    Heap *heap = &heaps[index];
    if (!heap->bins || cuda_captures_under_way) // waiting would spoil a capture
        return STATUS_OK;
    CUDA_KEEP_ENTERED;
    TRY_STATUS(cuda_enter(index));
    TRY_CUDA(driver.cuCtxSynchronize()); // with the GIL: nothing may be queued meanwhile
    recycle_waiting(heap, WAIT_FOR_ALL);
    for (Bin **link = &heap->bins, *bin; (bin = *link);) {
        if (!bin->pool || !cuda_pool_has_graphs(bin->pool))
            TRY_STATUS(drop_unused_segments(bin));
        if (bin->total) {
            link = &bin->next;
        } else {
            *link = bin->next;
            free(bin->available);
            free(bin);
        }
    }
    return STATUS_OK;
}

static Text size_text(double bytes) {
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB"};
    int unit = 0;
    for (; bytes > 1024 && unit < COUNT_OF(units) - 1; unit++)
        bytes /= 1024;
    Text out;
    snprintf(out.text, sizeof out.text, "%.*f %s", unit ? 2 : 0, bytes, units[unit]);
    return out;
}

static COLD Status report_shortage(int index, int64_t size) {
    size_t spare, total;
    TRY_CUDA(driver.cuMemGetInfo_v2(&spare, &total));
    int64_t used = statistic(index, STAT_ALLOCATED_BYTES);
    bool limited = heaps[index].limited;
    cuda_statistics[index].failures++;
    return kernel_error(
        STATUS_OUT_OF_MEMORY,
        "CUDA out of memory. Tried to allocate %s. GPU %d has a total capacity of %s of which %s "
        "is "
        "free. %s%sOf the memory that mytorch holds, %s is allocated and %s is reserved but "
        "unallocated.",
        size_text((double)size).text, index, size_text((double)total).text,
        size_text((double)spare).text,
        limited ? size_text(heaps[index].fraction * (double)total).text : "",
        limited ? " allowed by set_per_process_memory_fraction. " : "",
        size_text((double)used).text,
        size_text((double)(statistic(index, STAT_RESERVED_BYTES) - used)).text);
}

static Status reserve(int index, int64_t size, CUdeviceptr *address) {
    double limit = cuda_memory_fraction(index) * (double)cuda_devices[index].total_memory;
    if (heaps[index].limited && (double)(statistic(index, STAT_RESERVED_BYTES) + size) > limit)
        return STATUS_OUT_OF_MEMORY;
    CUDA_BESIDE_CAPTURE;
    TRY_CUDA(driver.cuMemAlloc_v2(address, size));
    return STATUS_OK;
}

static int64_t segment_size(int64_t size, int64_t pool) {
    if (is_uncached(pool))
        return size;
    return size <= LARGEST_SMALL    ? SMALL_SEGMENT
           : size <= LARGEST_SHARED ? SHARED_SEGMENT
                                    : round_up(size, SMALL_SEGMENT);
}

static inline Block *reusable(const Bin *bin, int64_t size) {
    return is_uncached(bin->pool) ? NULL : bin_best_fit(bin, size);
}

// Fails with STATUS_OUT_OF_MEMORY, and no message, if the device has no room.
static Status find_block(Stream *stream, int64_t pool, int64_t size, Block **block) {
    Heap *heap = &heaps[stream->device];
    Bin *bin = find_bin(stream, pool, size > LARGEST_SMALL);
    if (UNLIKELY(!bin))
        return out_of_memory(sizeof(Bin));
    if (UNLIKELY(heap->waiting))
        recycle_waiting(heap, OLDEST_ONLY);
    if (LIKELY(*block = reusable(bin, size)))
        return STATUS_OK;
    recycle_waiting(heap, ALL_FINISHED);
    if ((*block = reusable(bin, size)))
        return STATUS_OK;

    CUDA_KEEP_ENTERED;
    CUdeviceptr address;
    TRY_STATUS(cuda_enter(stream->device));
    TRY_STATUS(reserve(stream->device, segment_size(size, pool), &address));
    if ((*block = bin_add_segment(bin, address, segment_size(size, pool))))
        return STATUS_OK;
    TRY_CUDA(driver.cuMemFree_v2(address));
    return out_of_memory(sizeof(Block));
}

static COLD Status find_block_again(Stream *stream, int64_t pool, int64_t size, Block **block) {
    CUDA_KEEP_ENTERED;
    TRY_STATUS(cuda_enter(stream->device));
    cuda_statistics[stream->device].retries++;
    TRY_STATUS(cuda_empty_cache(stream->device));
    Status status = find_block(stream, pool, size, block);
    return status == STATUS_OUT_OF_MEMORY
               ? report_shortage(stream->device, segment_size(size, pool))
               : status;
}

static void *allocate(int64_t nbytes, Stream *stream, int64_t pool) {
    if (nbytes <= 0)
        return NOWHERE;
    int64_t size = min_int(nbytes, INT64_MAX / 2);        // leaves room to round up
    size = round_up(size, is_uncached(pool) ? 4 : GRAIN); // atomics work on whole words
    Block *block = NULL;
    Status status = find_block(stream, pool, size, &block);
    if (UNLIKELY(status == STATUS_OUT_OF_MEMORY))
        status = find_block_again(stream, pool, size, &block);
    if (UNLIKELY(status != STATUS_OK))
        return NULL;
    if (LIKELY(block_take(block, size, nbytes)))
        return (void *)block->address;
    out_of_memory(sizeof(Block));
    return NULL;
}

void *cuda_allocate(int64_t nbytes, int index) {
    if (UNLIKELY(cuda_resolve(&index) != STATUS_OK))
        return NULL;
    Stream *stream = cuda_current_stream(index);
    const CudaCapture *capture = cuda_capture_on(stream);
    return allocate(nbytes, stream, capture ? capture->pool : 0);
}

void *cuda_allocate_uncaptured(int64_t nbytes, Stream *stream) {
    return allocate(nbytes, stream, 0);
}

static COLD void give_back(Bin *bin) {
    CUDA_KEEP_ENTERED;
    if (!cuda_captures_under_way && cuda_enter(bin->stream->device) == STATUS_OK)
        drop_unused_segments(bin); // the driver repeats an error to the next caller
}

void cuda_free(void *data) {
    Block *block = data && cuda_is_live() ? block_retire(data) : NULL;
    if (!block)
        return;
    if (LIKELY(!block->uses) || uses_finished(&block->uses, false)) {
        Bin *bin = block->bin;
        block_recycle(block);
        if (is_uncached(bin->pool))
            give_back(bin);
        return;
    }
    Heap *heap = &heaps[block->bin->stream->device];
    *(heap->waiting ? &heap->last_waiting->next : &heap->waiting) = block;
    heap->last_waiting = block;
}

Status cuda_record_stream(const void *data, Stream *stream) {
    Block *block = block_at(data); // none for memory that another library owns
    return block && block->bin->stream != stream ? uses_add(&block->uses, stream) : STATUS_OK;
}

static void *allocate_storage(int64_t nbytes, Device device) {
    return cuda_allocate(nbytes, device.index);
}

static void release_storage(void *data, int64_t nbytes UNUSED, void *context UNUSED) {
    cuda_free(data);
}

// The old block is freed at once, and may belong to another stream.
static Status move_storage(void *to, const void *from, int64_t nbytes, Device device) {
    TRY_STATUS(cuda_enter(device.index));
    TRY_STATUS(cuda_record_stream(from, cuda_current_stream(device.index)));
    return cuda_move(to, from, nbytes);
}

const Allocator cuda_allocator = {allocate_storage, release_storage, move_storage};
