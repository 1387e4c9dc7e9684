// A block's share of a list of tensors.
#pragma once

#include "cuda/kernels/many.h"

#define MOST_THREADS MANY_THREADS
#include "cuda/kernels/prelude.cuh"

INLINE int tensor_of_block(const Many &many) {
    int low = 0, high = many.count - 1;
    while (low < high) {
        int middle = (low + high) / 2;
        if (blockIdx.x < many.block_ends[middle])
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

// Calls `visit` with the widened elements of the first N arrays at each place in the block's chunk,
// and stores back those in the bit set `written`.
template <class T, int N, class F>
INLINE void for_each_place(const Many &many, int tensor, unsigned written, F visit) {
    int64_t begin = (int64_t)(blockIdx.x - (tensor ? many.block_ends[tensor - 1] : 0)) * MANY_CHUNK;
    int length = (int)min_int(many.lengths[tensor] - begin, MANY_CHUNK);
    T *data[N];
    uintptr_t addresses = 0;
    for (int k = 0; k < N; k++)
        addresses |= (uintptr_t)(data[k] = (T *)many.data[tensor][k] + begin);

    auto visit_packs = [&](auto pack, int from, int to) {
        using Packed = decltype(pack);
        constexpr int WIDTH = sizeof pack / sizeof(T);
        for (int at = from + threadIdx.x * WIDTH; at < to; at += MANY_THREADS * WIDTH) {
            Packed packs[N];
            for (int k = 0; k < N; k++)
                packs[k] = *(const Packed *)(data[k] + at);
#pragma unroll
            for (int j = 0; j < WIDTH; j++) {
                Arithmetic<T> values[N];
                for (int k = 0; k < N; k++)
                    values[k] = widen(packs[k][j]);
                visit(values);
                for (int k = 0; k < N; k++)
                    packs[k][j] = convert<T>(values[k]);
            }
            for (int k = 0; k < N; k++)
                if (written >> k & 1)
                    *(Packed *)(data[k] + at) = packs[k];
        }
    };
    int packed = addresses % alignof(Pack<T, MANY_PACK>) ? 0 : length / MANY_PACK * MANY_PACK;
    visit_packs(Pack<T, MANY_PACK>{}, 0, packed);
    visit_packs(Pack<T, 1>{}, packed, length);
}
