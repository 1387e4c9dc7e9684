// Values of every real type become unsigned keys of the same order, with NaN last.
#pragma once

#include "cuda/kernels/prelude.cuh"

// The two zeros get one key, and so do all NaNs.
template <class Key, class T> INLINE Key key_as(T x) {
    constexpr Key SIGN = Key(1) << (8 * sizeof(Key) - 1);
    if constexpr (is_floating_type<T>) {
        Key size = bit_cast<Key>(x) & ~SIGN;
        return x != x ? ~Key(0) : bit_cast<Key>(x) & SIGN ? SIGN - size : SIGN + size;
    } else {
        return Key(x) ^ SIGN;
    }
}

template <class T> INLINE auto sort_key(T x) {
    if constexpr (sizeof(T) == 8)
        return key_as<uint64_t>(widen(x));
    else
        return key_as<uint32_t>(widen(x));
}
