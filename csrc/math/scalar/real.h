// Functions of one float or double. The float ones are inline and branch-free, so loops vectorise.
#pragma once

#include <math.h>

#include "core/small_floats.h"

#define FOR_REAL(x, for_float, for_double) _Generic((x), float: for_float, default: for_double)

#define mt_abs(x) FOR_REAL(x, __builtin_fabsf, __builtin_fabs)(x)
#define mt_sqrt(x) FOR_REAL(x, __builtin_sqrtf, __builtin_sqrt)(x)

// a * b + c, rounded once where the processor can.
#if defined(__FMA__) || defined(__aarch64__)
#define mt_fma(a, b, c) FOR_REAL((a) * (b) + (c), __builtin_fmaf, __builtin_fma)(a, b, c)
#else
#define mt_fma(a, b, c) ((a) * (b) + (c))
#endif

// exp(x) = 2^n * exp(r) with |r| <= ln(2) / 2. The power is applied in two halves, so that results
// near overflow and subnormal ones come out right.
INLINE float exp_float(float x) {
    float clamped = x < -104.0f ? -104.0f : x;
    clamped = clamped > 89.0f ? 89.0f : clamped;
    float shifted = mt_fma(clamped, 1.44269504f, 0x1.8p23f), n = shifted - 0x1.8p23f;
    float r = mt_fma(n, -1.42860677e-6f, mt_fma(n, -0.693145752f, clamped));
    float p = mt_fma(1.38368e-3f, r, 8.37482e-3f);
    p = mt_fma(p, r, 4.166823e-2f);
    p = mt_fma(p, r, 1.6666420e-1f);
    p = mt_fma(p, r, 4.9999992e-1f);
    p = mt_fma(mt_fma(p, r, 1.0f), r, 1.0f);
    int32_t power = (int32_t)(float_to_bits(shifted) - 0x4B400000), half = power >> 1;
    return p * bits_to_float((uint32_t)(half + 127) << 23) *
           bits_to_float((uint32_t)(power - half + 127) << 23);
}

#define mt_exp(x) FOR_REAL(x, exp_float, exp)(x)
#define mt_log(x) FOR_REAL(x, logf, log)(x)
#define mt_log1p(x) FOR_REAL(x, log1pf, log1p)(x)
#define mt_tanh(x) FOR_REAL(x, tanhf, tanh)(x)
