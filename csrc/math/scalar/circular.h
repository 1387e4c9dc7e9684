// The circular functions and their inverses, for floats. Included by real_on_host.h.
#pragma once

// An angle in half turns (units of pi), less an even number of them, as a sum of three parts.
typedef struct {
    double high, middle, low;
} HalfTurns;

// This works for every float a >= 0, without a branch. 1 / pi is cut into pieces of 28 bits, whose
// products with a float are exact doubles. Leading pieces that could only add whole turns are
// passed over.
INLINE HalfTurns half_turns(float angle) {
    double a = angle;
    double high = 0x1.45f306cp-2, middle = 0x1.c9c8828p-30, low = 0x1.29fc2757d1f53p-57;
    high = a >= 0x1p52 ? 0x1.c9c8828p-30 : high;
    middle = a >= 0x1p52 ? 0x1.29fc274p-57 : middle;
    low = a >= 0x1p52 ? 0x1.7d1f534ddc0dbp-85 : low;
    high = a >= 0x1p80 ? 0x1.29fc274p-57 : high;
    middle = a >= 0x1p80 ? 0x1.7d1f534p-85 : middle;
    low = a >= 0x1p80 ? 0x1.bb81b6c52b328p-114 : low;
    high = a >= 0x1p108 ? 0x1.7d1f534p-85 : high;
    middle = a >= 0x1p108 ? 0x1.bb81b6cp-114 : middle;
    low = a >= 0x1p108 ? 0x1.4acc9e21c821p-144 : low;
    high *= a;
    HalfTurns turns = {high - ((high + 0x1p53) - 0x1p53), a * middle, a * low};
    return turns;
}

// sin(pi * (n + r)), for |r| <= 1/2 and the n in `rounded`, a sum with ROUNDER_DOUBLE.
INLINE double sine_of_rest(double r, double rounded) {
    double z = r * r;
    double p = mt_fma(-0.007022024249414489, z, 0.0820463985004643);
    p = mt_fma(p, z, -0.5992513139921198);
    p = mt_fma(p, z, 2.5501632390072606);
    p = mt_fma(p, z, -5.167712762078753);
    p = mt_fma(p, z, 3.1415926535231784);
    return double_of_bits(bits_of_double(p * r) ^ bits_of_double(rounded) << 63);
}

// sin(pi * (turns + phase)).
INLINE double sine_of_turns(HalfTurns turns, double phase) {
    double high = turns.high + phase, rounded = high + turns.middle + turns.low + ROUNDER_DOUBLE;
    return sine_of_rest(high - (rounded - ROUNDER_DOUBLE) + turns.middle + turns.low, rounded);
}

// sin(a + quarters * pi / 2) for a in [0, MODEST_ANGLE], given a fused multiply-add.
INLINE float modest_sine_float(double a, int quarters) {
    double rounded = mt_fma(a, M_1_PI, 0.5 * quarters) + ROUNDER_DOUBLE;
    double r = mt_fma(a, M_1_PI, 0.5 * quarters - (rounded - ROUNDER_DOUBLE));
    return (float)sine_of_rest(mt_fma(a, -0x1.6b01ec5417056p-56, r), rounded);
}

// These three: 0.6 ulp.
INLINE float sin_float(float x) {
    return (float)sine_of_turns(half_turns(mt_abs(x)), 0) * mt_copysign(1.0f, x);
}

INLINE float cos_float(float x) { return (float)sine_of_turns(half_turns(mt_abs(x)), 0.5); }

INLINE float tan_float(float x) {
    HalfTurns turns = half_turns(mt_abs(x));
    return (float)(sine_of_turns(turns, 0) / sine_of_turns(turns, 0.5)) * mt_copysign(1.0f, x);
}

// 2.5 ulp. Symmetry brings the ratio into [0, 1].
INLINE float atan2_float(float y, float x) {
    float up = mt_abs(y), across = mt_abs(x);
    bool steep = up > across;
    float t = (steep ? across : up) / (steep ? up : across);
    t = up == across ? (up == 0 ? 0.0f : 1.0f) : t;
    float z = t * t, p = mt_fma(0.002975537f, z, -0.016585084f);
    p = mt_fma(p, z, 0.04356009f);
    p = mt_fma(p, z, -0.07581154f);
    p = mt_fma(p, z, 0.10679223f);
    p = mt_fma(p, z, -0.14214285f);
    p = mt_fma(p, z, 0.19994147f);
    p = mt_fma(p, z, -0.33333167f);
    float angle = mt_fma(p * z, t, t);
    angle = steep ? 1.57079637f - (angle + 4.37113883e-8f) : angle;
    angle = (int32_t)float_to_bits(x) < 0 ? 3.14159274f - (angle + 8.74227766e-8f) : angle;
    return mt_copysign(angle, y);
}

INLINE float atan_float(float x) { return atan2_float(x, 1); }

// These two: 4 ulp.
INLINE float asin_float(float x) { return atan2_float(x, mt_sqrt((1 - x) * (1 + x))); }
INLINE float acos_float(float x) { return atan2_float(mt_sqrt((1 - x) * (1 + x)), x); }
