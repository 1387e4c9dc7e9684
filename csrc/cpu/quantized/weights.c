// Packing the weights of a quantized layer into panels, and taking them out again.
#include "generated/cpu/quantized/weights.h"

#include <stdlib.h>

#include "cpu/quantized/job.h"

static void exchange(const PackedWeights *w, int8_t *plain, bool outwards) {
    for (int64_t filter = 0; filter < w->groups * w->columns; filter++, plain += w->depth) {
        int64_t column = filter % w->columns, within = column % PANEL_COLUMNS;
        int8_t *quad = panel_at(w, filter / w->columns, column - within) + within * QUAD;
        int64_t step = panel_width(w, column - within) * QUAD;
        for (int64_t k = 0; k < w->depth; k += QUAD, quad += step) {
            int8_t *to = outwards ? plain + k : quad, *from = outwards ? quad : plain + k;
            if (LIKELY(k + QUAD <= w->depth))
                memcpy(to, from, QUAD);
            else
                memcpy(to, from, w->depth - k);
        }
    }
}

// Fills in `w`, of which the caller has set the sizes and zeroed the rest. Release it even on failure.
ROUTINE(Status, pack_weights, PackedWeights *w, int8_t *codes, const float *scales,
        const int32_t *zero_points) {
    int64_t filters = w->groups * w->columns;
    // Loads are whole vectors, so the last may reach past the last panel.
    int64_t size = round_up(filters * round_up(w->depth, QUAD) + 64, 64);
    w->panels = aligned_alloc(64, size);
    w->scales = malloc(filters * sizeof(float));
    w->zero_points = malloc(filters * sizeof(int32_t));
    w->sums = malloc(filters * sizeof(int32_t));
    if (!w->panels || !w->scales || !w->zero_points || !w->sums)
        return out_of_memory(size);
    memset(w->panels, 0, size);
    exchange(w, codes, false);
    for (int64_t filter = 0; filter < filters; filter++) {
        int64_t sum = -w->depth * zero_points[filter];
        for (int64_t k = 0; k < w->depth; k++)
            sum += codes[filter * w->depth + k];
        w->sums[filter] = (int32_t)sum;
        w->scales[filter] = scales[filter];
        w->zero_points[filter] = zero_points[filter];
        w->has_zero_points |= zero_points[filter] != 0;
    }
    return STATUS_OK;
}

ROUTINE(void, unpack_weights, const PackedWeights *w, int8_t *codes) { exchange(w, codes, true); }

ROUTINE(void, release_weights, PackedWeights *w) {
    cpu_release_library_copies(w);
    free(w->panels);
    free(w->scales);
    free(w->zero_points);
    free(w->sums);
}
