// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3").
// Its counter is a launch's offset and an item's number, so no result depends on the grid or card.
#pragma once

#include "core/common.h"

// A launch's place in a stream. In a captured graph, the seed and the offset at which a replay
// starts are in device memory, and `offset` counts from there.
typedef struct {
    uint64_t seed, offset;
    const uint64_t *replay;
} Ticket;

#ifdef __cplusplus
struct Words {
    uint32_t at[4];
};

INLINE Words philox(const Ticket &ticket, uint64_t item) {
    uint64_t key = ticket.replay ? ticket.replay[0] : ticket.seed;
    uint64_t launch = (ticket.offset + (ticket.replay ? ticket.replay[1] : 0)) / 4;
    uint32_t k0 = (uint32_t)key, k1 = (uint32_t)(key >> 32);
    Words c = {
        {(uint32_t)launch, (uint32_t)(launch >> 32), (uint32_t)item, (uint32_t)(item >> 32)}};
#pragma unroll
    for (int round = 0; round < 10; round++, k0 += 0x9E3779B9, k1 += 0xBB67AE85) {
        uint64_t first = (uint64_t)0xD2511F53 * c.at[0], second = (uint64_t)0xCD9E8D57 * c.at[2];
        c = {{(uint32_t)(second >> 32) ^ c.at[1] ^ k0, (uint32_t)second,
              (uint32_t)(first >> 32) ^ c.at[3] ^ k1, (uint32_t)first}};
    }
    return c;
}

INLINE uint64_t wide_word(const Words &words, int j) {
    return (uint64_t)words.at[2 * j] << 32 | words.at[2 * j + 1];
}

// In [0, 1). There are four floats in the words, or two doubles.
template <class T> INLINE T unit(const Words &words, int j) {
    if constexpr (sizeof(T) == 4)
        return (float)(words.at[j] >> 8) * 0x1p-24f;
    else
        return (double)(wide_word(words, j) >> 11) * 0x1p-53;
}

// In (0, 1), and finer near 0, for logarithms.
template <class T> INLINE T open_unit(const Words &words, int j) {
    if constexpr (sizeof(T) == 4)
        return fminf(((float)words.at[j] + 0.5f) * 0x1p-32f, 1 - 0x1p-24f);
    else
        return ((double)(wide_word(words, j) >> 12) + 0.5) * 0x1p-52;
}
#endif
