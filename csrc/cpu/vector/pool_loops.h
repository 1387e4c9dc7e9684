// The loops of pooling.c, which includes this once for each `real`, with an integer `place` of the
// same width.

INLINE void TYPED(find_in_lanes)(const Block *b, const Box *box, int64_t lane, int64_t lanes,
                                 real *maxima, place *places) {
    enum { MOST = 4 * VECTOR_BYTES / sizeof(real) };
    real best[MOST];
    place where[MOST], first = box_is_empty(box) ? -1 : (place)box_start(box);
    SIMD for (int64_t l = 0; l < lanes; l++) {
        best[l] = LOWEST;
        where[l] = first;
    }
    FOR_EACH_TAP(at, box) {
        const real *x = (const real *)b->input.data + at * b->input.row_stride + lane;
        SIMD for (int64_t l = 0; l < lanes; l++) {
            real value = x[l], old = best[l];
            place old_place = where[l];
            bool wins = (value > old) | IS_NAN(value);
            best[l] = wins ? value : old;
            where[l] = wins ? (place)at : old_place;
        }
    }
    SIMD for (int64_t l = 0; l < lanes; l++) {
        maxima[lane + l] = best[l];
        places[lane + l] = where[l];
    }
}

// A constant number of lanes stays in registers.
INLINE void TYPED(find_maxima)(const Block *b, const Box *box, real *best, place *where) {
    int64_t lane = 0, full = min_int(4 * VECTOR_BYTES / sizeof(real), MAX_LANES);
    for (; lane + full <= b->lanes; lane += full)
        TYPED(find_in_lanes)(b, box, lane, full, best, where);
    if (lane < b->lanes)
        TYPED(find_in_lanes)(b, box, lane, b->lanes - lane, best, where);
}

static void TYPED(max_pool)(Block b, const Window *window) {
    place where[MAX_LANES];
    Box box;
    for (box_first(&box, window); box_is_valid(&box); box_next(&box)) {
        real *best = (real *)b.output.data + box.position * b.output.row_stride;
        TYPED(find_maxima)(&b, &box, best, where);
        for (int64_t l = 0; b.indices.data && l < b.lanes; l++)
            ((int64_t *)b.indices.data)[box.position * b.indices.row_stride + l] = where[l];
    }
}

static void TYPED(average_pool)(Block b, const Window *window, Averaging averaging) {
    Box box;
    for (box_first(&box, window); box_is_valid(&box); box_next(&box)) {
        real *sum = (real *)b.output.data + box.position * b.output.row_stride;
        SIMD for (int64_t l = 0; l < b.lanes; l++) sum[l] = 0;
        FOR_EACH_TAP(at, &box) {
            const real *x = (const real *)b.input.data + at * b.input.row_stride;
            SIMD for (int64_t l = 0; l < b.lanes; l++) sum[l] += x[l];
        }
        real divisor = (real)box_divisor(&box, averaging);
        SIMD for (int64_t l = 0; l < b.lanes; l++) // the lowest integer over -1 would trap
            sum[l] = divisor == -1 ? -sum[l] : sum[l] / divisor;
    }
}

#ifndef FORWARD_ONLY
// Offering a small window's gradient to each of its taps takes fewer steps than a store for each lane.
INLINE void TYPED(offer_to_taps)(const Block *b, const Box *box, const real *grad,
                                 const place *where) {
    FOR_EACH_TAP(at, box) {
        real *sum = (real *)b->grad_input.data + at * b->grad_input.row_stride;
        SIMD for (int64_t l = 0; l < MAX_LANES; l++) {
            real offered = grad[l];
            sum[l] += where[l] == (place)at ? offered : 0;
        }
    }
}

static void TYPED(max_pool_backward)(Block b, const Window *window) {
    real best[MAX_LANES];
    place where[MAX_LANES];
    int64_t taps = WINDOW_VOLUME(window, kernel); // 0 if adaptive
    bool small = b.lanes == MAX_LANES && taps && taps * sizeof(real) <= 2 * VECTOR_BYTES;
    Box box;
    for (box_first(&box, window); box_is_valid(&box); box_next(&box)) {
        if (box_is_empty(&box))
            continue;
        TYPED(find_maxima)(&b, &box, best, where);
        const real *grad = (const real *)b.output.data + box.position * b.output.row_stride;
        if (small) {
            TYPED(offer_to_taps)(&b, &box, grad, where);
            continue;
        }
        for (int64_t l = 0; l < b.lanes; l++)
            ((real *)b.grad_input.data)[where[l] * b.grad_input.row_stride + l] += grad[l];
    }
}

static void TYPED(average_pool_backward)(Block b, const Window *window, Averaging averaging) {
    real share[MAX_LANES];
    Box box;
    for (box_first(&box, window); box_is_valid(&box); box_next(&box)) {
        const real *grad = (const real *)b.output.data + box.position * b.output.row_stride;
        real divisor = (real)box_divisor(&box, averaging);
        SIMD for (int64_t l = 0; l < b.lanes; l++) share[l] = grad[l] / divisor;
        FOR_EACH_TAP(at, &box) {
            real *sum = (real *)b.grad_input.data + at * b.grad_input.row_stride;
            SIMD for (int64_t l = 0; l < b.lanes; l++) sum[l] += share[l];
        }
    }
}
#endif

#undef real
#undef place
