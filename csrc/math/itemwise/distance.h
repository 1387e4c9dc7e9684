// Distances between all pairs of points, without the tensor of their differences. `a` and `b` are
// batches of `points` and of `others` rows of `width` coordinates. With `condensed` they are the
// same one matrix, and the pairs above the diagonal are listed row by row.
#pragma once

#include "math/scalar/distance.h"
#include "math/scalar/real.h"

// `turned` is `b` transposed. A row for each point of `a`, and a column for each DISTANCE_LANES
// points of its batch in `b`.
ITEMWISE(pair_distances, floating, real *out, const real *a, const real *turned, int64_t points,
         int64_t others, int64_t width, real p, bool condensed) {
    // Long and short rows alternate, so that threads get equal shares of a triangle.
    int64_t i = !condensed ? row : row % 2 ? rows - 1 - row / 2 : row / 2;
    int64_t first = column * DISTANCE_LANES + (condensed ? i + 1 : 0);
    if (first >= others)
        return;
    int lanes = (int)(others - first < DISTANCE_LANES ? others - first : DISTANCE_LANES);
    const real *y = turned + i / points * width * others + first;
    real sums[DISTANCE_LANES] = {0};
    for (int64_t k = 0; k < width; k++, y += others) {
        real x = a[i * width + k];
        if (p == 2) {
            for (int lane = 0; lane < lanes; lane++)
                sums[lane] += (x - y[lane]) * (x - y[lane]);
        } else if (p == 1) {
            for (int lane = 0; lane < lanes; lane++)
                sums[lane] += mt_abs(x - y[lane]);
        } else if (p == 0 || mt_isinf(p)) {
            for (int lane = 0; lane < lanes; lane++) {
                real gap = mt_abs(x - y[lane]), sum = sums[lane];
                sums[lane] = p == 0 ? sum + (gap > 0 ? 1 : gap) : mt_max(sum, gap); // NaN stays
            }
        } else {
            for (int lane = 0; lane < lanes; lane++)
                sums[lane] += mt_pow(mt_abs(x - y[lane]), p);
        }
    }
    out += condensed ? condensed_place(i, first, others) : i * others + first;
    if (p == 0 || p == 1 || p == 2 || mt_isinf(p)) {
        for (int lane = 0; lane < lanes; lane++)
            out[lane] = p == 2 ? mt_sqrt(sums[lane]) : sums[lane];
    } else {
        for (int lane = 0; lane < lanes; lane++)
            out[lane] = mt_pow(sums[lane], 1 / p);
    }
}

// The gradient of `a`, for p > 0. A row for each of its points, and a column for each
// DISTANCE_LANES coordinates. The slope is 0 at each kink.
ITEMWISE(pair_distances_grad, floating, real *out, const real *grad, const real *distances,
         const real *a, const real *b, int64_t points, int64_t others, int64_t width, real p,
         bool condensed) {
    int64_t first = column * DISTANCE_LANES;
    int lanes = (int)(width - first < DISTANCE_LANES ? width - first : DISTANCE_LANES);
    const real *x = a + row * width + first, *y = b + row / points * others * width + first;
    real sums[DISTANCE_LANES] = {0};
    for (int64_t j = 0; j < others; j++, y += width) {
        if (condensed && j == row)
            continue;
        int64_t place = condensed ? condensed_place(row, j, others) : row * others + j;
        real distance = distances[place], weight = grad[place];
        if (distance == 0)
            continue;
        if (p == 2) {
            weight /= distance;
            for (int lane = 0; lane < lanes; lane++)
                sums[lane] += weight * (x[lane] - y[lane]);
        } else if (p == 1 || mt_isinf(p)) {
            real least = p == 1 ? 0 : distance;
            for (int lane = 0; lane < lanes; lane++) {
                real gap = x[lane] - y[lane];
                real signed_weight = gap > 0 ? weight : -weight;
                sums[lane] += ((gap == 0) | (mt_abs(gap) < least)) ? 0 : signed_weight;
            }
        } else {
            for (int lane = 0; lane < lanes; lane++) {
                real gap = x[lane] - y[lane], slope = mt_pow(mt_abs(gap) / distance, p - 1);
                sums[lane] += gap == 0 ? 0 : weight * mt_copysign(slope, gap);
            }
        }
    }
    for (int lane = 0; lane < lanes; lane++)
        out[row * width + first + lane] = sums[lane];
}
