// The tables that resize one axis. core/params/resample.h describes them.
#include "core/params/resample.h"
#include "math/scalar/real.h"

// A column per output, without antialiasing. Taps beyond an end add to the cell at that end.
ITEMWISE(point_table, floating, real *weights, int64_t *spans, ResampleAxis axis) {
    real *own = weights + column * axis.taps;
    int64_t last = axis.in - 1;
    if (axis.filter <
        FILTER_LINEAR) { // in float32 for every dtype, so that all pick the same cells
        double place = (double)column + (axis.filter == FILTER_NEAREST ? 0 : 0.5);
        spans[2 * column] = min_int((int64_t)(float)(place * (double)(float)axis.step), last);
        spans[2 * column + 1] = 1;
        own[0] = 1;
        return;
    }
    bool cubic = axis.filter == FILTER_CUBIC;
    real shift = axis.align_corners ? 0 : REAL(0.5);
    real place = (real)axis.step * ((real)column + shift) - shift;
    place = !cubic && place < 0 ? 0 : place;
    int64_t cell = min_int((int64_t)mt_floor(place), last), first = max_int(cell - cubic, 0);
    real past = mt_min(place - (real)cell, REAL(1));
    for (int64_t k = 0; k < axis.taps; k++)
        own[k] = 0;
    for (int k = cubic ? -1 : 0; k <= 1 + cubic; k++) {
        real distance = mt_abs((real)k - past);
        own[min_int(max_int(cell + k, 0), last) - first] +=
            cubic ? CUBIC_FILTER(distance, REAL(-0.75))
            : k   ? past
                  : 1 - past;
    }
    spans[2 * column] = first;
    spans[2 * column + 1] = min_int(cell + 1 + cubic, last) - first + 1;
}

// The same with antialiasing: the filter widens with the step, and ends at the input's ends.
ITEMWISE(area_table, floating, real *weights, int64_t *spans, ResampleAxis axis) {
    real *own = weights + column * axis.taps;
    real step = (real)axis.step, width = step > 1 ? step : 1, total = 0;
    real radius = (real)(axis.filter - FILTER_LINEAR + 1);
    real centre = (real)((double)step * ((double)column + 0.5));
    int64_t first = (int64_t)((double)(centre - radius * width) + 0.5);
    int64_t end = min_int((int64_t)((double)(centre + radius * width) + 0.5), axis.in);
    first = min_int(max_int(first, 0), axis.in - 1);
    int64_t count = min_int(max_int(end - first, 1), axis.taps);
    for (int64_t k = 0; k < axis.taps; k++) {
        real x = mt_abs(((real)(first + k) - centre + REAL(0.5)) * (1 / width));
        real angle = REAL(3.14159265358979323846) * x;
        if (k >= count || x >= radius)
            own[k] = 0;
        else if (axis.filter == FILTER_LANCZOS)
            own[k] = x == 0 ? 1 : mt_sin(angle) / angle * (mt_sin(angle / 3) / (angle / 3));
        else
            own[k] = axis.filter == FILTER_CUBIC ? CUBIC_FILTER(x, REAL(-0.5)) : 1 - x;
        total += own[k];
    }
    for (int64_t k = 0; k < count && total != 0; k++)
        own[k] /= total;
    spans[2 * column] = first;
    spans[2 * column + 1] = count;
}

// The table of the transposed map: a column for each input of the given table.
ITEMWISE(transposed_table, floating, real *weights, int64_t *spans, const real *given_weights,
         const int64_t *given_spans, int64_t taps, int64_t given_taps, int64_t given_length) {
    int64_t first = 0, count = 0;
    for (int64_t end = given_length; first < end;) { // the first span that ends after this input
        int64_t middle = (first + end) / 2;
        if (given_spans[2 * middle] + given_spans[2 * middle + 1] > column)
            end = middle;
        else
            first = middle + 1;
    }
    for (int64_t k = 0, i = first; k < taps; k++, i++) {
        bool reads = i < given_length && given_spans[2 * i] <= column;
        weights[column * taps + k] =
            reads ? given_weights[i * given_taps + column - given_spans[2 * i]] : 0;
        count += reads;
    }
    spans[2 * column] = min_int(first, given_length - 1);
    spans[2 * column + 1] = count;
}

// Weights for bytes. Like PyTorch's, they are rounded so that the largest, `peak`, has 15 bits.
ITEMWISE(fixed_point_weights, floating, int32_t *out, const double *weights, const double *peak) {
    int bits = 0;
    while (bits < WEIGHT_BITS && 0.5 + *peak * (2 << bits) < 1 << 15)
        bits++;
    double scaled = weights[column] * (1 << bits);
    out[column] = (int32_t)(scaled + (scaled < 0 ? -0.5 : 0.5)) * (1 << (WEIGHT_BITS - bits));
}
