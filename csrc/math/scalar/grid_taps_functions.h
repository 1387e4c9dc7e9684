// Included by grid_taps.h once for each `real`. Every loop over points is free of branches.

// A tap outside the input has a valid cell and the weight 0.
typedef struct {
    int count;
    int32_t cells[16][GRID_BLOCK];
    real weights[16][GRID_BLOCK];
} FOR_GRID(Taps);

// A weight of 0 also cancels an infinity.
INLINE real FOR_GRID(weighted)(real weight, real value) {
    real product = weight * value;
    return weight != 0 ? product : 0;
}

// Copies `count` values that lie `stride` apart, and fills the block with zeros.
INLINE void FOR_GRID(read_block)(real *block, const real *values, int count, int stride) {
    if (count == GRID_BLOCK && stride <= 2)
        FOR_EACH_POINT (p)
            block[p] = stride == 1 ? values[p] : values[2L * p];
    else
        FOR_EACH_POINT (p)
            block[p] = p < count ? values[(int64_t)p * stride] : 0;
}

// Brings places inside, and multiplies the slopes by that map's.
INLINE void FOR_GRID(pad_places)(real *places, real *slopes, const GridSampling *plan, real last) {
    real margin = plan->align_corners ? 0 : REAL(0.5), period = 2 * (last + 2 * margin);
    if (plan->padding == OUTSIDE_REFLECTION)
        FOR_EACH_POINT (p) {
            real distance = mt_abs(places[p] + margin);
            real phase = distance - mt_trunc(distance / period) * period;
            real sign = mt_copysign(REAL(1), (places[p] + margin) * (period - 2 * phase));
            slopes[p] *= sign;
            places[p] = (2 * phase > period ? period - phase : phase) - margin;
        }
    if (plan->padding != OUTSIDE_ZEROS)
        FOR_EACH_POINT (p) {
            real place = places[p] > 0 ? places[p] : 0; // NaN goes to 0
            slopes[p] = ((place > 0) & (place < last)) ? slopes[p] : 0;
            places[p] = place < last ? place : last;
        }
}

// The weights of one axis are polynomials in the distance from a cell, of which this takes the
// derivative of the given order by the coordinate. Returns the number of taps.
INLINE int FOR_GRID(axis_taps)(int32_t (*cells)[GRID_BLOCK], real (*weights)[GRID_BLOCK],
                               const GridSampling *plan, real *places, int32_t size, int order) {
    bool cubic = plan->mode == GRID_CUBIC, nearest = plan->mode == GRID_NEAREST;
    real last = (real)(size - 1), scale = (real)(size - plan->align_corners) / 2;
    real shift = plan->align_corners ? 0 : REAL(0.5), slopes[GRID_BLOCK], bases[GRID_BLOCK];
    FOR_EACH_POINT (p) {
        places[p] = (places[p] + 1) * scale - shift;
        slopes[p] = scale;
    }
    if (!cubic)
        FOR_GRID(pad_places)(places, slopes, plan, last);
    if (nearest)
        FOR_EACH_POINT (p)
            bases[p] = mt_rint(places[p]);
    else
        FOR_EACH_POINT (p)
            bases[p] = mt_floor(places[p]);

    int count = cubic ? 4 : nearest ? 1 : 2;
    FOR_EACH_POINT (p)
        weights[0][p] = 1; // first the powers of the distance
    for (int k = 1; k < count; k++)
        FOR_EACH_POINT (p)
            weights[k][p] = weights[k - 1][p] * (places[p] - bases[p]);
    for (int i = 0; i < order; i++) {
        for (int k = count - 1; k > 0; k--)
            FOR_EACH_POINT (p)
                weights[k][p] = (real)k * slopes[p] * weights[k - 1][p];
        FOR_EACH_POINT (p)
            weights[0][p] = 0;
    }
    if (cubic)
        FOR_EACH_POINT (p) {
            real a = REAL(-0.75), t0 = weights[0][p], t1 = weights[1][p], t2 = weights[2][p],
                 t3 = weights[3][p];
            weights[0][p] = a * (t3 - 2 * t2 + t1);
            weights[1][p] = (a + 2) * t3 - (a + 3) * t2 + t0;
            weights[2][p] = (2 * a + 3) * t2 - (a + 2) * t3 - a * t1;
            weights[3][p] = a * (t2 - t3);
        }
    else if (!nearest)
        FOR_EACH_POINT (p)
            weights[0][p] -= weights[1][p];

    for (int k = 0; k < count; k++) {
        FOR_EACH_POINT (p)
            places[p] = bases[p] + (real)(k - cubic);
        if (cubic)
            FOR_GRID(pad_places)(places, slopes, plan, last);
        FOR_EACH_POINT (p) {
            real place = places[p] > 0 ? places[p] : 0;
            place = place < last ? place : last;
            int32_t cell = (int32_t)place;
            cells[k][p] = cell < size - 1 ? cell : size - 1; // `last` may have been rounded up
            weights[k][p] = place == places[p] ? weights[k][p] : 0;
        }
    }
    return count;
}

INLINE void FOR_GRID(find_taps)(FOR_GRID(Taps) * taps, const GridSampling *plan, const real *points,
                                int count, int orders) {
    int32_t stride = 1, cells[4][GRID_BLOCK];
    real weights[4][GRID_BLOCK], places[GRID_BLOCK];
    taps->count = 1;
    FOR_EACH_POINT (p) {
        taps->cells[0][p] = 0;
        taps->weights[0][p] = 1;
    }
    for (int axis = 0; axis < plan->rank; stride *= plan->sizes[axis++]) {
        int order = orders >> axis * ORDER_BITS & ((1 << ORDER_BITS) - 1), known = taps->count;
        FOR_GRID(read_block)(places, points + axis, count, plan->rank);
        int more = FOR_GRID(axis_taps)(cells, weights, plan, places, plan->sizes[axis], order);
        for (int k = more - 1; k >= 0;
             k--) // the first copy replaces its original, so it comes last
            for (int i = 0; i < known; i++)
                FOR_EACH_POINT (p) {
                    taps->cells[k * known + i][p] = taps->cells[i][p] + cells[k][p] * stride;
                    taps->weights[k * known + i][p] = taps->weights[i][p] * weights[k][p];
                }
        taps->count *= more;
    }
}
