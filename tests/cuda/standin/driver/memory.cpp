// Device and pinned memory. All device memory is one mapping, which the host cannot touch: a
// protection key closes it where the processor has them, and mprotect elsewhere.
#include <sys/mman.h>

#include "driver/driver.h"

namespace standin {

struct Allocation {
    uintptr_t start, end;
    int device;
};

// A page holds at most one allocation, which starts no better aligned than CUDA promises.
constexpr size_t PAGE = 4096, ALIGNMENT = 256, LARGEST_REAL_PAGE = 65536;

static uintptr_t arena;
static size_t arena_bytes, arena_used, device_bytes, used[MOST_DEVICES];
static int key;
static Allocation *pages;
static auto &taken = lasting<std::map<size_t, size_t>>(); // first page: the page after the last
static auto &pinned = lasting<std::map<uintptr_t, uintptr_t>>(); // start: end

static void *reserve(size_t bytes, int protection) {
    void *start =
        mmap(nullptr, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED)
        perror("CUDA stand-in: mmap"), abort();
    return start;
}

void reserve_device_memory() {
    device_bytes = setting("MYTORCH_STANDIN_MEGABYTES", 1024) << 20;
    arena_bytes = 4 * device_bytes + (1 << 30);
    arena = (uintptr_t)reserve(arena_bytes, PROT_NONE);
    pages = (Allocation *)reserve(arena_bytes / PAGE * sizeof *pages, PROT_READ | PROT_WRITE);
    key = setting("MYTORCH_STANDIN_KEYS", 1) ? pkey_alloc(0, PKEY_DISABLE_ACCESS) : -1;
    if (key >= 0 && pkey_mprotect((void *)arena, arena_bytes, PROT_READ | PROT_WRITE, key))
        key = -1;
}

void open_device_memory(bool open) {
    static int depth;
    if (open ? depth++ : --depth)
        return;
    if (key >= 0)
        pkey_set(key, open ? 0 : PKEY_DISABLE_ACCESS);
    else
        mprotect((void *)arena, arena_used, open ? PROT_READ | PROT_WRITE : PROT_NONE);
}

size_t total_memory() { return device_bytes; }

int owner_of(uintptr_t start, size_t bytes) {
    if (start - arena < arena_bytes) {
        const Allocation &a = pages[(start - arena) / PAGE];
        return start >= a.start && start < a.end && bytes <= a.end - start ? a.device : UNALLOCATED;
    }
    auto after = pinned.upper_bound(start);
    if (after == pinned.begin() || start >= std::prev(after)->second)
        return start ? PAGEABLE : UNALLOCATED;
    return bytes <= std::prev(after)->second - start ? PINNED : UNALLOCATED;
}

bool device_can_access(int device, uintptr_t start, size_t bytes) {
    int owner = owner_of(start, bytes);
    return owner >= 0 ? can_reach(device, owner) : owner == PINNED;
}

bool is_device_range(const void *start, size_t bytes) {
    std::lock_guard guard(lock);
    return !bytes ||
           (current_device() >= 0 && device_can_access(current_device(), (uintptr_t)start, bytes));
}

static CUresult synchronize_all() {
    for (int device = 0; is_device(device); device++)
        TRY(synchronize_device(device));
    return CUDA_SUCCESS;
}

} // namespace standin

using namespace standin;

CUresult cuMemAlloc(CUdeviceptr *pointer, size_t bytes) {
    ENTER_CONTEXT();
    REQUIRE(bytes > 0, CUDA_ERROR_INVALID_VALUE);
    TRY(refuse_during_capture(__func__));
    int device = current_device();
    if (bytes > device_bytes - used[device])
        return CUDA_ERROR_OUT_OF_MEMORY;
    size_t first = 0, count = (ALIGNMENT + bytes) / PAGE + 1;
    for (auto [start, end] : taken) {
        if (first + count <= start)
            break;
        first = end;
    }
    if ((first + count) * PAGE > arena_bytes)
        return CUDA_ERROR_OUT_OF_MEMORY;
    taken[first] = first + count;
    arena_used = std::max(arena_used, (first + count) * PAGE);
    *pointer = arena + first * PAGE + ALIGNMENT;
    std::fill_n(pages + first, count, Allocation{*pointer, *pointer + bytes, device});
    used[device] += bytes;
    counts.allocations++;
    open_device_memory(true);
    memset((void *)*pointer, POISON, bytes);
    open_device_memory(false);
    return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr pointer) {
    ENTER_CONTEXT();
    if (!pointer)
        return CUDA_SUCCESS;
    size_t first = (pointer - arena) / PAGE;
    REQUIRE(owner_of(pointer, 1) >= 0 && pages[first].start == pointer, CUDA_ERROR_INVALID_VALUE);
    TRY(refuse_during_capture(__func__));
    Allocation freed = pages[first];
    CUresult status = synchronize_device(freed.device);
    std::fill(pages + first, pages + taken[first], Allocation{});
    taken.erase(first);
    used[freed.device] -= freed.end - freed.start;
    uintptr_t low = (freed.start | (LARGEST_REAL_PAGE - 1)) + 1;
    uintptr_t high = freed.end & -LARGEST_REAL_PAGE;
    if (low < high)
        madvise((void *)low, high - low, MADV_DONTNEED);
    return status;
}

CUresult cuMemGetInfo(size_t *available, size_t *total) {
    ENTER_CONTEXT();
    *available = device_bytes - used[current_device()], *total = device_bytes;
    return CUDA_SUCCESS;
}

CUresult cuMemHostAlloc(void **pointer, size_t bytes, unsigned flags) {
    ENTER_CONTEXT();
    REQUIRE(bytes > 0 && flags < 8, CUDA_ERROR_INVALID_VALUE);
    TRY(refuse_during_capture(__func__));
    if (bytes > 4 * device_bytes || posix_memalign(pointer, PAGE, bytes))
        return CUDA_ERROR_OUT_OF_MEMORY;
    memset(*pointer, POISON, bytes);
    pinned[(uintptr_t)*pointer] = (uintptr_t)*pointer + bytes;
    return CUDA_SUCCESS;
}

CUresult cuMemAllocHost(void **pointer, size_t bytes) { return cuMemHostAlloc(pointer, bytes, 0); }

CUresult cuMemFreeHost(void *pointer) {
    ENTER_CONTEXT();
    REQUIRE(pinned.count((uintptr_t)pointer), CUDA_ERROR_INVALID_VALUE);
    TRY(refuse_during_capture(__func__));
    TRY(synchronize_all());
    pinned.erase((uintptr_t)pointer);
    free(pointer);
    return CUDA_SUCCESS;
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr *mapped, void *pointer, unsigned flags) {
    ENTER_CONTEXT();
    REQUIRE(flags == 0 && owner_of((uintptr_t)pointer, 1) == PINNED, CUDA_ERROR_INVALID_VALUE);
    return *mapped = (uintptr_t)pointer, CUDA_SUCCESS;
}

CUresult cuPointerGetAttribute(void *answer, CUpointer_attribute attribute, CUdeviceptr pointer) {
    ENTER_CONTEXT();
    int owner = owner_of(pointer, 1);
    REQUIRE(attribute == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CUDA_ERROR_INVALID_VALUE);
    REQUIRE(owner >= 0 || owner == PINNED, CUDA_ERROR_INVALID_VALUE);
    return *(int *)answer = owner == PINNED ? current_device() : owner, CUDA_SUCCESS;
}
