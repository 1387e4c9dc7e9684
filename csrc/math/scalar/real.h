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
#define mt_exp2(x) FOR_REAL(x, exp2f, exp2)(x)
#define mt_expm1(x) FOR_REAL(x, expm1f, expm1)(x)
#define mt_log(x) FOR_REAL(x, logf, log)(x)
#define mt_log2(x) FOR_REAL(x, log2f, log2)(x)
#define mt_log10(x) FOR_REAL(x, log10f, log10)(x)
#define mt_log1p(x) FOR_REAL(x, log1pf, log1p)(x)
#define mt_sin(x) FOR_REAL(x, sinf, sin)(x)
#define mt_cos(x) FOR_REAL(x, cosf, cos)(x)
#define mt_tan(x) FOR_REAL(x, tanf, tan)(x)
#define mt_asin(x) FOR_REAL(x, asinf, asin)(x)
#define mt_acos(x) FOR_REAL(x, acosf, acos)(x)
#define mt_atan(x) FOR_REAL(x, atanf, atan)(x)
#define mt_sinh(x) FOR_REAL(x, sinhf, sinh)(x)
#define mt_cosh(x) FOR_REAL(x, coshf, cosh)(x)
#define mt_tanh(x) FOR_REAL(x, tanhf, tanh)(x)
#define mt_asinh(x) FOR_REAL(x, asinhf, asinh)(x)
#define mt_acosh(x) FOR_REAL(x, acoshf, acosh)(x)
#define mt_atanh(x) FOR_REAL(x, atanhf, atanh)(x)
#define mt_erf(x) FOR_REAL(x, erff, erf)(x)
#define mt_erfc(x) FOR_REAL(x, erfcf, erfc)(x)
#define mt_floor(x) FOR_REAL(x, __builtin_floorf, __builtin_floor)(x)
#define mt_ceil(x) FOR_REAL(x, __builtin_ceilf, __builtin_ceil)(x)
#define mt_trunc(x) FOR_REAL(x, __builtin_truncf, __builtin_trunc)(x)
#define mt_rint(x) FOR_REAL(x, __builtin_rintf, __builtin_rint)(x)
#define mt_pow(x, y) FOR_REAL(x, powf, pow)(x, y)
#define mt_atan2(x, y) FOR_REAL(x, atan2f, atan2)(x, y)
#define mt_hypot(x, y) FOR_REAL(x, hypotf, hypot)(x, y)
#define mt_fmod(x, y) FOR_REAL(x, fmodf, fmod)(x, y)
#define mt_copysign(x, y) FOR_REAL(x, __builtin_copysignf, __builtin_copysign)(x, y)

#define REAL(constant) ((real)(constant))
#define mt_isnan(x) ((x) != (x))
#define mt_isinf(x) (mt_abs(x) == INFINITY)
#define mt_max(a, b) (mt_isnan(a) || (a) > (b) ? (a) : (b))
#define mt_min(a, b) (mt_isnan(a) || (a) < (b) ? (a) : (b))
#define mt_sigmoid(x) (1 / (1 + mt_exp(-(x))))
