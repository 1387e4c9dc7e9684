// Exponents, neighbours and common factors.
#pragma once

#include "math/scalar/rare.h"

INLINE double times_power_of_two(double x, double n) {
    if (!(mt_abs(n) < INFINITY))
        return x * mt_exp2(n);
    int whole = n > 5000 ? 5000 : n < -5000 ? -5000 : (int)n;
    return mt_ldexp(n == mt_trunc(n) ? x : x * mt_exp2(n - mt_trunc(n)), whole);
}

// The number after `x` on the way to `goal`, in the format whose limits are given.
INLINE double neighbour(double x, double goal, double epsilon, double smallest, double largest) {
    double next = mt_nextafter(x, goal);
    if (next == x || mt_isnan(next) || next == 0)
        return next;
    if (mt_isinf(x))
        return mt_copysign(largest, x);
    double inner = mt_abs(next) < mt_abs(x) ? next : x; // the gap halves below a power of two
    double gap = inner == 0 ? 0 : mt_ldexp(epsilon, (int)mt_logb(inner));
    return mt_copysign(x + mt_copysign(gap > smallest ? gap : smallest, next - x), next);
}

#ifdef HAS_FMA
// The same where x and its neighbours are normal: one step in the last digit of the format.
INLINE double normal_neighbour(double x, double goal, double epsilon) {
    uint64_t bits = bits_of_double(x), step = bits_of_double(1 + epsilon) - bits_of_double(1);
    double next = blend_double(mt_copysign(1.0, x) * goal > mt_abs(x), double_of_bits(bits + step),
                               double_of_bits(bits - step));
    return blend_double(x == goal, x, next);
}

// The same in twice as many lanes.
INLINE float normal_float_neighbour(float x, float goal, float epsilon) {
    uint32_t bits = float_to_bits(x), step = float_to_bits(1 + epsilon) - float_to_bits(1);
    uint32_t outwards = mt_copysign(1.0f, x) * goal > mt_abs(x), moves = x != goal;
    return bits_to_float(bits + (-moves & (outwards ? step : -step)));
}

// The exponent of frexp, for 0 or a normal number.
INLINE double modest_exponent(double x) {
    double biased = double_of_bits(bits_of_double(mt_abs(x)) >> 52 | bits_of_double(0x1p52));
    return blend_double(x == 0, 0, biased - (0x1p52 + 1022));
}
#endif

// Euclid's algorithm, unsigned so that the lowest integer has a magnitude.
INLINE uint64_t common_divisor(int64_t first, int64_t second) {
    uint64_t a = first, b = second;
    a = first < 0 ? -a : a;
    b = second < 0 ? -b : b;
    while (b) {
        uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}
