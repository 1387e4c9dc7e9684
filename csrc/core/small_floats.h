// Conversions of the 16-bit and 8-bit floats. All round to nearest, ties to even.
#pragma once

#include "core/common.h"

INLINE uint32_t float_to_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

INLINE float bits_to_float(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

INLINE float bfloat16_to_float(uint16_t bits) { return bits_to_float((uint32_t)bits << 16); }

INLINE uint16_t float_to_bfloat16(float value) {
    uint32_t bits = float_to_bits(value);
    uint32_t rounded = bits + 0x7FFF + (bits >> 16 & 1);
    return (value != value ? 0x7FC00000 : rounded) >> 16;
}

// The value of a finite, sign-less number with `mantissa` fraction bits and exponent bias `bias`.
INLINE float expand_magnitude(uint32_t bits, int mantissa, int bias) {
    float normal = bits_to_float((bits << (23 - mantissa)) + ((uint32_t)(127 - bias) << 23));
    float subnormal = (float)(int32_t)bits * bits_to_float((uint32_t)(128 - bias - mantissa) << 23);
    return bits >> mantissa ? normal : subnormal;
}

// The inverse, for the bits of |value|. A value too large gives a number past the largest finite.
INLINE uint32_t shrink_magnitude(uint32_t bits, int mantissa, int bias) {
    int dropped = 23 - mantissa;
    uint32_t half = (1u << (dropped - 1)) - 1 + (bits >> dropped & 1);
    uint32_t normal = (bits - ((uint32_t)(127 - bias) << 23) + half) >> dropped;
    // Adding a power of two whose last place is the subnormal step makes the hardware round.
    uint32_t anchor = (uint32_t)(128 - bias + dropped) << 23;
    uint32_t subnormal = float_to_bits(bits_to_float(bits) + bits_to_float(anchor)) - anchor;
    return bits < (uint32_t)(128 - bias) << 23 ? subnormal : normal;
}

INLINE float float16_to_float(uint16_t bits) {
    uint32_t magnitude = bits & 0x7FFF;
    uint32_t wide = magnitude >= 0x7C00 ? 0x7F800000 | magnitude << 13
                                        : float_to_bits(expand_magnitude(magnitude, 10, 15));
    return bits_to_float(wide | (uint32_t)(bits & 0x8000) << 16);
}

INLINE uint16_t float_to_float16(float value) {
    uint32_t bits = float_to_bits(value), small = shrink_magnitude(bits & 0x7FFFFFFF, 10, 15);
    small = small > 0x7C00 ? 0x7C00 : small;
    return (value != value ? 0x7E00 : small) | (bits >> 16 & 0x8000);
}

INLINE float float8_e5m2_to_float(uint8_t bits) { return float16_to_float((uint16_t)(bits << 8)); }

INLINE uint8_t float_to_float8_e5m2(float value) {
    uint32_t bits = float_to_bits(value), small = shrink_magnitude(bits & 0x7FFFFFFF, 2, 15);
    small = small > 0x7C ? 0x7C : small;
    return (value != value ? 0x7F : small) | (bits >> 24 & 0x80);
}

INLINE float float8_e4m3fn_to_float(uint8_t bits) {
    uint32_t magnitude = bits & 0x7F;
    uint32_t wide =
        magnitude == 0x7F ? 0x7FC00000 : float_to_bits(expand_magnitude(magnitude, 3, 7));
    return bits_to_float(wide | (uint32_t)(bits & 0x80) << 24);
}

// This format has no infinity: large values saturate.
INLINE uint8_t float_to_float8_e4m3fn(float value) {
    uint32_t bits = float_to_bits(value), small = shrink_magnitude(bits & 0x7FFFFFFF, 3, 7);
    small = small > 0x7E ? 0x7E : small;
    return (value != value ? 0x7F : small) | (bits >> 24 & 0x80);
}
