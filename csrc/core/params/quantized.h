// Linear layers and convolutions on 8-bit codes.
#pragma once

#include "core/params/window.h"

// A code stands for (code - zero_point) * scale.
typedef struct {
    float scale;
    int32_t zero_point;
} Affine;

enum { PANEL_COLUMNS = 32, QUAD = 4 };

// Each group has `columns` filters of `depth` codes, ordered by tap and then by channel. They lie in
// panels of up to PANEL_COLUMNS filters, as [depth / QUAD][filter][QUAD].
typedef struct {
    Shape shape; // [filters, kernel..., channels of a group]
    int64_t groups, columns, depth;
    int8_t *panels;
    float *scales;
    int32_t *zero_points, *sums; // of each filter
    bool has_zero_points;
    struct LibraryCopy *copies; // in oneDNN's layouts, made at first use
} PackedWeights;

// Input and output are contiguous, with the channels last. Both are uint8, or both are float32: then
// the input is put on the codes from 0 to 127 that span it, and `from` and `to` are not read.
typedef struct {
    PackedWeights *weights;
    Convolution shape;
    Affine from, to;
    bool relu;
} QuantizedLayer;

// The grid from `low` to `high` that spans the values and holds zero exactly.
static inline double spanning_scale(float least, float most, int32_t low, int32_t high,
                                    int32_t *zero_point) {
    const float finest = 6.1e-5f; // about the smallest normal float16, as in PyTorch
    double below = least < 0 ? -(double)least : 0, above = most > 0 ? most : 0;
    double scale = (below + above) / (high - low);
    if ((float)scale == 0 || __builtin_isinf(1 / (float)scale))
        scale = 0.1;
    bool from_top = below + above == 0 && low < 0; // any would do: this is PyTorch's choice
    *zero_point = from_top ? high : (int32_t)__builtin_nearbyint(low + below / scale);
    return scale < finest ? finest : scale;
}
