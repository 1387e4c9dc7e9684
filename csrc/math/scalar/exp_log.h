// Exponentials, logarithms and what is made of them, for floats. Included by real_on_host.h.
// The polynomials are minimax fits, with the coefficients rounded one at a time.
#pragma once

// Adding one of these rounds a number to a whole one, and leaves that in the sum's lowest bits.
#define ROUNDER_FLOAT 0x1.8p23f
#define ROUNDER_DOUBLE 0x1.8p52

INLINE uint64_t bits_of_double(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

INLINE double double_of_bits(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

// A choice that the compiler cannot turn back into a branch, as it does with long chains of `?:`.
INLINE float blend_float(bool first, float a, float b) {
    uint32_t mask = -(uint32_t)first;
    return bits_to_float((float_to_bits(a) & mask) | (float_to_bits(b) & ~mask));
}

// NaN passes through.
INLINE float limit_float(float x, float low, float high) {
    x = low > x ? low : x;
    return high < x ? high : x;
}

// 2^(n + offset), for the n in `rounded`, a sum with ROUNDER_FLOAT. It must be a normal number.
INLINE float power_of_two(float rounded, int offset) {
    return bits_to_float((float_to_bits(rounded) + 127 + offset) << 23);
}

// p * 2^n in two steps, so that results near overflow and subnormal ones come out right.
INLINE float scale_by_power(float p, float rounded) {
    int32_t power = (int32_t)(float_to_bits(rounded) - 0x4B400000), half = power >> 1;
    return p * bits_to_float((uint32_t)(half + 127) << 23) *
           bits_to_float((uint32_t)(power - half + 127) << 23);
}

// The n and the r of x = n ln(2) + r, with |r| <= ln(2) / 2.
INLINE float round_to_ln2(float x) { return mt_fma(x, 1.44269504f, ROUNDER_FLOAT); }
INLINE float rest_of_ln2(float x, float rounded) {
    float n = rounded - ROUNDER_FLOAT;
    return mt_fma(n, -1.42860677e-6f, mt_fma(n, -0.693145752f, x));
}

// (exp(r) - 1 - r) / r^2 for such an r.
INLINE float exp_curve(float r) {
    float p = mt_fma(0.0013937914f, r, 0.008366543f);
    p = mt_fma(p, r, 0.041666433f);
    p = mt_fma(p, r, 0.16666543f);
    return mt_fma(p, r, 0.5f);
}

INLINE float exp_reduced(float r) { return mt_fma(mt_fma(exp_curve(r), r, 1.0f), r, 1.0f); }
INLINE float expm1_reduced(float r) { return mt_fma(exp_curve(r), r * r, r); }

// 1.5 ulp.
INLINE float exp_float(float x) {
    x = limit_float(x, -104.0f, 89.0f);
    float rounded = round_to_ln2(x);
    return scale_by_power(exp_reduced(rest_of_ln2(x, rounded)), rounded);
}

// 2 ulp, and exact for whole numbers.
INLINE float exp2_float(float x) {
    x = limit_float(x, -151.0f, 129.0f);
    float rounded = x + ROUNDER_FLOAT;
    return scale_by_power(exp_reduced((x - (rounded - ROUNDER_FLOAT)) * 0.693147181f), rounded);
}

// expm1(x) / 2, for x in [-80, 89]. The half stays finite at the top of that range.
INLINE float half_expm1(float x) {
    float rounded = round_to_ln2(x), scale = power_of_two(rounded, -1);
    return mt_fma(scale, expm1_reduced(rest_of_ln2(x, rounded)), scale - 0.5f);
}

// 2 ulp.
INLINE float expm1_float(float x) {
    float result = 2 * half_expm1(limit_float(x, -20.0f, 89.0f));
    return mt_abs(x) < 0x1p-25f ? x : result;
}

// 3 ulp. tanh(a) = expm1(2a) / (expm1(2a) + 2), which rounds to 1 before a reaches 10.
INLINE float tanh_float(float x) {
    float a = mt_abs(x), half = half_expm1(2 * (10 < a ? 10 : a));
    return mt_copysign(half / (half + 1), x);
}

// exp(a) / 2 for large a, where exp(a) itself may overflow.
INLINE float half_exp(float a) {
    a = 90 < a ? 90 : a;
    float rounded = round_to_ln2(a);
    return scale_by_power(exp_reduced(rest_of_ln2(a, rounded)), rounded - 1);
}

// 3 ulp.
INLINE float sinh_float(float x) {
    float a = mt_abs(x), half = half_expm1(a), large = half_exp(a);
    float small = half + half / (2 * half + 1);
    return mt_copysign(a < 0x1p-12f ? a : a < 20 ? small : large, x);
}

// 2 ulp.
INLINE float cosh_float(float x) {
    float half = half_exp(mt_abs(x));
    return half + 0.25f / half;
}

// A positive, finite number as mantissa * 2^exponent, with the mantissa in [sqrt(1/2), sqrt(2)).
typedef struct {
    float mantissa, exponent;
} SplitFloat;

INLINE SplitFloat split_float(float x) {
    bool subnormal = x < 0x1p-126f;
    uint32_t bits = float_to_bits(subnormal ? x * 0x1p23f : x);
    int32_t exponent = (int32_t)(bits - 0x3F3504F3) >> 23;
    SplitFloat parts = {bits_to_float(bits - ((uint32_t)exponent << 23)),
                        (float)exponent - (subnormal ? 23.0f : 0.0f)};
    return parts;
}

// log(mantissa) + small.
INLINE float log_reduced(float mantissa, float small) {
    float f = mantissa - 1, p = mt_fma(-0.078628555f, f, 0.12884045f);
    p = mt_fma(p, f, -0.13128579f);
    p = mt_fma(p, f, 0.1418083f);
    p = mt_fma(p, f, -0.16624546f);
    p = mt_fma(p, f, 0.20002304f);
    p = mt_fma(p, f, -0.2500081f);
    p = mt_fma(p, f, 0.33333316f);
    return f + mt_fma(mt_fma(p, f, -0.5f), f * f, small);
}

// The logarithm of x in any base, given the value that holds for a positive, finite x.
INLINE float log_with_edges(float x, float value) {
    value = x < INFINITY ? value : x;
    value = x == 0 ? -INFINITY : value;
    return x < 0 ? NAN : value;
}

INLINE float log_plus(float x, float small) {
    SplitFloat parts = split_float(x);
    float low = log_reduced(parts.mantissa, mt_fma(parts.exponent, 1.42860677e-6f, small));
    return log_with_edges(x, mt_fma(parts.exponent, 0.693145752f, low));
}

// 1.5 ulp.
INLINE float log_float(float x) { return log_plus(x, 0); }

// 2 ulp. The second term puts back what the sum rounded away.
INLINE float log1p_float(float x) {
    float sum = 1 + x;
    return mt_copysign(log_plus(sum, (x - (sum - 1)) / sum), sum >= 0 ? x : 1.0f);
}

// 2.5 ulp, and exact for powers of two.
INLINE float log2_float(float x) {
    SplitFloat parts = split_float(x);
    return log_with_edges(x, mt_fma(log_reduced(parts.mantissa, 0), 1.44269504f, parts.exponent));
}

// 2.5 ulp, and exact for powers of ten.
INLINE float log10_float(float x) {
    SplitFloat parts = split_float(x);
    float low =
        mt_fma(log_reduced(parts.mantissa, 0), 0.434294482f, parts.exponent * 4.60503898e-6f);
    return log_with_edges(x, mt_fma(parts.exponent, 0.301025390625f, low));
}

// These three: 3 ulp. For large a, the first two are log(2a).
INLINE float asinh_float(float x) {
    float a = mt_abs(x), excess = a + a * a / (1 + mt_sqrt(mt_fma(a, a, 1.0f)));
    return mt_copysign(log1p_float(a > 1e9f ? a : excess) + (a > 1e9f ? 0.693147181f : 0), x);
}

INLINE float acosh_float(float x) {
    float t = x - 1, excess = t + mt_sqrt(t * (t + 2));
    float result = log1p_float(x > 1e9f ? x : excess) + (x > 1e9f ? 0.693147181f : 0);
    return x < 1 ? NAN : result;
}

INLINE float atanh_float(float x) {
    float a = mt_abs(x);
    return mt_copysign(0.5f * log1p_float(2 * a / (1 - a)), x);
}

// 2^(y log2(a)) for a >= 0. The exponent needs more bits than a float has, so these are plain
// series in doubles.
INLINE float pow_positive(float a, float y) {
    SplitFloat parts = split_float(a);
    double m = parts.mantissa, s = (m - 1) / (m + 1), z = s * s;
    double series = mt_fma(1.0 / 13, z, 1.0 / 11);
    series = mt_fma(mt_fma(mt_fma(series, z, 1.0 / 9), z, 1.0 / 7), z, 1.0 / 5);
    series = mt_fma(mt_fma(series, z, 1.0 / 3), z, 1.0);
    float exponent = blend_float(a == 0, -INFINITY, blend_float(a < INFINITY, parts.exponent, a));
    double t = y * mt_fma(series, s * (2 * M_LOG2E), (double)exponent);
    double rounded = t + ROUNDER_DOUBLE, r = (t - (rounded - ROUNDER_DOUBLE)) * M_LN2;
    double p = mt_fma(mt_fma(mt_fma(1.0 / 40320, r, 1.0 / 5040), r, 1.0 / 720), r, 1.0 / 120);
    p = mt_fma(mt_fma(mt_fma(p, r, 1.0 / 24), r, 1.0 / 6), r, 0.5);
    p = mt_fma(mt_fma(p, r, 1.0), r, 1.0);
    float power = (float)(p * double_of_bits((bits_of_double(rounded) + 1023) << 52));
    return blend_float((float)t < -200, 0, blend_float((float)t > 200, INFINITY, power));
}

// 0.6 ulp, with the special cases of C's pow.
INLINE float pow_float(float x, float y) {
    float a = mt_abs(x), size = blend_float((a == 1) & mt_isinf(y), 1, pow_positive(a, y));
    float count = blend_float(mt_abs(y) < 0x1p24f, y, 0); // larger floats are all even
    int32_t whole = (int32_t)count;
    float with_sign =
        bits_to_float(float_to_bits(size) | (float_to_bits(x) & (uint32_t)whole << 31));
    float root = blend_float((x < 0) & (a < INFINITY), NAN, size);
    return blend_float((y == 0) | (x == 1), 1, blend_float((float)whole == count, with_sign, root));
}

// 0.6 ulp.
INLINE float hypot_float(float x, float y) {
    float result = (float)mt_sqrt((double)x * x + (double)y * y);
    return blend_float(mt_isinf(x) | mt_isinf(y), INFINITY, result);
}
