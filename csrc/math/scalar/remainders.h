// The steps of division that rounds.
#pragma once

#include "math/scalar/real.h"

// These two are for the SHORTCUT of a body. Where the quotient's whole part is exact, one fused
// multiply-add gives the remainder; it is negative if the division rounded up to a whole number.
#define has_modest_quotient(a, b)                                                                  \
    ((mt_abs(a) < mt_abs(b) * FOR_REAL(a, 0x1p23f, 0x1p52)) & (mt_abs(b) < INFINITY))
#define modest_fmod(a, b) PASTE(modest_fmod_, real)(a, b)

#define floored_rest(rest, b) PASTE(floored_rest_, real)(rest, b)
#define floored_quotient(a, b, rest) PASTE(floored_quotient_, real)(a, b, rest)

// `rest` is fmod(a, b). floor(a / b) would be one too high where the division rounds up.
#define DEFINE_REMAINDERS(type)                                                                    \
    INLINE type modest_fmod_##type(type a, type b) {                                               \
        type rest = mt_fma(-mt_floor(mt_abs(a / b)), mt_abs(b), mt_abs(a));                        \
        return mt_copysign(rest + (rest < 0 ? mt_abs(b) : 0), a);                                  \
    }                                                                                              \
    INLINE type floored_rest_##type(type rest, type b) {                                           \
        return rest * mt_copysign((type)1, b) < 0 ? rest + b : rest;                               \
    }                                                                                              \
    INLINE type floored_quotient_##type(type a, type b, type rest) {                               \
        type quotient = (a - rest) / b - (rest * mt_copysign((type)1, b) < 0 ? (type)1 : 0);       \
        return mt_copysign(mt_rint(quotient), a / b);                                              \
    }

DEFINE_REMAINDERS(float)
DEFINE_REMAINDERS(double)

// Doubles divide such integers exactly enough, and in vectors.
INLINE bool divides_as_doubles(int64_t a, int64_t b) {
    return (((uint64_t)(a + (1 << 30)) | (uint64_t)(b + (1 << 30))) >> 31 == 0) & (b != 0);
}

INLINE int32_t floored_by_doubles(int32_t a, int32_t b) { return (int32_t)mt_floor((double)a / b); }
