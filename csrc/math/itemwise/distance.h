// Distances between all pairs of points, without the tensor of their differences. `a` and `b` are
// batches of `points` and of `others` rows of `width` coordinates. With `condensed` they are the
// same one matrix, and the pairs above the diagonal are listed row by row.
#pragma once

#include "math/scalar/distance.h"
#include "math/scalar/real.h"

// A row for each point of `a`, and a column for each point of its batch in `b`.
ITEMWISE(pair_distances, floating, real *out, const real *a, const real *b, int64_t points,
         int64_t width, real p, bool condensed) {
    if (condensed && column <= row)
        return;
    const real *x = a + row * width, *y = b + (row / points * columns + column) * width;
    real total = 0;
    int64_t k = 0;
    if ((p == 1 || p == 2) && width >= DISTANCE_LANES) {
        real sums[DISTANCE_LANES] = {0};
        for (; k + DISTANCE_LANES <= width; k += DISTANCE_LANES) {
            for (int lane = 0; lane < DISTANCE_LANES; lane++) {
                real gap = x[k + lane] - y[k + lane];
                sums[lane] += p == 2 ? gap * gap : mt_abs(gap);
            }
        }
        for (int lane = 0; lane < DISTANCE_LANES; lane++)
            total += sums[lane];
    }
    for (; k < width; k++) {
        real gap = mt_abs(x[k] - y[k]);
        if (p == 2 || p == 1)
            total += p == 2 ? gap * gap : gap;
        else if (p == 0)
            total += gap > 0 ? 1 : gap; // NaN stays
        else if (mt_isinf(p))
            total = mt_max(total, gap);
        else
            total += mt_pow(gap, p);
    }
    out[condensed ? condensed_place(row, column, columns) : row * columns + column] =
        p == 2                            ? mt_sqrt(total)
        : p == 0 || p == 1 || mt_isinf(p) ? total
                                          : mt_pow(total, 1 / p);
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
                sums[lane] += gap == 0 || mt_abs(gap) < least ? 0 : gap > 0 ? weight : -weight;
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
