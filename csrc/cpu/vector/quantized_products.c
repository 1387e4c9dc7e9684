// Products of 8-bit codes, and the scaling of their sums. Sums wrap at 32 bits.
#include "generated/cpu/vector/quantized_products.h"

#include "cpu/quantized/codes.h"
#include "cpu/quantized/job.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

// Scaling

// A code is (sum + addend) * factor steps, and a float is sum * factor + addend.
static void find_factors(float *factors, float *addends, const QuantizedJob *job, int64_t filter,
                         int64_t count) {
    const float *scales = job->layer->weights->scales + filter;
    bool to_floats = job->output->dtype == DTYPE_FLOAT32;
    float input_scale = job->from.scale, output_scale = job->layer->to.scale;
    if (job->bias)
        memcpy(addends, job->bias + filter, count * sizeof(float));
    else
        memset(addends, 0, count * sizeof(float));
    SIMD for (int64_t i = 0; i < count; i++) factors[i] = input_scale * scales[i];
    if (to_floats)
        return;
    SIMD for (int64_t i = 0; i < count; i++) {
        addends[i] /= factors[i];
        factors[i] /= output_scale;
    }
}

// Writes the outputs of `count` filters at a position, from the sums of their raw products.
static void scale_row(const QuantizedJob *job, const uint32_t *sums, const float *factors,
                      const float *addends, int64_t position, int64_t filter, int64_t count) {
    const QuantizedLayer *layer = job->layer;
    const int32_t *weight_sums = layer->weights->sums + filter;
    uint32_t shift = job->from.zero_point;
    int64_t at = position * job->shape.out_channels + filter;
    if (job->output->dtype == DTYPE_FLOAT32) {
        float *values = (float *)job->output->data + at,
              least = layer->relu ? 0 : -__builtin_inff();
        SIMD for (int64_t i = 0; i < count; i++) {
            float value =
                (float)(int32_t)(sums[i] - shift * weight_sums[i]) * factors[i] + addends[i];
            values[i] = value < least ? least : value;
        }
        return;
    }
    uint8_t *codes = (uint8_t *)job->output->data + at;
    int32_t zero_point = layer->to.zero_point, lowest = layer->relu ? zero_point : 0;
    SIMD for (int64_t i = 0; i < count; i++) {
        float sum = (float)(int32_t)(sums[i] - shift * weight_sums[i]);
        codes[i] = nearest_code((sum + addends[i]) * factors[i], zero_point, lowest);
    }
}

// Only weights that are not symmetric need this.
static void remove_zero_points(uint32_t *sums, const PackedWeights *w, const uint8_t *patch,
                               int64_t filter, int64_t count) {
    uint32_t total = 0;
    for (int64_t k = 0; k < w->depth; k++)
        total += patch[k];
    for (int64_t i = 0; i < count; i++)
        sums[i] -= total * w->zero_points[filter + i];
}

// Around oneDNN

// Where channels come in whole quads, the pairs are neighbours, and a small code offsets a large one.
ROUTINE(bool, may_saturate, const uint8_t *codes, int64_t count, int64_t channels) {
    if (channels % QUAD) {
        uint8_t highest = 0;
        for (int64_t i = 0; i < count; i++)
            highest = codes[i] > highest ? codes[i] : highest;
        return highest > SAFE_CODE;
    }
    int16_t highest = 0;
    for (int64_t i = 0; i < count / 2; i++) {
        uint16_t pair;
        memcpy(&pair, codes + 2 * i, sizeof pair);
        int16_t sum = (int16_t)((pair & 255) + (pair >> 8));
        highest = (int16_t)(sum > highest ? sum : highest);
    }
    return highest > 2 * SAFE_CODE;
}

ROUTINE(void, split_excess, uint8_t *safe, uint8_t *excess, const uint8_t *codes, int64_t count) {
    SIMD for (int64_t i = 0; i < count; i++) {
        uint8_t part = codes[i] < SAFE_CODE ? codes[i] : SAFE_CODE;
        excess[i] = codes[i] - part;
        safe[i] = part;
    }
}

typedef struct {
    const QuantizedJob *job;
    uint32_t *sums;
    const uint32_t *more;
    int64_t first;
} Scaling;

static Status scale_rows(const void *context, int64_t begin, int64_t end) {
    const Scaling *s = context;
    const PackedWeights *w = s->job->layer->weights;
    int64_t filters = s->job->shape.out_channels;
    SCRATCH uint8_t *patch = w->has_zero_points ? TRY_SCRATCH(w->depth, 1) : NULL;
    SCRATCH float *factors = TRY_SCRATCH(2 * filters, sizeof(float));
    find_factors(factors, factors + filters, s->job, 0, filters);
    for (int64_t row = begin; row < end; row++) {
        uint32_t *sums = s->sums + row * filters;
        if (s->more)
            SIMD for (int64_t i = 0; i < filters; i++) sums[i] += s->more[row * filters + i];
        for (int64_t group = 0; patch && group < w->groups; group++) {
            gather_patch(patch, s->job, s->first + row, group);
            remove_zero_points(sums + group * w->columns, w, patch, group * w->columns, w->columns);
        }
        scale_row(s->job, sums, factors, factors + filters, s->first + row, 0, filters);
    }
    return STATUS_OK;
}

// Writes `count` output positions from `first` on. `more`, if given, is added to `sums`.
ROUTINE(Status, scale_sums, const QuantizedJob *job, int32_t *sums, const int32_t *more,
        int64_t first, int64_t count) {
    Scaling scaling = {job, (uint32_t *)sums, (const uint32_t *)more, first};
    return parallel_for(count, grain_for(job->shape.out_channels), scale_rows, &scaling);
}

// Our own kernel

// Four neighbouring codes of a patch, none above SAFE_CODE, and which of its quads they are.
typedef struct {
    uint32_t codes, quad;
} Term;

// A quad of zeros gives no term, and one with large codes two: 127 or less, and the top bit.
static int64_t list_terms(Term *terms, const uint8_t *patch, int64_t quads) {
    int64_t count = 0;
    for (int64_t quad = 0; quad < quads; quad++) {
        uint32_t codes;
        memcpy(&codes, patch + quad * QUAD, QUAD);
        uint32_t top = codes & 0x80808080;
        terms[count] = (Term){codes - top, (uint32_t)quad};
        count += codes != top;
        terms[count] = (Term){top, (uint32_t)quad};
        count += top != 0;
    }
    return count;
}

#ifdef __AVX2__
INLINE void add_terms(int vectors, uint32_t *sums, const Term *terms, int64_t count,
                      const int8_t *panel, int64_t width) {
    __m256i totals[PANEL_COLUMNS / 8] = {0}, ones = _mm256_set1_epi16(1);
    for (const Term *term = terms; term < terms + count; term++) {
        __m256i codes = _mm256_set1_epi32((int32_t)term->codes);
        const __m256i_u *weights = (const __m256i_u *)(panel + term->quad * width * QUAD);
        _Pragma("GCC unroll 4") for (int v = 0; v < vectors; v++) {
            __m256i pairs = _mm256_maddubs_epi16(codes, _mm256_loadu_si256(weights + v));
            totals[v] = _mm256_add_epi32(totals[v], _mm256_madd_epi16(pairs, ones));
        }
    }
    _Pragma("GCC unroll 4") for (int v = 0; v < vectors; v++) {
        _mm256_storeu_si256((__m256i_u *)sums + v, totals[v]);
    }
}

static void multiply_panel(uint32_t *sums, const Term *terms, int64_t count, const int8_t *panel,
                           int64_t width) {
    if (width == PANEL_COLUMNS)
        add_terms(PANEL_COLUMNS / 8, sums, terms, count, panel, PANEL_COLUMNS);
    else
        for (int64_t column = 0; column < width; column += 8)
            add_terms(1, sums + column, terms, count, panel + column * QUAD, width);
}
#else
static void multiply_panel(uint32_t *restrict sums, const Term *terms, int64_t count,
                           const int8_t *panel, int64_t width) {
    memset(sums, 0, width * sizeof(uint32_t));
    for (const Term *term = terms; term < terms + count; term++) {
        uint8_t x[QUAD];
        memcpy(x, &term->codes, QUAD);
        const int8_t *w = panel + term->quad * width * QUAD;
        for (int64_t i = 0; i < width; i++, w += QUAD)
            sums[i] += (int16_t)(x[0] * w[0] + x[1] * w[1]) + (int16_t)(x[2] * w[2] + x[3] * w[3]);
    }
}
#endif

// A panel is read from memory once for this many positions.
enum { BLOCK = 8 };

// The items are the panels of each group, for each block of positions.
static Status multiply_blocks(const void *context, int64_t begin, int64_t end) {
    const QuantizedJob *job = context;
    const PackedWeights *w = job->layer->weights;
    int64_t quads = ceil_div(w->depth, QUAD), panels = ceil_div(w->columns, PANEL_COLUMNS);
    int64_t positions = count_positions(&job->shape), most = min_int(BLOCK, positions);
    Term room[2560]; // spares a small layer's threads from meeting at the allocator's lock
    int64_t size = most * quads * (2 * (int64_t)sizeof(Term) + QUAD);
    SCRATCH Term *allocated = size > (int64_t)sizeof room ? TRY_SCRATCH(size, 1) : NULL;
    Term *terms = allocated ? allocated : room;
    uint8_t *patches = (uint8_t *)(terms + 2 * most * quads);
    for (int64_t item = begin; item < end;) {
        int64_t group = item / panels % w->groups, first = item / panels / w->groups * BLOCK;
        int64_t rows = min_int(BLOCK, positions - first), counts[BLOCK];
        for (int64_t row = 0; row < rows; row++) {
            uint8_t *patch = patches + row * quads * QUAD;
            memset(patch + (quads - 1) * QUAD, 0, QUAD);
            gather_patch(patch, job, first + row, group);
            counts[row] = list_terms(terms + 2 * row * quads, patch, quads);
        }
        for (int64_t column = item % panels * PANEL_COLUMNS; column < w->columns && item < end;
             column += PANEL_COLUMNS, item++) {
            int64_t width = panel_width(w, column), filter = group * w->columns + column;
            float factors[PANEL_COLUMNS], addends[PANEL_COLUMNS];
            find_factors(factors, addends, job, filter, width);
            for (int64_t row = 0; row < rows; row++) {
                uint32_t sums[PANEL_COLUMNS];
                multiply_panel(sums, terms + 2 * row * quads, counts[row],
                               panel_at(w, group, column), width);
                if (w->has_zero_points)
                    remove_zero_points(sums, w, patches + row * quads * QUAD, filter, width);
                scale_row(job, sums, factors, addends, first + row, filter, width);
            }
        }
    }
    return STATUS_OK;
}

ROUTINE(Status, quantized_with_panels, const QuantizedJob *job) {
    enum { PRODUCTS_PER_THREAD = 1 << 17 };
    const PackedWeights *w = job->layer->weights;
    int64_t positions = count_positions(&job->shape);
    int64_t items = ceil_div(positions, BLOCK) * w->groups * ceil_div(w->columns, PANEL_COLUMNS);
    int64_t products = min_int(positions, BLOCK) * PANEL_COLUMNS * w->depth;
    return parallel_for(items, ceil_div(PRODUCTS_PER_THREAD, products), multiply_blocks, job);
}
