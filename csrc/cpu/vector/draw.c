// Fills an array from a distribution, using up the stream exactly as PyTorch does.
#include "generated/cpu/vector/draw.h"

#include <math.h>

#include "cpu/twister.h"

enum { BLOCK = 1024, SMALLEST_NORMAL_GROUP = 16 };

typedef union {
    float floats[BLOCK];
    double doubles[BLOCK];
    int64_t integers[BLOCK];
    bool flags[BLOCK];
} Block;

static double rounded_to(DType dtype, double value) {
    double element;
    scalar_store(&element, dtype, scalar_float(value));
    return scalar_load(&element, dtype).real;
}

// A value that rounds up to the excluded end becomes the start. The fused multiply-adds are exact
// in every build, since initial weights should not depend on the processor.
static DType uniform_floats(Block *block, int64_t count, DType dtype, const Distribution *d,
                            RandomState *state) {
    uint32_t words[BLOCK];
    take_words(state, words, count);
    float low = (float)d->a, width = (float)d->b - low, *values = block->floats;
    for (int64_t i = 0; i < count; i++)
        values[i] = fmaf(unit_float(words[i]), width, low);
    float end = (float)d->b;
    if (dtype != DTYPE_FLOAT32) {
        end = (float)rounded_to(dtype, end);
        cpu_cast(words, dtype, values, DTYPE_FLOAT32, count);
        cpu_cast(values, DTYPE_FLOAT32, words, dtype, count);
    }
    for (int64_t i = 0; i < count; i++)
        values[i] = values[i] == end ? low : values[i];
    return DTYPE_FLOAT32;
}

static DType integers(Block *block, int64_t count, const Distribution *d, RandomState *state) {
    uint32_t words[2 * BLOCK];
    take_words(state, words, count << d->wide);
    int64_t base = d->base;
    uint64_t range = d->range;
    if ((range & (range - 1)) == 0) {
        for (int64_t i = 0; i < count; i++)
            block->integers[i] =
                base +
                (int64_t)((d->wide ? wide_bits(words + 2 * i) : temper(words[i])) & (range - 1));
    } else if (d->wide) {
        for (int64_t i = 0; i < count; i++)
            block->integers[i] = base + (int64_t)(wide_bits(words + 2 * i) % range);
    } else {
        for (int64_t i = 0; i < count; i++)
            words[i] = temper(words[i]);
        for (int64_t i = 0; i < count; i++)
            block->integers[i] = base + words[i] % (uint32_t)range;
    }
    return DTYPE_INT64;
}

static DType normals(Block *block, int64_t count, const Distribution *d, RandomState *state) {
    for (int64_t i = 0; i < count; i++) {
        double value = fma(next_normal(state), d->b, d->a);
        block->doubles[i] = d->kind == DRAW_LOG_NORMAL ? exp(value) : value;
    }
    return DTYPE_FLOAT64;
}

// The distributions that are a function of one uniform double.
static DType quantiles(Block *block, int64_t count, const Distribution *d, RandomState *state) {
    uint32_t words[2 * BLOCK];
    take_words(state, words, 2 * count);
    double a = d->a, b = d->b, *values = block->doubles;
    for (int64_t i = 0; i < count; i++)
        values[i] = unit_double(words + 2 * i);
    if (d->kind == DRAW_UNIFORM) {
        for (int64_t i = 0; i < count; i++) {
            double value = fma(values[i], b - a, a);
            values[i] = value == b ? a : value;
        }
    } else if (d->kind == DRAW_EXPONENTIAL) {
        for (int64_t i = 0; i < count; i++)
            values[i] = -1 / a * log1p(-values[i]);
    } else if (d->kind == DRAW_CAUCHY) {
        for (int64_t i = 0; i < count; i++)
            values[i] = fma(b, tan(M_PI * (values[i] - 0.5)), a);
    } else {
        double log_of_failure = log1p(-a);
        for (int64_t i = 0; i < count; i++)
            values[i] = ceil(log(values[i]) / log_of_failure);
    }
    return DTYPE_FLOAT64;
}

// Sets each flag if a uniform double is below `chance`. The 21 bits from the first word of a pair
// nearly always decide that, so the second is read only after a tie.
ROUTINE(void, flip_coins, bool *flags, int64_t count, double chance, RandomState *state) {
    int32_t threshold = (int32_t)(chance * 0x1p21);
    for (; count > 0; count -= BLOCK, flags += BLOCK) {
        uint32_t words[2 * BLOCK];
        int64_t length = min_int(count, BLOCK);
        take_words(state, words, 2 * length);
        int32_t tied = 0;
        for (int64_t i = 0; i < length; i++) {
            int32_t high = (int32_t)(temper(words[2 * i]) & 0x1FFFFF);
            flags[i] = high < threshold;
            tied |= high == threshold ? -1 : 0;
        }
        for (int64_t i = 0; tied && i < length; i++)
            flags[i] = unit_double(words + 2 * i) < chance;
    }
}

// Returns the type of the samples that it put in `block`, which are meant for `dtype`.
static DType fill_block(Block *block, int64_t count, DType dtype, const Distribution *d,
                        RandomState *state) {
    switch (d->kind) {
    case DRAW_INTEGERS: return integers(block, count, d, state);
    case DRAW_NORMAL:
    case DRAW_LOG_NORMAL: return normals(block, count, d, state);
    case DRAW_BERNOULLI: cpu_flip_coins(block->flags, count, d->a, state); return DTYPE_BOOL;
    default:
        return d->kind == DRAW_UNIFORM && dtype != DTYPE_FLOAT64
                   ? uniform_floats(block, count, dtype, d, state)
                   : quantiles(block, count, d, state);
    }
}

// `out` is real, and of a floating type for the continuous distributions. The CPU fills it in the
// order of its memory.
EXCLUSIVE_KERNEL(draw, Out out, Distribution distribution, RandomState *state) {
    if (distribution.kind == DRAW_NORMAL && out->contiguous && out->numel >= SMALLEST_NORMAL_GROUP)
        return cpu_normal_in_groups(out->data, out->dtype, out->numel, distribution.a,
                                    distribution.b, state);
    Plan plan;
    Runs run;
    Block block;
    plan_init(&plan, MEMORY_ORDER, 1, &out);
    for (int64_t begin = 0; begin < out->numel; begin += BLOCK) {
        int64_t count = min_int(BLOCK, out->numel - begin);
        DType drawn = fill_block(&block, count, out->dtype, &distribution, state);
        for (runs_init(&run, &plan, begin, begin + count); runs_next(&run);)
            cpu_cast_strided(run.data[0], out->dtype, run.strides[0],
                             (char *)&block + (run.position - begin) * dtype_size(drawn), drawn,
                             dtype_size(drawn), run.length);
    }
    return STATUS_OK;
}
