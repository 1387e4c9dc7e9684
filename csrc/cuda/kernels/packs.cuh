// Loading and storing several neighbouring elements at once.
#pragma once

#include "cuda/kernels/prelude.cuh"

#define FOR_UNROLLED(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)

// A pack that has been loaded.
template <class T, int WIDTH, bool NARROW = (sizeof(T) < 4 && sizeof(T) * WIDTH >= 4)>
struct Loaded {
    Pack<T, WIDTH> pack;
    T operator[](int j) const { return pack[j]; }
};

// Narrow elements stay in whole words until they are used. Otherwise the compiler takes them apart at
// once, and so waits for each load before it starts the next.
template <class T, int WIDTH> struct Loaded<T, WIDTH, true> {
    static constexpr int PER_WORD = 4 / sizeof(T);
    Pack<uint32_t, WIDTH / PER_WORD> words;

    T operator[](int j) const {
        uint32_t bits = words[j / PER_WORD] >> j % PER_WORD * 8 * sizeof(T);
        if constexpr (sizeof(T) == 2)
            return bit_cast<T>(uint16_t(bits));
        else
            return bit_cast<T>(uint8_t(bits));
    }
};

template <int WIDTH, class T> INLINE Loaded<T, WIDTH> pack_at(const T *data) {
    return *reinterpret_cast<const Loaded<T, WIDTH> *>(data);
}

// Stores value(j) for each j of a pack.
template <int WIDTH, class T, class Value> INLINE void make_pack(T *data, Value value) {
    Pack<T, WIDTH> pack;
    FOR_UNROLLED (j, WIDTH)
        pack[j] = convert<T>(value(j));
    *reinterpret_cast<Pack<T, WIDTH> *>(data) = pack;
}
