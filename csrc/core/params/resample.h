// Resizing as a linear map per axis, which a table describes. Output `i` of an axis is the sum over
// k < count of weights[i][k] * input[first + k], where spans[i] is (first, count). Neither end of
// the spans ever decreases.
#pragma once

#include "core/common.h"

typedef enum {
    FILTER_NEAREST,
    FILTER_NEAREST_EXACT,
    FILTER_LINEAR,
    FILTER_CUBIC,
    FILTER_LANCZOS,
} Filter;

// Keys' cubic with the parameter `a`, at a distance of at most 2.
#define CUBIC_FILTER(x, a)                                                                         \
    ((x) < 1 ? (((a) + 2) * (x) - ((a) + 3)) * (x) * (x) + 1                                       \
             : (((a) * (x) - 5 * (a)) * (x) + 8 * (a)) * (x) - 4 * (a))

enum { RESAMPLE_AXES = 3 };

// Bytes are resized in integers. Their weights have this many fraction bits.
enum { WEIGHT_BITS = 22 };

typedef struct {
    int64_t in, taps; // the input's length, and that of a row of weights
    double step;      // between outputs, in input cells
    Filter filter;
    bool align_corners, antialias;
} ResampleAxis;

// Both arrays are dense, as [planes, depth, height, width, channels].
typedef struct {
    int64_t planes, channels;
    int64_t in[RESAMPLE_AXES], out[RESAMPLE_AXES];
} Resampling;
