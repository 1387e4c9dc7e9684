// The steps of attention between its matrix products. Rows are padded to a multiple of 16 floats.
#include "generated/cpu/vector/attention_rows.h"

#include "cpu/gemm/lanes.h"
#include "math/scalar/real.h"

// Hides all but the first `count` scores, and returns the largest, or 0 if that is -inf.
static inline float hide_and_find_shift(Lanes *row, int64_t count, int64_t vectors) {
    Lanes hidden = splat(-INFINITY), most = hidden, positions;
    for (int lane = 0; lane < LANES; lane++)
        positions[lane] = (float)lane;
    for (int64_t v = count / LANES; v < vectors; v++)
        row[v] = choose_lanes(positions < (float)(count - v * LANES), row[v], hidden);
    for (int64_t v = 0; v < vectors; v++)
        most = larger_lanes(row[v], most);
    float largest = max_lanes(most);
    return largest == -INFINITY ? 0 : largest;
}

// Weights below exp(-80) become 0, which keeps slow subnormal numbers out of the next product.
static inline void exponentiate(float *row, int64_t vectors, float shift) {
    SIMD for (int64_t j = 0; j < vectors * LANES; j++) {
        float gap = row[j] - shift, rounded = round_to_ln2(gap);
        float weight = exp_reduced(rest_of_ln2(gap, rounded)) * power_of_two(rounded, 0);
        row[j] = gap < -80 ? 0 : weight;
    }
}

static inline void normalize(Lanes *row, int64_t vectors) {
    Lanes total = {0};
    for (int64_t v = 0; v < vectors; v++)
        total += row[v];
    float sum = sum_lanes(total), inverse = sum == 0 ? 0 : 1 / sum;
    for (int64_t v = 0; v < vectors; v++)
        row[v] *= inverse;
}

// Turns the scores into weights, in place. Row i counts its first `visible + i` scores at most; the
// others get weight 0, as does a whole row of -inf.
ROUTINE(void, attention_softmax, float *scores, int64_t step, int64_t rows, int64_t columns,
        int64_t visible) {
    // Each step waits for the one before, so it runs on several rows, which the processor overlaps.
    enum { TOGETHER = 8 };
    int64_t vectors = ceil_div(columns, LANES);
    for (int64_t first = 0; first < rows; first += TOGETHER, scores += TOGETHER * step) {
        int64_t count = min_int(TOGETHER, rows - first);
        float shifts[TOGETHER];
        for (int64_t i = 0; i < count; i++)
            shifts[i] = hide_and_find_shift((Lanes *)(scores + i * step),
                                            min_int(visible + first + i, columns), vectors);
        for (int64_t i = 0; i < count; i++)
            exponentiate(scores + i * step, vectors, shifts[i]);
        for (int64_t i = 0; i < count; i++)
            normalize((Lanes *)(scores + i * step), vectors);
    }
}

// Turns the gradient of the weights into that of the scores, in place.
ROUTINE(void, attention_softmax_backward, float *grad, const float *weights, int64_t step,
        int64_t rows, int64_t columns) {
    int64_t last = (columns - 1) / LANES;
    for (int64_t i = 0; i < rows; i++) {
        Lanes *slopes = (Lanes *)(grad + i * step), total = {0};
        const Lanes *shares = (const Lanes *)(weights + i * step);
        slopes[last] = load_some((const float *)(slopes + last), (int)(columns - last * LANES));
        for (int64_t v = 0; v <= last; v++)
            total = multiply_add(slopes[v], shares[v], total);
        float mean = sum_lanes(total);
        for (int64_t v = 0; v <= last; v++)
            slopes[v] = shares[v] * (slopes[v] - mean);
    }
}

// Scales the kept values and zeroes the others.
ROUTINE(void, attention_drop, float *values, int64_t step, const uint8_t *kept, int64_t kept_step,
        int64_t rows, int64_t columns, float scale) {
    for (int64_t i = 0; i < rows; i++, values += step, kept += kept_step) {
        SIMD for (int64_t j = 0; j < columns; j++) values[j] *= (float)kept[j] * scale;
    }
}
