// CUDA C++'s built-in names, for g++. Every program starts with this, so it is kept cheap to parse.
#pragma once

#include "interface.h"

#include "functions.h"
#include "sanitizer.h"

#define __CUDACC__ 1
#define __CUDA_ARCH__ 800
#define __global__
#define __device__
#define __host__
#define __constant__ const
#define __grid_constant__
#define __forceinline__ inline
#define __noinline__ __attribute__((noinline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __launch_bounds__(...)
#define __builtin_assume(condition) ((condition) ? (void)0 : standin::trap())

// One block runs at a time. The driver poisons a module's .bss before each.
#define __shared__ static

#define GLOBAL(name, Arguments)                                                                    \
    static void name##_body(const Arguments &a);                                                   \
    extern "C" __attribute__((visibility("default"))) const standin::Kernel kernel_##name = {      \
        (void (*)(const void *))name##_body, sizeof(Arguments), MOST_THREADS};                     \
    static void name##_body(const Arguments &a)

typedef __SIZE_TYPE__ size_t;
typedef __PTRDIFF_TYPE__ ptrdiff_t;
typedef uint3 dim3;

#define threadIdx (standin::place.thread)
#define blockIdx (standin::place.block)
#define blockDim (standin::place.block_size)
#define gridDim (standin::place.grid_size)
constexpr int warpSize = 32;

extern "C" void *memcpy(void *, const void *, size_t) __asm__("standin_memcpy");
extern "C" void *memset(void *, int, size_t) __asm__("standin_memset");
extern "C" int printf(const char *, ...);

#define VECTORS(name, T)                                                                           \
    struct __align__(2 * sizeof(T)) name##2 { T x, y; };                                           \
    struct __align__(sizeof(T) > 4 ? 16 : 4 * sizeof(T)) name##4 { T x, y, z, w; };                \
    inline name##2 make_##name##2(T x, T y) { return {x, y}; }                                     \
    inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
VECTORS(float, float)
VECTORS(double, double)
VECTORS(int, int)
VECTORS(uint, unsigned)
#undef VECTORS

// Barriers, votes and shuffles

#define __syncthreads() ((void)standin::meet_block(standin::Vote::ALL, 1, __LINE__))
#define __syncthreads_and(predicate) standin::meet_block(standin::Vote::ALL, predicate, __LINE__)
#define __syncthreads_or(predicate) standin::meet_block(standin::Vote::ANY, predicate, __LINE__)
#define __syncthreads_count(predicate)                                                             \
    standin::meet_block(standin::Vote::COUNT, predicate, __LINE__)
#define __threadfence() ((void)0)
#define __threadfence_block() ((void)0)
#define __threadfence_system() ((void)0)
#define __trap() standin::trap()

inline void __syncwarp(unsigned mask = ~0u) { meet_warp(standin::Exchange::SYNC, mask, 0, 0, 32); }
inline unsigned __ballot_sync(unsigned mask, int predicate) {
    return meet_warp(standin::Exchange::BALLOT, mask, predicate != 0, 0, 32);
}
inline int __any_sync(unsigned mask, int predicate) { return __ballot_sync(mask, predicate) != 0; }
inline int __all_sync(unsigned mask, int predicate) { return !__ballot_sync(mask, !predicate); }

// CUDA has these for numbers alone, and promotes narrow ones: hence `+value`.
template <class T>
T standin_exchange(standin::Exchange kind, unsigned mask, T value, int operand, int width) {
    union {
        unsigned long long bits;
        T value;
    } word = {0};
    word.value = value;
    word.bits = meet_warp(kind, mask, word.bits, operand, width);
    return word.value;
}
#define SHUFFLE(name, kind)                                                                        \
    template <class T> auto name(unsigned mask, T value, int operand, int width = 32) {            \
        return standin_exchange(standin::Exchange::kind, mask, +value, operand, width);            \
    }
SHUFFLE(__shfl_sync, FROM)
SHUFFLE(__shfl_up_sync, UP)
SHUFFLE(__shfl_down_sync, DOWN)
SHUFFLE(__shfl_xor_sync, XOR)
#undef SHUFFLE
inline unsigned __match_any_sync(unsigned mask, unsigned long long value) {
    return meet_warp(standin::Exchange::MATCH, mask, value, 0, 32);
}

// Atomics, for the types that CUDA has them for. No thread is ever interrupted.

#define ATOMIC(name, T, update)                                                                    \
    inline T name(T *address, T value) {                                                           \
        T old = *address;                                                                          \
        *address = update;                                                                         \
        return old;                                                                                \
    }
#define INTEGER_ATOMIC(name, update)                                                               \
    ATOMIC(name, int, update)                                                                      \
    ATOMIC(name, unsigned, update) ATOMIC(name, unsigned long long, update)
#define COMPARE_AND_SWAP(name, T)                                                                  \
    inline T name(T *address, T expected, T value) {                                               \
        T old = *address;                                                                          \
        *address = old == expected ? value : old;                                                  \
        return old;                                                                                \
    }
INTEGER_ATOMIC(atomicAdd, old + value)
ATOMIC(atomicAdd, float, old + value)
ATOMIC(atomicAdd, double, old + value)
ATOMIC(atomicSub, int, old - value)
ATOMIC(atomicSub, unsigned, old - value)
INTEGER_ATOMIC(atomicExch, value)
ATOMIC(atomicExch, float, value)
INTEGER_ATOMIC(atomicMin, old < value ? old : value)
ATOMIC(atomicMin, long long, old < value ? old : value)
INTEGER_ATOMIC(atomicMax, old > value ? old : value)
ATOMIC(atomicMax, long long, old > value ? old : value)
INTEGER_ATOMIC(atomicAnd, (old & value))
INTEGER_ATOMIC(atomicOr, old | value)
INTEGER_ATOMIC(atomicXor, old ^ value)
ATOMIC(atomicInc, unsigned, old >= value ? 0 : old + 1)
COMPARE_AND_SWAP(atomicCAS, int)
COMPARE_AND_SWAP(atomicCAS, unsigned)
COMPARE_AND_SWAP(atomicCAS, unsigned long long)
COMPARE_AND_SWAP(atomicCAS, unsigned short)
#define atomicCAS_system atomicCAS
#define atomicExch_system atomicExch
#undef ATOMIC
#undef INTEGER_ATOMIC
#undef COMPARE_AND_SWAP

// Bits

#define __ldg(pointer) (*(pointer))
#define __ldcg(pointer) (*(pointer))
#define __popc(x) __builtin_popcount(x)
#define __popcll(x) __builtin_popcountll(x)
#define __ffs(x) __builtin_ffs(x)
#define __ffsll(x) __builtin_ffsll(x)
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
    return (unsigned __int128)a * b >> 64;
}
#define __float_as_uint(x) __builtin_bit_cast(unsigned, (float)(x))
#define __float_as_int(x) __builtin_bit_cast(int, (float)(x))
#define __uint_as_float(x) __builtin_bit_cast(float, (unsigned)(x))
#define __int_as_float(x) __builtin_bit_cast(float, (int)(x))
#define __double_as_longlong(x) __builtin_bit_cast(long long, (double)(x))
#define __longlong_as_double(x) __builtin_bit_cast(double, (long long)(x))
