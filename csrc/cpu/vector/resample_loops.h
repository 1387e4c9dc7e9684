// The loops of resample.c, included once for each `real`.

typedef real NAMED(Wide) __attribute__((vector_size(VECTOR_BYTES), aligned(1), may_alias));
typedef real NAMED(Four) __attribute__((vector_size(4 * sizeof(real)), aligned(1), may_alias));
#define Wide NAMED(Wide)
#define Four NAMED(Four)

// A sum starts at START, and FINISH makes it a value. Both serve vectors too.
#ifdef FIXED_POINT
#define ONE (1 << WEIGHT_BITS)
#define START (ONE / 2)
#define FINISH(sum)                                                                                \
    ((((sum) & ~((sum) >> 31)) >> WEIGHT_BITS |                                                    \
      (256 * ONE - 1 - ((sum) & ~((sum) >> 31))) >> 31) &                                          \
     255)
#else
#define ONE 1
#define START 0
#define FINISH(sum) (sum)
#endif

INLINE void NAMED(blend_vectors)(real *out, const real *const *rows, const real *weights,
                                 int64_t count, int64_t at, int vectors) {
    Wide sums[4];
    for (int v = 0; v < vectors; v++)
        sums[v] = (Wide){0} + START;
    for (int64_t k = 0; k < count; k++)
        for (int v = 0; v < vectors; v++)
            sums[v] += weights[k] * ((const Wide *)(rows[k] + at))[v];
    for (int v = 0; v < vectors; v++)
        ((Wide *)(out + at))[v] = FINISH(sums[v]);
}

// The weighted sum of `count` rows.
static void NAMED(blend)(real *out, const real *const *rows, const real *weights, int64_t count,
                         int64_t length) {
    const int64_t lanes = VECTOR_BYTES / sizeof(real);
    int64_t i = 0;
    for (; i + 4 * lanes <= length; i += 4 * lanes)
        NAMED(blend_vectors)(out, rows, weights, count, i, 4);
    for (; i < length && length >= lanes; i += lanes)
        NAMED(blend_vectors)(out, rows, weights, count, min_int(i, length - lanes), 1);
    for (; i < length; i++) {
        real sum = START;
        for (int64_t k = 0; k < count; k++)
            sum += weights[k] * rows[k][i];
        out[i] = FINISH(sum);
    }
}

#ifdef __AVX2__
typedef real NAMED(Block) __attribute__((vector_size(32), aligned(1), may_alias));
#define Block NAMED(Block)
#define WORDS(pointer) _mm256_loadu_si256((const __m256i *)(pointer))
#define WHERE_BELOW(lanes, limits, words)                                                          \
    ((Block)_mm256_and_si256(_mm256_cmpgt_epi32(limits, lanes), words))
#ifdef FIXED_POINT
#define ADD_PAIRS(a, b) ((Block)_mm256_hadd_epi32((__m256i)(a), (__m256i)(b)))
#else
#define ADD_PAIRS(a, b) ((Block)_mm256_hadd_ps((__m256)(a), (__m256)(b)))
#endif

// Inputs past an output's count are masked, since a weight of 0 would not cancel an infinity.
INLINE Block NAMED(permuted_block)(const real *in, const int32_t *block, int64_t taps, bool two) {
    __m256i offsets = _mm256_sub_epi32(WORDS(block), _mm256_set1_epi32(block[0]));
    __m256i counts = WORDS(block + BLOCK), tap = _mm256_setzero_si256();
    __m256i beyond = _mm256_cmpgt_epi32(offsets, _mm256_set1_epi32(BLOCK - 1));
    Block sum = (Block){0} + START;
    in += block[0];
    for (int64_t k = 0; k < taps; k++, tap = _mm256_add_epi32(tap, _mm256_set1_epi32(1))) {
        __m256i cells = _mm256_permutevar8x32_epi32(WORDS(in + k), offsets);
        if (two)
            cells = _mm256_blendv_epi8(
                cells, _mm256_permutevar8x32_epi32(WORDS(in + k + BLOCK), offsets), beyond);
        sum += WHERE_BELOW(tap, counts, cells) * (Block)WORDS(block + (2 + k) * BLOCK);
    }
    return sum;
}

INLINE Block NAMED(dotted_block)(const real *in, const int32_t *block, int64_t taps) {
    Block sums[BLOCK] = {0};
    __m256i tap = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    for (int64_t k = 0; k < taps; k += BLOCK, tap = _mm256_add_epi32(tap, _mm256_set1_epi32(BLOCK)))
        for (int i = 0; i < BLOCK; i++)
            sums[i] +=
                WHERE_BELOW(tap, _mm256_set1_epi32(block[BLOCK + i]), WORDS(in + block[i] + k)) *
                (Block)WORDS(block + (2 + k + i) * BLOCK);
    __m256i low = (__m256i)ADD_PAIRS(ADD_PAIRS(sums[0], sums[1]), ADD_PAIRS(sums[2], sums[3]));
    __m256i high = (__m256i)ADD_PAIRS(ADD_PAIRS(sums[4], sums[5]), ADD_PAIRS(sums[6], sums[7]));
    return (Block)_mm256_permute2x128_si256(low, high, 0x20) +
           (Block)_mm256_permute2x128_si256(low, high, 0x31) + START;
}

// May write up to the end of the last block.
INLINE void NAMED(across_blocks)(real *out, const real *in, const Job *job, Method method) {
    int64_t length = job->plan.out[WIDTH], taps = job->axes[WIDTH].taps, size = job->block_size;
    const int32_t *block = job->blocks;
    for (int64_t i = 0; i < length; i += BLOCK, block += size) {
        Block sum = method == ALONG_TAPS
                        ? NAMED(dotted_block)(in, block, taps)
                        : NAMED(permuted_block)(in, block, taps, method == FROM_TWO_VECTORS);
        *(Block *)(out + i) = FINISH(sum);
    }
}
#undef Block
#undef ADD_PAIRS
#endif

// The pass along the width. It may read `slack` past its row, and write BLOCK past it.
static void NAMED(across)(real *out, const real *in, const Job *job, const real **pixels) {
#ifdef __AVX2__
    if (sizeof(real) == 4 && job->method != ONE_BY_ONE && job->method != BYTE_PIXELS) {
        if (job->method == FROM_ONE_VECTOR)
            NAMED(across_blocks)(out, in, job, FROM_ONE_VECTOR);
        else if (job->method == FROM_TWO_VECTORS)
            NAMED(across_blocks)(out, in, job, FROM_TWO_VECTORS);
        else
            NAMED(across_blocks)(out, in, job, ALONG_TAPS);
        return;
    }
#endif
    const Axis axis = job->axes[WIDTH];
    const int64_t channels = job->plan.channels, length = job->plan.out[WIDTH];
    const real *weights = axis.weights;
    for (int64_t i = 0; i < length; i++, out += channels, weights += axis.stride) {
        const real *first = in + axis.spans[2 * i] * channels;
        int64_t count = axis.spans[2 * i + 1];
        if (channels == 1) {
            real sum = START;
            for (int64_t k = 0; k < count; k++)
                sum += weights[k] * first[k];
            *out = FINISH(sum);
        } else if (channels <= 4) { // the next pixel overwrites the spare lanes
            Four sum = (Four){0} + START;
            for (int64_t k = 0; k < count; k++)
                sum += weights[k] * *(const Four *)(first + k * channels);
            *(Four *)out = FINISH(sum);
        } else {
            for (int64_t k = 0; k < count; k++)
                pixels[k] = first + k * channels;
            NAMED(blend)(out, pixels, weights, count, channels);
        }
    }
}

// Input row `index` as reals, in place if it can be, and else in `buffer`.
static const real *NAMED(read_row)(real *buffer, const Job *job, int64_t index, int64_t slack) {
    int64_t length = job->plan.in[WIDTH] * job->plan.channels, size = dtype_size(job->dtype);
    const char *row = job->in + index * length * size;
    if (size == sizeof(real) && (length + slack) * size <= job->in_end - row)
        return (const real *)row;
    widen_row(buffer, row, job->dtype, length);
    return buffer;
}

typedef struct {
    const real *data;
    int64_t index; // of the input row, or -1
} NAMED(Cached);

static Status NAMED(resample_rows)(const void *context, int64_t begin, int64_t end) {
    const Job *job = context;
    const Axis *deep = &job->axes[DEPTH], *down = &job->axes[HEIGHT];
    const int64_t *from = job->plan.in, *to = job->plan.out;
    bool early = job->axes[WIDTH].spans && job->width_first;
    bool late = job->axes[WIDTH].spans && !job->width_first;
    int64_t in_length = from[WIDTH] * job->plan.channels, length = to[WIDTH] * job->plan.channels;
    int64_t blended = late ? in_length : length, slot_size = round_up(blended + BLOCK, 16);
    int64_t deep_slots = next_power_of_two(deep->taps), down_slots = next_power_of_two(down->taps);
    int64_t slots = deep_slots * down_slots, size = dtype_size(job->dtype);

    SCRATCH real *cache = TRY_SCRATCH(early || size < 4 ? slots * slot_size : 1, sizeof(real));
    SCRATCH NAMED(Cached) *cached = TRY_SCRATCH(slots, sizeof *cached);
    SCRATCH real *line = TRY_SCRATCH(in_length + job->slack, sizeof(real));
    SCRATCH real *result = TRY_SCRATCH(length + BLOCK, sizeof(real));
    SCRATCH real *weights = TRY_SCRATCH(slots, sizeof(real));
    SCRATCH const real **rows = TRY_SCRATCH(slots + job->axes[WIDTH].taps, sizeof(real *));
    memset(line + in_length, 0, job->slack * sizeof(real));
    for (int64_t i = 0; i < slots; i++)
        cached[i].index = -1;

    int64_t y = begin % to[HEIGHT], z = begin / to[HEIGHT] % to[DEPTH];
    int64_t plane = begin / to[HEIGHT] / to[DEPTH];
    for (int64_t i = begin; i < end; i++) {
        int64_t count = 0, top = first_of(down, y), height = count_of(down, y);
        for (int64_t j = 0, d = first_of(deep, z); j < count_of(deep, z); j++, d++)
            for (int64_t k = 0; k < height; k++, count++) {
                int64_t index = (plane * from[DEPTH] + d) * from[HEIGHT] + top + k;
                int64_t slot = (d & (deep_slots - 1)) * down_slots + ((top + k) & (down_slots - 1));
                if (cached[slot].index != index) {
                    real *room = cache + (early || size < 4 ? slot * slot_size : 0);
                    if (early && !(size == 1 && across_bytes(room, job, index)))
                        NAMED(across)(room, NAMED(read_row)(line, job, index, job->slack), job,
                                      rows + slots);
                    cached[slot] =
                        (NAMED(Cached)){early ? room : NAMED(read_row)(room, job, index, 0), index};
                }
                rows[count] = cached[slot].data;
                weights[count] =
                    down->spans ? ((const real *)down->weights)[y * down->stride + k] : ONE;
                if (deep->spans)
                    weights[count] *= ((const real *)deep->weights)[z * deep->stride + j];
            }
        // What is written past a row must land in a later one of this thread's.
        bool direct = size == sizeof(real) && (!late || (end - 1 - i) * length >= BLOCK);
        char *out = job->out + i * length * size;
        real *target = direct ? (real *)out : result;
        NAMED(blend)(late ? line : target, rows, weights, count, blended);
        if (late)
            NAMED(across)(target, line, job, rows + slots);
        if (!direct)
            narrow_row(out, result, job->dtype, length);
        if (++y == to[HEIGHT])
            y = 0, z++;
        if (z == to[DEPTH])
            z = 0, plane++;
    }
    return STATUS_OK;
}

#undef Wide
#undef Four
#undef ONE
#undef START
#undef FINISH
#undef NAMED
#undef real
