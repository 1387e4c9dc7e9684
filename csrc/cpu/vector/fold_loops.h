// The loops of fold.c, for values stored as `element`, combined as `real` and carried as `total`.
// Each is inlined with a constant `kind`.

INLINE real LOOP_OF(term)(ReduceKind kind, element x, const real *centers, int64_t output) {
    real value = _Generic(x, bfloat16: bfloat16_to_float((bfloat16)x), default: x);
    if (kind == REDUCE_NANSUM)
        return IS_NAN(value) ? 0 : value;
    return kind == REDUCE_SQUARES ? (value - centers[output]) * (value - centers[output]) : value;
}

// NaN counts as an infinity at first, which takes half the instructions, and is looked for only then.
INLINE real LOOP_OF(extreme)(ReduceKind kind, const element *x, int64_t begin, int64_t end) {
    real infinity = _Generic((real)0, float: INFINITY, double: INFINITY, default: 0);
    real limit = kind == REDUCE_MAX ? infinity : -infinity;
    __asm__("" : "+m"(limit)); // as a constant, gcc would not use its instructions for min and max
    real found = FOLD_LINE(real, FURTHER, LOOP_OF(term)(kind, x[begin], NULL, 0), i, begin, end, ({
                               real value = LOOP_OF(term)(kind, x[i], NULL, 0);
                               !infinity || BEYOND(limit, value) ? value : limit;
                           }));
    if (!infinity || found != limit)
        return found;
    int nan = 0;
    for (int64_t i = begin; i < end; i++)
        nan |= IS_NAN(LOOP_OF(term)(kind, x[i], NULL, 0));
    return nan ? _Generic(found, float: NAN, double: NAN, default: 0) : found;
}

INLINE void LOOP_OF(fold_lines)(ReduceKind kind, const Fold *fold) {
    const element *x = fold->values;
    const real *centers = fold->centers;
    total *totals = fold->totals;
    for (int64_t k = 0; k < fold->outputs; k++, x += fold->step) {
        for (int64_t begin = 0; begin < fold->length; begin += SUM_BLOCK) {
            int64_t end = min_int(begin + SUM_BLOCK, fold->length);
            real part = IS_EXTREME(kind)
                            ? LOOP_OF(extreme)(kind, x, begin, end)
                            : FOLD_LINE(real, COMBINE, kind == REDUCE_PRODUCT, i, begin, end,
                                        LOOP_OF(term)(kind, x[i], centers, k));
            totals[k] = COMBINE(totals[k], (total)part);
        }
    }
}

// Eight rows are combined at a time, so that the wide totals are seldom touched.
INLINE void LOOP_OF(fold_columns)(ReduceKind kind, const Fold *fold) {
    const element *x = fold->values;
    const real *centers = fold->centers;
    total *totals = fold->totals;
    int64_t step = fold->step, outputs = fold->outputs, left = fold->length;
    for (; left >= 8; left -= 8, x += 8 * step) {
        SIMD for (int64_t k = 0; k < outputs; k++) {
            real part = LOOP_OF(term)(kind, x[k], centers, k);
            bool nan = IS_NAN(part); // kept apart, since a chain of COMBINE would not be vectorised
            for (int row = 1; row < 8; row++) {
                real term = LOOP_OF(term)(kind, x[row * step + k], centers, k);
                part = IS_EXTREME(kind) ? (BEYOND(part, term) ? part : term) : COMBINE(part, term);
                nan |= IS_NAN(term);
            }
            if (IS_EXTREME(kind))
                part = nan ? _Generic(part, float: NAN, double: NAN, default: 0) : part;
            totals[k] = COMBINE(totals[k], (total)part);
        }
    }
    for (; left > 0; left--, x += step) {
        SIMD for (int64_t k = 0; k < outputs; k++) {
            total term = LOOP_OF(term)(kind, x[k], centers, k);
            totals[k] = COMBINE(totals[k], term);
        }
    }
}

// Finds the best block by its extreme, and searches only that one.
INLINE void LOOP_OF(place_in_lines)(ReduceKind kind, const Fold *fold) {
    const element *x = fold->values;
    total *totals = fold->totals;
    for (int64_t k = 0; k < fold->outputs; k++, x += fold->step) {
        int64_t at = -1;
        for (int64_t begin = 0; begin < fold->length; begin += SEARCH_BLOCK) {
            real best =
                LOOP_OF(extreme)(kind, x, begin, min_int(begin + SEARCH_BLOCK, fold->length));
            if (BEATS((total)best, totals[k])) {
                totals[k] = best;
                at = begin;
            }
        }
        if (at < 0)
            continue;
        while (at < fold->length - 1 && BEATS(totals[k], (total)x[at]))
            at++;
        fold->places[k] = fold->first + at;
    }
}

INLINE void LOOP_OF(place_in_columns)(ReduceKind kind, const Fold *fold) {
    const element *x = fold->values;
    total *totals = fold->totals;
    int64_t *places = fold->places, outputs = fold->outputs;
    for (int64_t place = fold->first; place < fold->first + fold->length; place++) {
        SIMD for (int64_t k = 0; k < outputs; k++) {
            total value = x[k], best = totals[k];
            int64_t known = places[k];
            places[k] = BEATS(value, best) ? place : known;
            totals[k] = BEATS(value, best) ? value : best;
        }
        x += fold->step;
    }
}

INLINE void LOOP_OF(fold)(ReduceKind kind, const Fold *fold) {
    if (fold->along_lines)
        LOOP_OF(fold_lines)(kind, fold);
    else
        LOOP_OF(fold_columns)(kind, fold);
}

INLINE void LOOP_OF(place)(ReduceKind kind, const Fold *fold) {
    if (fold->along_lines)
        LOOP_OF(place_in_lines)(kind, fold);
    else
        LOOP_OF(place_in_columns)(kind, fold);
}

#undef element
#undef real
#undef total
