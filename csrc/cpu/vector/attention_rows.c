// The steps of attention between its matrix products. Rows are padded to a multiple of 16 floats.
#include "generated/cpu/vector/attention_rows.h"

#include "cpu/gemm/lanes.h"
#include "math/scalar/real.h"

typedef int32_t LaneFlags __attribute__((vector_size(VECTOR_BYTES)));

INLINE Lanes choose_lanes(LaneFlags flags, Lanes yes, Lanes no) {
    return (Lanes)((flags & (LaneFlags)yes) | (~flags & (LaneFlags)no));
}

// Turns the scores into weights, in place. Row i counts its first `visible + i` scores at most; the
// others get weight 0, as does a whole row of -inf.
ROUTINE(void, attention_softmax, float *scores, int64_t step, int64_t rows, int64_t columns,
        int64_t visible) {
    const float negligible = -80; // the weights below this are 0, which keeps subnormals away
    int64_t padded = round_up(columns, LANES);
    Lanes positions;
    for (int lane = 0; lane < LANES; lane++)
        positions[lane] = (float)lane;
    for (float *row = scores; row < scores + rows * step; row += step, visible++) {
        int64_t count = min_int(visible, columns), last = (count - 1) / LANES;
        Lanes *vectors = (Lanes *)row, most = splat(-INFINITY), total = {0};
        vectors[last] =
            choose_lanes(positions < (float)(count - last * LANES), vectors[last], most);
        for (int64_t v = 0; v <= last; v++)
            most = choose_lanes(vectors[v] > most, vectors[v], most);
        float largest = max_lanes(most), shift = largest == -INFINITY ? 0 : largest;
        for (int64_t v = 0; v <= last; v++) {
            Lanes gaps = vectors[v] - shift;
            LaneFlags lost = gaps < negligible;
            float *weights = row + v * LANES;
            vectors[v] = choose_lanes(lost, (Lanes){0}, gaps);
            SIMD for (int lane = 0; lane < LANES; lane++) weights[lane] = mt_exp(weights[lane]);
            total += vectors[v] = choose_lanes(lost, (Lanes){0}, vectors[v]);
        }
        float sum = sum_lanes(total), inverse = sum == 0 ? 0 : 1 / sum;
        for (int64_t v = 0; v < padded / LANES; v++)
            vectors[v] = v <= last ? vectors[v] * inverse : (Lanes){0};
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

ROUTINE(void, attention_drop, float *values, int64_t step, const uint8_t *kept, int64_t kept_step,
        int64_t rows, int64_t columns, float scale) {
    for (int64_t i = 0; i < rows; i++, values += step, kept += kept_step) {
        SIMD for (int64_t j = 0; j < columns; j++) values[j] *= (float)kept[j] * scale;
    }
}
