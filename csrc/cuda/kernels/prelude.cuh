// What every kernel includes. cuda/launch.h says how a file learns its types and numbers.
#pragma once

#include "core/common.h"
#include "cuda/kernels/fault.h"
#include "cuda/kernels/types.cuh"

// Defines a kernel, whose arguments are `a`. The bound keeps a block of any size launchable.
#ifndef GLOBAL
#define GLOBAL(name, Arguments)                                                                    \
    extern "C" __global__ void __launch_bounds__(MOST_THREADS)                                     \
        name(const __grid_constant__ Arguments a)
#endif

// A file whose blocks are smaller says so before its includes, and its threads get more registers.
#ifndef MOST_THREADS
#define MOST_THREADS 1024
#endif

enum : unsigned { WARP = 32, ALL_LANES = 0xFFFFFFFF };

INLINE int64_t thread_index() { return (int64_t)blockIdx.x * blockDim.x + threadIdx.x; }
INLINE int64_t thread_total() { return (int64_t)gridDim.x * blockDim.x; }

// Shares 0..count among all threads of a one-dimensional grid of any size.
#define FOR_EACH_ITEM(i, count) for (int64_t i = thread_index(); i < (count); i += thread_total())

// The first report since the last synchronisation is kept, and raised by the next.
INLINE void report_fault(Fault *slot, int32_t code, int64_t x = 0, int64_t y = 0, int64_t z = 0) {
    if (*(volatile int32_t *)&slot->code == 0 && atomicCAS(&slot->code, 0, code) == 0) {
        slot->values[0] = x, slot->values[1] = y, slot->values[2] = z;
        __threadfence_system();
    }
}

// Reinterprets the bytes of a value.
template <class To, class From> INLINE To bit_cast(From from) {
    static_assert(sizeof(To) == sizeof(From));
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

// The value, of any type, that the lane `own ^ mask` passes. The whole warp must call it.
template <class T> INLINE T shuffle_xor(T value, int mask) {
    uint32_t words[(sizeof(T) + 3) / 4] = {};
    memcpy(words, &value, sizeof value);
    for (uint32_t &word : words)
        word = __shfl_xor_sync(ALL_LANES, word, mask);
    memcpy(&value, words, sizeof value);
    return value;
}

// Combines each group of `lanes` neighbours, a power of two. `combine` must commute, and then
// every lane gets the same bits.
template <class T, class F> INLINE T warp_reduce(T value, F combine, int lanes = WARP) {
    for (int mask = lanes / 2; mask > 0; mask /= 2)
        value = combine(value, shuffle_xor(value, mask));
    return value;
}

// The same over a one-dimensional block of whole warps. All of its threads must call it.
template <class T, class F> INLINE T block_reduce(T value, F combine) {
    __shared__ T partial[WARP];
    value = warp_reduce(value, combine);
    __syncthreads(); // a call before this one may still be reading
    if (threadIdx.x % WARP == 0)
        partial[threadIdx.x / WARP] = value;
    __syncthreads();
    value = partial[0];
    for (unsigned warp = 1; warp < blockDim.x / WARP; warp++)
        value = combine(value, partial[warp]);
    return value;
}

template <class T> INLINE T warp_sum(T value, int lanes = WARP) {
    return warp_reduce(value, [](T x, T y) { return x + y; }, lanes);
}

template <class T> INLINE T block_sum(T value) {
    return block_reduce(value, [](T x, T y) { return x + y; });
}
