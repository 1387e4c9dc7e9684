// The processor's switch that treats subnormal numbers as zero, which many handle much faster.
#include "generated/cpu/denormals.h"

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

static Status set_on_this_thread(const void *context, int64_t begin UNUSED, int64_t end UNUSED) {
    bool flush UNUSED = *(const bool *)context;
#if defined(__x86_64__)
    const unsigned bits = 1u << 15 | 1u << 6; // flush results to zero, and read inputs as zero
    _mm_setcsr(flush ? _mm_getcsr() | bits : _mm_getcsr() & ~bits);
    return STATUS_OK;
#elif defined(__aarch64__)
    uint64_t control, bit = 1u << 24;
    __asm__ volatile("mrs %0, fpcr" : "=r"(control));
    __asm__ volatile("msr fpcr, %0" : : "r"(flush ? control | bit : control & ~bit));
    return STATUS_OK;
#else
    return STATUS_NOT_IMPLEMENTED;
#endif
}

// For the calling thread and its pool; threads that start later inherit it. False if there is none.
ROUTINE(bool, flush_denormals, bool flush) {
    return on_every_thread(set_on_this_thread, &flush) == STATUS_OK;
}
