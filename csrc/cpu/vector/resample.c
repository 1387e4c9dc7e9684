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

// How the pass along the width works. The middle three take BLOCK neighbours with one channel.
typedef enum {
    ONE_BY_ONE,
    FROM_ONE_VECTOR,  // for each tap, all their inputs lie within a vector,
    FROM_TWO_VECTORS, // or within two;
    ALONG_TAPS,       // otherwise vectors run along each output's taps
    BYTE_PIXELS,      // up to 4 channels of bytes, with 16-bit weights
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
    int dropped_bits; // from the weights of BYTE_PIXELS, whose blocks are those of one output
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

// The pass along the width, straight from the bytes of row `index`. False if it does not apply.
static bool across_bytes(void *target UNUSED, const Job *job UNUSED, int64_t index UNUSED) {
#ifdef __AVX2__
    const int64_t channels = job->plan.channels, length = job->plan.out[WIDTH],
                  size = job->block_size;
    const char *row = job->in + index * job->plan.in[WIDTH] * channels;
    if (job->method != BYTE_PIXELS ||
        (job->plan.in[WIDTH] + job->slack) * channels > job->in_end - row)
        return false;
    // Each half of a vector gets two of four pixels, with a channel's two values side by side.
    __m256i first = _mm256_setr_epi32(0, 0, 0, 0, 1, 1, 1, 1),
            gap = _mm256_set1_epi32((int)channels);
    __m256i byte = _mm256_add_epi32(_mm256_setr_epi32(0, 1, 2, 3, 0, 1, 2, 3),
                                    _mm256_mullo_epi32(first, _mm256_add_epi32(gap, gap)));
    __m256i order =
        _mm256_or_si256(_mm256_or_si256(byte, _mm256_slli_epi32(_mm256_add_epi32(byte, gap), 16)),
                        _mm256_set1_epi16(INT16_MIN));
    const int bits = WEIGHT_BITS - job->dropped_bits;
    const __m128i half = _mm_set1_epi32(1 << bits >> 1), shift = _mm_cvtsi32_si128(bits);
    const int64_t *spans = job->axes[WIDTH].spans;
    const int32_t *weights = job->blocks;
    int32_t *out = target;
    for (int64_t i = 0; i < length; i++, out += channels, weights += size) {
        const char *in = row + spans[2 * i] * channels;
        __m256i sums = _mm256_setzero_si256();
        for (int64_t k = 0; k < size; k += 2, in += 4 * channels) {
            __m256i pixels = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)in));
            __m256i four = _mm256_broadcastq_epi64(_mm_loadl_epi64((const __m128i *)(weights + k)));
            four = (__m256i)_mm256_permutevar_ps((__m256)four, first);
            sums =
                _mm256_add_epi32(sums, _mm256_madd_epi16(_mm256_shuffle_epi8(pixels, order), four));
        }
        __m128i sum =
            _mm_add_epi32(_mm256_castsi256_si128(sums), _mm256_extracti128_si256(sums, 1));
        sum = _mm_max_epi32(_mm_sra_epi32(_mm_add_epi32(sum, half), shift), _mm_setzero_si128());
        _mm_storeu_si128((__m128i *)out, _mm_min_epi32(sum, _mm_set1_epi32(UINT8_MAX)));
    }
    return true;
#else
    return false;
#endif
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
    if (VECTOR_BYTES >= 32 && axis->spans && job->dtype == DTYPE_UINT8 && job->plan.channels > 1 &&
        job->plan.channels <= 4)
        return BYTE_PIXELS;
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

// The weights have at most 15 significant bits. Returns how many zeros after those it has dropped.
static int shorten_weights(int32_t *blocks, const Job *job) {
    const Axis *axis = &job->axes[WIDTH];
    const int32_t *weights = axis->weights;
    int64_t length = job->plan.out[WIDTH];
    int32_t all = 1 << WEIGHT_BITS;
    for (int64_t i = 0; i < length * axis->stride; i++)
        all |= weights[i];
    int dropped = __builtin_ctz(all);
    memset(blocks, 0, length * job->block_size * sizeof *blocks);
    for (int64_t i = 0; i < length; i++)
        for (int64_t k = 0; k < axis->taps; k++) {
            int16_t weight = (int16_t)(weights[i * axis->stride + k] >> dropped);
            memcpy((char *)(blocks + i * job->block_size) + k * sizeof weight, &weight,
                   sizeof weight);
        }
    return dropped;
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
    if (job.method == BYTE_PIXELS) {
        job.block_size = round_up(taps, 4) / 2;
        count = plan.out[WIDTH];
    }
    SCRATCH int32_t *blocks = TRY_SCRATCH(count * job.block_size + 1, sizeof(int32_t));
    if (job.method == BYTE_PIXELS)
        job.dropped_bits = shorten_weights(blocks, &job);
    else
        arrange_blocks(blocks, &job, count);
    job.blocks = blocks;

    int64_t rows = plan.planes * plan.out[DEPTH] * plan.out[HEIGHT];
    RangeTask task = bytes                        ? resample_rows_fixed
                     : in->dtype == DTYPE_FLOAT64 ? resample_rows_double
                                                  : resample_rows_float;
    return parallel_for(rows, grain_for((in->numel + out->numel) / rows), task, &job);
}
