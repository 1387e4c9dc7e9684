// Atomic updates of an element of any type.
#pragma once

#include "cuda/kernels/prelude.cuh"

// *address = change(*address). A narrow element is swapped within its word, which is safe because
// allocations are whole words.
template <class T, class F> INLINE void atomic_update(T *address, F change) {
    static_assert(sizeof(T) <= 8);
    auto swap_within = [&](auto zero) {
        using Word = decltype(zero);
        Word *word = (Word *)((uintptr_t)address & ~(sizeof(Word) - 1));
        int shift = (int)((uintptr_t)address % sizeof(Word)) * 8;
        Word mask = ~zero >> 8 * (sizeof(Word) - sizeof(T)) << shift, seen = *(volatile Word *)word;
        for (Word assumed = ~seen; seen != assumed;) {
            assumed = seen;
            Word bits = assumed >> shift;
            T value;
            memcpy(&value, &bits, sizeof value);
            value = change(value);
            memcpy(&bits, &value, sizeof value);
            seen = atomicCAS(word, assumed, (assumed & ~mask) | (bits << shift & mask));
        }
    };
    if constexpr (sizeof(T) == 8)
        swap_within(0ULL);
    else
        swap_within(0U);
}

template <class T> INLINE void atomic_add(T *address, T value) {
    if constexpr (is_complex_type<T>) {
        atomic_add(&address->re, value.re);
        atomic_add(&address->im, value.im);
    } else if constexpr (is_one_of<T, float, double, int32>) {
        atomicAdd(address, value);
    } else if constexpr (is_same<T, int64>) {
        atomicAdd((unsigned long long *)address, (unsigned long long)value);
    } else {
        atomic_update(address, [&](T old) { return convert<T>(widen(old) + widen(value)); });
    }
}
