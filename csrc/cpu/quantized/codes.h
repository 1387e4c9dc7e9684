// Rounding to an unsigned 8-bit code, in a way that vectorises on every instruction set.
#pragma once

#include "core/params/quantized.h"

// `steps` counts from the zero point. Ties go to the even step, and NaN to the highest code.
INLINE uint8_t nearest_code(float steps, int32_t zero_point, int32_t lowest) {
    const float no_fraction = 0x1.8p23f;
    float above = (float)(255 - zero_point), below = (float)(lowest - zero_point);
    steps = steps < above ? steps : above;
    steps = steps > below ? steps : below;
    return (uint8_t)((int32_t)(steps + no_fraction - no_fraction) + zero_point);
}
