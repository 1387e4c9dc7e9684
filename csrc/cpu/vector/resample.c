// Resizing with weights, a row of the output at a time.
//
// A row is a blend of whole input rows, and a pass along the width. Where rows get fewer, blending
// comes first. Otherwise the pass along the width does, and a small cache keeps its results for the
// next rows. So the slower pass sees as few rows as possible, and there is no image in between.
#include "generated/cpu/vector/resample.h"

#include "core/params/resample.h"
#include "cpu/kernel.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

enum { DEPTH, HEIGHT, WIDTH };
enum { BLOCK = 8 }; // the outputs that the pass along the width computes together

typedef struct {
    const int64_t *spans; // NULL if the axis stays as it is
    const void *weights;
    int64_t stride, taps; // the length of a row of weights, and the greatest count
} Axis;

// How BLOCK neighbours with one channel are computed.
typedef enum {
    ONE_BY_ONE,
    FROM_ONE_VECTOR,  // for each tap, all their inputs lie within a vector,
    FROM_TWO_VECTORS, // or within two;
    ALONG_TAPS,       // otherwise vectors run along each output's taps
} Method;

typedef struct {
    char *out;
    const char *in, *in_end;
    DType dtype;
    Resampling plan;
    Axis axes[RESAMPLE_AXES];
    bool width_first;
    int64_t slack; // the elements after a row that the pass along the width may read, and ignores
    Method method;
    const int32_t *blocks; // for each BLOCK outputs, `block_size` words in the method's order
    int64_t block_size;
} Job;

INLINE int64_t first_of(const Axis *axis, int64_t i) {
    return axis->spans ? axis->spans[2 * i] : i;
}
INLINE int64_t count_of(const Axis *axis, int64_t i) {
    return axis->spans ? axis->spans[2 * i + 1] : 1;
}

static int64_t next_power_of_two(int64_t n) {
    return n > 1 ? 2L << (63 - __builtin_clzl(n - 1)) : 1;
}

static void widen_row(void *restrict wide, const void *restrict row, DType dtype, int64_t length) {
    if (dtype != DTYPE_UINT8)
        cpu_cast(wide, arithmetic_dtype(dtype), row, dtype, length);
    else
        for (int64_t i = 0; i < length; i++)
            ((int32_t *)wide)[i] = ((const uint8_t *)row)[i];
}

static void narrow_row(void *restrict row, const void *restrict wide, DType dtype, int64_t length) {
    if (dtype != DTYPE_UINT8)
        cpu_cast(row, dtype, wide, arithmetic_dtype(dtype), length);
    else
        for (int64_t i = 0; i < length; i++)
            ((uint8_t *)row)[i] = (uint8_t)((const int32_t *)wide)[i];
}

#define real float
#define NAMED(name) name##_float
#include "cpu/vector/resample_loops.h"

#define real int32_t
#define NAMED(name) name##_fixed
#define FIXED_POINT
#include "cpu/vector/resample_loops.h"
#undef FIXED_POINT

#define real double
#define NAMED(name) name##_double
#include "cpu/vector/resample_loops.h"

static Method choose_method(const Job *job) {
    const Axis *axis = &job->axes[WIDTH];
    if (VECTOR_BYTES < 32 || !axis->spans || job->plan.channels > 1 ||
        job->dtype == DTYPE_FLOAT64 || job->plan.in[WIDTH] > INT32_MAX ||
        job->plan.out[WIDTH] > INT32_MAX)
        return ONE_BY_ONE;
    int64_t reach = 0, length = job->plan.out[WIDTH];
    for (int64_t i = 0; i < length; i += BLOCK)
        reach = max_int(reach, first_of(axis, min_int(i + BLOCK, length) - 1) - first_of(axis, i));
    return reach < BLOCK ? FROM_ONE_VECTOR : reach < 2L * BLOCK ? FROM_TWO_VECTORS : ALONG_TAPS;
}

// A block is its outputs' first inputs, then their counts, then the weights, padded with zeros.
static void arrange_blocks(int32_t *blocks, const Job *job, int64_t count) {
    const Axis *axis = &job->axes[WIDTH];
    int64_t length = job->plan.out[WIDTH];
    memset(blocks, 0, count * job->block_size * sizeof *blocks);
    for (int64_t i = 0; i < count * BLOCK; i++) {
        int32_t *block = blocks + i / BLOCK * job->block_size, *weights = block + 2L * BLOCK;
        int64_t lane = i % BLOCK, taps = i < length ? count_of(axis, i) : 0;
        block[lane] = (int32_t)first_of(axis, min_int(i, length - 1));
        block[BLOCK + lane] = (int32_t)taps;
        for (int64_t k = 0; k < taps; k++) {
            int64_t place = job->method == ALONG_TAPS ? (k - k % BLOCK + lane) * BLOCK + k % BLOCK
                                                      : k * BLOCK + lane;
            memcpy(weights + place, (const int32_t *)axis->weights + i * axis->stride + k, 4);
        }
    }
}

// Applies a table to each axis that has one. The weights have the arithmetic type, and for uint8
// they are int32 with WEIGHT_BITS: there the width comes first, and each pass rounds to bytes.
KERNEL(resample, Out out, In in, InList spans, InList weights, Resampling plan) {
    bool bytes = in->dtype == DTYPE_UINT8;
    Job job = {.out = out->data, .in = in->data, .dtype = in->dtype, .plan = plan};
    job.in_end = job.in + in->numel * dtype_size(in->dtype);
    job.width_first =
        bytes || plan.out[DEPTH] * plan.out[HEIGHT] > plan.in[DEPTH] * plan.in[HEIGHT];
    for (int a = 0; a < RESAMPLE_AXES; a++) {
        Axis *axis = &job.axes[a];
        *axis = (Axis){spans.items[a].data, weights.items[a].data,
                       weights.items[a].numel / plan.out[a], 1};
        for (int64_t i = 0; axis->spans && i < plan.out[a]; i++)
            axis->taps = max_int(axis->taps, count_of(axis, i));
    }
    int64_t taps = job.axes[WIDTH].taps;
    job.slack = taps + 2L * BLOCK;
    job.method = choose_method(&job);
    job.block_size = (2 + (job.method == ALONG_TAPS ? round_up(taps, BLOCK) : taps)) * BLOCK;
    int64_t count = job.method == ONE_BY_ONE ? 0 : ceil_div(plan.out[WIDTH], BLOCK);
    SCRATCH int32_t *blocks = TRY_SCRATCH(count * job.block_size + 1, sizeof(int32_t));
    arrange_blocks(blocks, &job, count);
    job.blocks = blocks;

    int64_t rows = plan.planes * plan.out[DEPTH] * plan.out[HEIGHT];
    RangeTask task = bytes                        ? resample_rows_fixed
                     : in->dtype == DTYPE_FLOAT64 ? resample_rows_double
                                                  : resample_rows_float;
    return parallel_for(rows, grain_for((in->numel + out->numel) / rows), task, &job);
}
