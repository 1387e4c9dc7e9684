// Between floats and 8-bit codes.
#include "generated/cpu/vector/quantize.h"

#include "cpu/quantized/codes.h"

typedef struct {
    uint8_t *codes;
    float *values;
    Affine grid;  // for unsigned codes
    uint8_t flip; // the sign bit, which turns those into signed ones
} Conversion;

static Conversion conversion_of(const Array *codes, const Array *values, Affine grid) {
    uint8_t flip = codes->dtype == DTYPE_INT8 ? 128 : 0;
    return (Conversion){codes->data, values->data, {grid.scale, grid.zero_point + flip}, flip};
}

static Status encode(const void *context, int64_t begin, int64_t end) {
    Conversion c = *(const Conversion *)context;
    float inverse = 1 / c.grid.scale;
    SIMD for (int64_t i = begin; i < end; i++) {
        c.codes[i] = nearest_code(c.values[i] * inverse, c.grid.zero_point, 0) ^ c.flip;
    }
    return STATUS_OK;
}

static Status decode(const void *context, int64_t begin, int64_t end) {
    Conversion c = *(const Conversion *)context;
    SIMD for (int64_t i = begin; i < end; i++) {
        c.values[i] = (float)((c.codes[i] ^ c.flip) - c.grid.zero_point) * c.grid.scale;
    }
    return STATUS_OK;
}

// The two arrays are dense and have the same strides.
KERNEL(quantize_bytes, Out codes, In values, const Affine *grid) {
    Conversion conversion = conversion_of(codes, values, *grid);
    return parallel_for(codes->numel, 4 * GRAIN, encode, &conversion);
}

KERNEL(dequantize_bytes, Out values, In codes, const Affine *grid) {
    Conversion conversion = conversion_of(codes, values, *grid);
    return parallel_for(codes->numel, 4 * GRAIN, decode, &conversion);
}

// Chooses the grid from 0 to 127 (PyTorch's 7 bits) that spans the values, and puts them on it.
ROUTINE(Status, quantize_to_span, uint8_t *codes, const Array *values, Affine *grid) {
    // The bits of floats of one sign are ordered as their sizes, with NaN above infinity.
    int32_t highest = 0;
    uint32_t lowest = 0x80000000;
    for (int64_t i = 0; i < values->numel; i++) {
        int32_t bits;
        memcpy(&bits, (const float *)values->data + i, sizeof bits);
        highest = bits > highest ? bits : highest;
        lowest = (uint32_t)bits > lowest ? (uint32_t)bits : lowest;
    }
    float least, most;
    memcpy(&least, &lowest, sizeof least);
    memcpy(&most, &highest, sizeof most);
    if (!__builtin_isfinite(least) || !__builtin_isfinite(most))
        return kernel_error(STATUS_RUNTIME_ERROR,
                            "dynamic quantization needs finite values, but they run from %g to %g",
                            least, most);
    grid->scale = (float)spanning_scale(least, most, 0, 127, &grid->zero_point);
    return parallel_for(values->numel, 4 * GRAIN, encode,
                        &(Conversion){codes, values->data, *grid, 0});
}
