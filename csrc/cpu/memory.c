// A fresh block costs a page fault every 4 KiB, several times the arithmetic that fills it. So freed
// blocks wait in lists by size class, and the oldest go back to the system when the cache is full.
#include "cpu/memory.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/storage.h"

enum {
    STEP_BITS = 3, // eight size classes per doubling
    SMALLEST = 512,
    CLASS_COUNT = 64 << STEP_BITS,
    MAPPED_FROM = 256 << 10, // larger blocks bypass malloc, so that releasing one frees its pages
    HUGE_PAGES_FROM = 4 << 20,
    SLACK = 32 << 20,
};

#define LARGEST ((int64_t)1 << 56)

// The header of a cached block. It is in two rings: its size class, and all blocks by age.
typedef struct Block {
    struct Block *next[2], *previous[2];
    int64_t size;
    pthread_t last_user;
} Block;

enum { BY_SIZE, BY_AGE };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Block classes[CLASS_COUNT], ages;
static struct {
    int64_t live, cached, peak; // bytes
} stats;
static int64_t cache_limit;

static int64_t rounded_size(int64_t nbytes) {
#ifdef __SANITIZE_ADDRESS__
    return max_int(nbytes, 1);
#else
    if (nbytes <= SMALLEST)
        return SMALLEST;
    int64_t step = (int64_t)1 << (63 - __builtin_clzll(nbytes - 1) - STEP_BITS);
    return (nbytes + step - 1) & -step;
#endif
}

static Block *class_of(int64_t size) {
    int shift = (int)max_int(63 - __builtin_clzll(size) - STEP_BITS, 0);
    return &classes[(shift << STEP_BITS) + (size >> shift) % (1 << STEP_BITS)];
}

static bool is_mapped(int64_t size) { return size >= MAPPED_FROM && cache_limit > 0; }

static void *system_allocate(int64_t size) {
    void *block = NULL;
    if (!is_mapped(size))
        return posix_memalign(&block, 64, size) == 0 ? block : NULL;
    block = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED)
        return NULL;
    if (size >= HUGE_PAGES_FROM)
        madvise(block, size, MADV_HUGEPAGE);
    return block;
}

static void system_release(void *block, int64_t size) {
    if (is_mapped(size))
        munmap(block, size);
    else
        free(block);
}

static void link_after(Block *head, Block *block, int ring) {
    block->next[ring] = head->next[ring];
    block->previous[ring] = head;
    head->next[ring]->previous[ring] = block;
    head->next[ring] = block;
}

static void take_from_cache(Block *block) {
    for (int ring = BY_SIZE; ring <= BY_AGE; ring++) {
        block->next[ring]->previous[ring] = block->previous[ring];
        block->previous[ring]->next[ring] = block->next[ring];
    }
    stats.cached -= block->size;
}

static void trim_cache(int64_t limit) {
    while (stats.cached > max_int(limit, 0)) {
        Block *oldest = ages.previous[BY_AGE];
        take_from_cache(oldest);
        system_release(oldest, oldest->size);
    }
}

// The cache may lift the footprint only a little above what the program itself has needed.
static void *allocate_fresh(int64_t size) {
    int64_t live = stats.live + size, peak = max_int(stats.peak, live);
    trim_cache(peak + peak / 4 + SLACK - live);
    void *block = system_allocate(size);
    if (!block) {
        trim_cache(0);
        block = system_allocate(size);
    }
    return block;
}

// The newest block of a class, or its head. One that this thread released comes first: threads would
// otherwise swap their scratch in each region, and fetch every line from the other's cache.
static Block *warmest(Block *head) {
    enum { LOOKED_AT = 8 };
    Block *block = head->next[BY_SIZE];
    for (int i = 0; i < LOOKED_AT && block != head; i++, block = block->next[BY_SIZE])
        if (pthread_equal(block->last_user, pthread_self()))
            return block;
    return head->next[BY_SIZE];
}

void *memory_allocate(int64_t nbytes) {
    if (nbytes < 0 || nbytes > LARGEST) {
        out_of_memory(nbytes);
        return NULL;
    }
    int64_t size = rounded_size(nbytes);
    Block *head = class_of(size);
    pthread_mutex_lock(&lock);
    void *block = warmest(head);
    if (block != head)
        take_from_cache(block);
    else
        block = allocate_fresh(size);
    if (block) {
        stats.live += size;
        stats.peak = max_int(stats.peak, stats.live);
    }
    pthread_mutex_unlock(&lock);
    if (!block)
        out_of_memory(nbytes);
    return block;
}

void memory_release(void *block, int64_t nbytes) {
    int64_t size = rounded_size(nbytes);
    pthread_mutex_lock(&lock);
    stats.live -= size;
    if (size > cache_limit) {
        system_release(block, size);
    } else {
        ((Block *)block)->size = size;
        ((Block *)block)->last_user = pthread_self();
        link_after(class_of(size), block, BY_SIZE);
        link_after(&ages, block, BY_AGE);
        stats.cached += size;
        trim_cache(cache_limit);
    }
    pthread_mutex_unlock(&lock);
}

// Scratch blocks remember their size in a leading cache line.
void *scratch_allocate(int64_t count, int64_t size) {
    int64_t nbytes;
    if (__builtin_mul_overflow(count, size, &nbytes) || __builtin_add_overflow(nbytes, 64, &nbytes))
        nbytes = INT64_MAX;
    char *block = memory_allocate(nbytes);
    if (!block)
        return NULL;
    memcpy(block, &nbytes, sizeof nbytes);
    return block + 64;
}

void scratch_release(void *variable) {
    char *scratch;
    memcpy(&scratch, variable, sizeof scratch);
    if (scratch)
        memory_release(scratch - 64, *(int64_t *)(scratch - 64));
}

static void *allocate_storage(int64_t nbytes, Device device UNUSED) {
    return memory_allocate(nbytes);
}
static void release_storage(void *data, int64_t nbytes, void *context UNUSED) {
    memory_release(data, nbytes);
}
static Status move_storage(void *to, const void *from, int64_t nbytes, Device device UNUSED) {
    memcpy(to, from, nbytes);
    return STATUS_OK;
}
static void take_lock(void) { pthread_mutex_lock(&lock); }
static void drop_lock(void) { pthread_mutex_unlock(&lock); }

void memory_init(void) {
    static const Allocator allocator = {allocate_storage, release_storage, move_storage};
    allocators[DEVICE_CPU] = &allocator;
    for (Block *head = classes; head < classes + CLASS_COUNT; head++)
        head->next[BY_SIZE] = head->previous[BY_SIZE] = head;
    ages.next[BY_AGE] = ages.previous[BY_AGE] = &ages;
#ifndef __SANITIZE_ADDRESS__ // the sanitizer must see every block come and go
    cache_limit = max_int(sysconf(_SC_PHYS_PAGES) / 8 * sysconf(_SC_PAGESIZE), SLACK);
#endif
    pthread_atfork(take_lock, drop_lock, drop_lock);
}
