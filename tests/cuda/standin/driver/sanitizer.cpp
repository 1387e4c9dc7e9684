// Kernels are compiled with gcc's sanitizers, which call these before each use of a pointer or an
// array. A kernel may reach its stack, arguments and module, and memory that the driver gave out.
#include "driver/driver.h"

namespace standin {

static inline void check_access(uintptr_t address, size_t bytes, const char *verb) {
    if (is_on_thread_stack(address) ||
        address - (uintptr_t)launch->arguments.data() < launch->arguments.size() ||
        device_can_access(launch->device, address, bytes) ||
        (address >= launch->image_start && address + bytes <= launch->image_end) ||
        address - (uintptr_t)&place < sizeof place)
        return;
    int owner = owner_of(address, bytes);
    abandon_grid(CUDA_ERROR_ILLEGAL_ADDRESS, "%s %zu bytes at %#zx, which is %s", verb, bytes,
                 address,
                 owner == PAGEABLE ? "host memory, or none"
                 : owner >= 0      ? "on another device"
                                   : "outside every allocation");
}

// How gcc's description of a failed check begins.
struct Site {
    const char *file;
    unsigned line, column;
};

#define CHECKS(suffix, bytes, ...)                                                                 \
    extern "C" void standin_load##suffix(uintptr_t address, ##__VA_ARGS__) {                       \
        check_access(address, bytes, "reads");                                                     \
    }                                                                                              \
    extern "C" void standin_store##suffix(uintptr_t address, ##__VA_ARGS__) {                      \
        check_access(address, bytes, "writes");                                                    \
    }
CHECKS(1, 1)
CHECKS(2, 2)
CHECKS(4, 4)
CHECKS(8, 8)
CHECKS(16, 16)
CHECKS(N, bytes, size_t bytes)

extern "C" void *standin_memset(void *to, int byte, size_t bytes) {
    if (bytes)
        check_access((uintptr_t)to, bytes, "writes");
    return memset(to, byte, bytes);
}

extern "C" void *standin_memcpy(void *to, const void *from, size_t bytes) {
    if (bytes) {
        check_access((uintptr_t)from, bytes, "reads");
        check_access((uintptr_t)to, bytes, "writes");
    }
    return memmove(to, from, bytes);
}

extern "C" void standin_misaligned(const Site *site, uintptr_t address) {
    abandon_grid(CUDA_ERROR_MISALIGNED_ADDRESS, "%s:%u: misaligned access at %#zx", site->file,
                 site->line, address);
}

extern "C" void standin_out_of_bounds(const Site *site, uintptr_t index) {
    abandon_grid(CUDA_ERROR_ILLEGAL_ADDRESS, "%s:%u: index %zd is outside the array", site->file,
                 site->line, index);
}

extern "C" void standin_no_return() {}

} // namespace standin
