// The state of a random stream, and what kernels are asked to draw from it.
#pragma once

#include "core/common.h"

enum { TWISTER_WORDS = 624 };

// A GPU's stream. It is counted, since a captured graph keeps drawing from it.
typedef struct {
    uint64_t seed, offset;
    int64_t references;
} Philox;

// The CPU runs MT19937. A GPU's generator has only `philox`.
typedef struct {
    Philox *philox;
    uint64_t seed;
    int32_t next, unread; // words[next : next + unread] come before the next twist
    uint32_t words[TWISTER_WORDS];
    // Box-Muller makes normal samples in pairs. No kernel uses the float one, but states carry it.
    bool has_spare, has_spare_float;
    double spare;
    float spare_float;
} RandomState;

#ifndef __cplusplus
static inline void seed_random_state(RandomState *state, uint64_t seed) {
    *state = (RandomState){.seed = seed, .words = {(uint32_t)seed}};
    for (uint32_t i = 1; i < TWISTER_WORDS; i++)
        state->words[i] = 1812433253u * (state->words[i - 1] ^ state->words[i - 1] >> 30) + i;
}
#endif // __cplusplus

// Each comment names the parameters `a` and `b`.
typedef enum {
    DRAW_UNIFORM,     // the ends of [a, b)
    DRAW_NORMAL,      // the mean and the standard deviation
    DRAW_LOG_NORMAL,  // the same, of the logarithm
    DRAW_CAUCHY,      // the median and the half width
    DRAW_EXPONENTIAL, // the rate
    DRAW_GEOMETRIC,   // the chance of success
    DRAW_BERNOULLI,   // the chance of a 1
    DRAW_INTEGERS,    // see `base`
} DrawKind;

typedef struct {
    DrawKind kind;
    double a, b;
    int64_t base;   // integers are base + bits % range,
    uint64_t range; // where 0 stands for 2^64,
    bool wide;      // and there are 64 bits, or else 32
} Distribution;
