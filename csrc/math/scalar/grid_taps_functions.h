// Included by grid_taps.h once for each `real`.

typedef struct {
    int count; // of the cells inside the input
    int64_t cells[16];
    real weights[16];
} FOR_GRID(Taps);

// The four cells around a point that is inside an image, where padding plays no part.
typedef struct {
    int64_t cell;
    real right, below; // how far the point is from that cell
} FOR_GRID(Square);

// How many cells a unit of a coordinate spans.
INLINE real FOR_GRID(scale_of)(const GridSampling *plan, int axis) {
    return (real)(plan->sizes[axis] - plan->align_corners) / 2;
}

INLINE real FOR_GRID(place_of)(const GridSampling *plan, const real *point, int axis) {
    return (point[axis] + 1) * FOR_GRID(scale_of)(plan, axis) -
           (plan->align_corners ? 0 : REAL(0.5));
}

// The common case of bilinear sampling. False if it does not apply.
INLINE bool FOR_GRID(find_square)(FOR_GRID(Square) * square, const GridSampling *plan,
                                  const real *point) {
    if (plan->rank != 2 || plan->mode != GRID_LINEAR || plan->orders)
        return false;
    real x = FOR_GRID(place_of)(plan, point, 0), y = FOR_GRID(place_of)(plan, point, 1);
    if (!(x > 0 && x < (real)(plan->sizes[0] - 1) && y > 0 && y < (real)(plan->sizes[1] - 1)))
        return false;
    square->cell = (int64_t)y * plan->sizes[0] + (int64_t)x;
    square->right = x - mt_floor(x);
    square->below = y - mt_floor(y);
    return true;
}

// Brings a place inside, unless the padding is zeros, and multiplies `slope` by that map's slope.
INLINE real FOR_GRID(padded)(const GridSampling *plan, int axis, real place, real *slope) {
    real last = (real)(plan->sizes[axis] - 1);
    if (plan->padding == OUTSIDE_ZEROS || (place > 0 && place < last))
        return place;
    if (plan->padding == OUTSIDE_REFLECTION) {
        real margin = plan->align_corners ? 0 : REAL(0.5), span = last + 2 * margin;
        real phase = mt_fmod(mt_abs(place + margin), 2 * span);
        *slope = (place + margin < 0) != (phase > span) ? -*slope : *slope;
        place = (phase > span ? 2 * span - phase : phase) - margin;
    }
    *slope = place > 0 && place < last ? *slope : 0;
    return place >= last ? last : place > 0 ? place : 0; // NaN goes to 0
}

// The weights of one axis are polynomials in the distance from a cell, of which this takes
// the derivative of the given order by the coordinate.
INLINE int FOR_GRID(axis_taps)(int64_t *cells, real *weights, const GridSampling *plan,
                               const real *point, int axis, int order) {
    bool cubic = plan->mode == GRID_CUBIC;
    real place = FOR_GRID(place_of)(plan, point, axis), slope = FOR_GRID(scale_of)(plan, axis);
    if (!cubic)
        place = FOR_GRID(padded)(plan, axis, place, &slope);
    real base = plan->mode == GRID_NEAREST ? mt_rint(place) : mt_floor(place), t = place - base;
    real p0 = 1, p1 = t, p2 = t * t, p3 = p2 * t;
    for (int i = 0; i < order; i++) {
        p3 = 3 * slope * p2;
        p2 = 2 * slope * p1;
        p1 = slope * p0;
        p0 = 0;
    }
    real all[4] = {plan->mode == GRID_NEAREST ? p0 : p0 - p1, p1, 0, 0};
    if (cubic) {
        const real a = REAL(-0.75);
        all[0] = a * (p3 - 2 * p2 + p1);
        all[1] = (a + 2) * p3 - (a + 3) * p2 + p0;
        all[2] = (2 * a + 3) * p2 - (a + 2) * p3 - a * p1;
        all[3] = a * (p2 - p3);
    }
    int count = 0;
    for (int k = 0; k < (cubic ? 4 : plan->mode == GRID_LINEAR ? 2 : 1); k++) {
        real cell =
            cubic ? FOR_GRID(padded)(plan, axis, base + (real)(k - 1), &slope) : base + (real)k;
        if (cell >= 0 && cell <= (real)(plan->sizes[axis] - 1)) { // false for NaN
            cells[count] = min_int((int64_t)cell, plan->sizes[axis] - 1);
            weights[count++] = all[k];
        }
    }
    return count;
}

INLINE void FOR_GRID(find_taps)(FOR_GRID(Taps) * taps, const GridSampling *plan, const real *point,
                                int orders) {
    taps->count = 1;
    taps->cells[0] = 0;
    taps->weights[0] = 1;
    int64_t stride = 1;
    for (int axis = 0; axis < plan->rank; stride *= plan->sizes[axis++]) {
        int64_t cells[4];
        real weights[4];
        int order = orders >> axis * ORDER_BITS & ((1 << ORDER_BITS) - 1);
        int count = FOR_GRID(axis_taps)(cells, weights, plan, point, axis, order);
        for (int k = count - 1; k >= 0;
             k--) // the first copy replaces its original, so it comes last
            for (int i = 0; i < taps->count; i++) {
                taps->cells[k * taps->count + i] = taps->cells[i] + cells[k] * stride;
                taps->weights[k * taps->count + i] = taps->weights[i] * weights[k];
            }
        taps->count *= count;
    }
}

INLINE real FOR_GRID(weigh_taps)(const FOR_GRID(Taps) * taps, const real *plane) {
    real sum = 0;
    for (int k = 0; k < taps->count; k++)
        sum += taps->weights[k] * plane[taps->cells[k]];
    return sum;
}
