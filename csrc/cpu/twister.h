// MT19937 in blocks that vectorise, and PyTorch's ways of reading numbers from its words.
#pragma once

#include <math.h>

#include "core/params/random.h"

enum { TWISTER_LAG = 397 };

INLINE uint32_t twisted(uint32_t word, uint32_t following, uint32_t lagged) {
    uint32_t joined = (word & 0x80000000u) | (following & 0x7FFFFFFFu);
    return lagged ^ joined >> 1 ^ (-(following & 1) & 0x9908B0DFu);
}

static inline void twist(RandomState *state) {
    enum { LAST = TWISTER_WORDS - 1, BACK = TWISTER_WORDS - TWISTER_LAG };
    uint32_t *words = state->words;
    for (int i = 0; i < BACK; i++)
        words[i] = twisted(words[i], words[i + 1], words[i + TWISTER_LAG]);
    for (int i = BACK; i < LAST; i++)
        words[i] = twisted(words[i], words[i + 1], words[i - BACK]);
    words[LAST] = twisted(words[LAST], words[0], words[TWISTER_LAG - 1]);
    state->next = 0;
    state->unread = TWISTER_WORDS;
}

INLINE uint32_t temper(uint32_t word) {
    word ^= word >> 11;
    word ^= word << 7 & 0x9D2C5680u;
    word ^= word << 15 & 0xEFC60000u;
    return word ^ word >> 18;
}

// The next `count` words, before tempering. The readers below temper them, so that this is the
// only part of a draw that cannot be split between threads.
static inline void take_words(RandomState *state, uint32_t *words, int64_t count) {
    while (count > 0) {
        if (state->unread == 0)
            twist(state);
        int32_t taken = (int32_t)min_int(count, state->unread);
        memcpy(words, state->words + state->next, taken * sizeof *words);
        state->next += taken;
        state->unread -= taken;
        words += taken;
        count -= taken;
    }
}

INLINE uint64_t wide_bits(const uint32_t *pair) {
    return (uint64_t)temper(pair[0]) << 32 | temper(pair[1]);
}

// Uniform in [0, 1): the low 24 bits of one word, or the low 53 of two.
INLINE float unit_float(uint32_t word) {
    return (float)(int32_t)(temper(word) & 0xFFFFFF) * 0x1p-24f;
}

// Only signed 32-bit integers convert in vectors before AVX-512. Every step is exact.
INLINE double unit_double(const uint32_t *pair) {
    double high = (int32_t)(temper(pair[0]) & 0x1FFFFF);
    double low = (int32_t)(temper(pair[1]) ^ 0x80000000u) + 0x1p31;
    return high * 0x1p-21 + low * 0x1p-53;
}

static inline double next_double(RandomState *state) {
    uint32_t pair[2];
    take_words(state, pair, 2);
    return unit_double(pair);
}

static inline double next_normal(RandomState *state) {
    state->has_spare = !state->has_spare;
    if (!state->has_spare)
        return state->spare;
    double angle = 2 * M_PI * next_double(state), radius = sqrt(-2 * log1p(-next_double(state)));
    state->spare = radius * sin(angle);
    return radius * cos(angle);
}
