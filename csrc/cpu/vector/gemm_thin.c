// A few rows times a large matrix with contiguous columns, which is a linear layer on a small batch.
//
// Packing such a matrix would take as long as the arithmetic. So it is read once, where it lies, and
// every result is a dot product. While four columns meet all the rows, the next four are fetched.
#include "generated/cpu/vector/gemm_thin.h"

#include "cpu/gemm/lanes.h"

enum {
    ROWS = 3,
    COLUMNS = 4,
    STEP = 16,                // the terms between two prefetches
    BLOCK_FLOATS = 64 * 1024, // of `a`, which stay in the L2 cache
    MAX_DEPTH = 1024,         // of columns that are read again, from the L1 cache
    STREAM_LEAD = 512,        // bytes
    COLUMN_UNIT = 16,         // threads share no cache line of `c`
};

// sums = beta * sums + alpha * a * columns.
typedef struct {
    const float *a;
    const void *columns[COLUMNS];
    float *sums;
    int64_t a_step, sums_step, depth;
    int64_t gap; // between the columns
    float alpha, beta;
    const char *ahead; // what the first column will read later; it moves at `pace` bytes a step
    int64_t ahead_stride, pace;
} Tile;

INLINE Four sum_each(const Lanes *lanes) {
#if defined(__AVX2__) && !defined(__AVX512F__)
    __m256 halves =
        _mm256_hadd_ps(_mm256_hadd_ps(lanes[0], lanes[1]), _mm256_hadd_ps(lanes[2], lanes[3]));
    return _mm256_castps256_ps128(halves) + _mm256_extractf128_ps(halves, 1);
#else
    return (Four){sum_lanes(lanes[0]), sum_lanes(lanes[1]), sum_lanes(lanes[2]),
                  sum_lanes(lanes[3])};
#endif
}

// Adds the terms from `at` whose lanes are flagged.
INLINE void add_terms(DType dtype, int rows, Lanes sums[ROWS][COLUMNS], const Tile *t, int64_t at,
                      LaneFlags flags) {
    Lanes factors[ROWS];
    UNROLL for (int i = 0; i < rows; i++) {
        factors[i] =
            (Lanes)(flags & (LaneFlags)load_lanes(DTYPE_FLOAT32, t->a, i * t->a_step + at));
    }
    UNROLL for (int j = 0; j < COLUMNS; j++) {
        Lanes column = (Lanes)(flags & (LaneFlags)load_lanes(dtype, t->columns[j], at));
        KEEP_IN_REGISTER(column);
        UNROLL for (int i = 0; i < rows; i++) {
            sums[i][j] = multiply_add(factors[i], column, sums[i][j]);
        }
    }
}

INLINE void multiply_tile(DType dtype, int rows, Tile *t) {
    Lanes sums[ROWS][COLUMNS];
    UNROLL for (int i = 0; i < rows; i++) {
        UNROLL for (int j = 0; j < COLUMNS; j++) sums[i][j] = (Lanes){0};
    }
    const char *ahead = t->ahead;
    int64_t at = 0;
    for (; at + STEP <= t->depth; at += STEP, ahead += t->pace) {
        UNROLL for (int j = 0; j < COLUMNS; j++) __builtin_prefetch(ahead + j * t->ahead_stride);
        UNROLL for (int v = 0; v < STEP; v += LANES) {
            add_terms(dtype, rows, sums, t, at + v, ~(LaneFlags){0});
        }
    }
    for (; at < t->depth; at += LANES) { // the last vector overlaps the one before
        int64_t from = min_int(at, t->depth - LANES);
        add_terms(dtype, rows, sums, t, from, lane_numbers() >= (int32_t)(at - from));
    }
    UNROLL for (int i = 0; i < rows; i++) {
        Four dots = t->alpha * sum_each(sums[i]);
        float *sum = t->sums + i * t->sums_step;
        UNROLL for (int j = 0; j < COLUMNS; j++, sum += t->gap) *sum = t->beta * *sum + dots[j];
    }
    t->ahead = ahead, t->a += rows * t->a_step, t->sums += rows * t->sums_step;
}

INLINE void multiply_columns(DType dtype, Tile t, int64_t rows) {
    for (; rows >= ROWS && rows != 4; rows -= ROWS)
        multiply_tile(dtype, ROWS, &t);
    for (; rows >= 2; rows -= 2)
        multiply_tile(dtype, 2, &t);
    if (rows)
        multiply_tile(dtype, 1, &t);
}

static __attribute__((noinline)) void multiply_block(Tile t, Matrix b, int64_t rows,
                                                     int64_t width) {
    _Alignas(64) float widened[COLUMNS][MAX_DEPTH + STEP];
    bool widens = b.dtype != DTYPE_FLOAT32 && rows > 2 * ROWS;
    int64_t size = dtype_size(b.dtype);
    // One pass waits for memory, where four long streams give 27 GB/s on two cores, and short 20.
    bool streams = rows <= ROWS;
    int64_t tiles = ceil_div(width, COLUMNS), advance = streams ? 1 : COLUMNS;
    t.gap = streams ? tiles : 1;
    t.ahead_stride = t.gap * b.column_stride * size;
    t.pace = ceil_div(STEP * size, ceil_div(rows, ROWS));
    for (int64_t first = 0; first < tiles * advance; first += advance, t.sums += advance) {
        t.ahead = (char *)submatrix(b, 0, first).data +
                  (streams ? STREAM_LEAD : COLUMNS * t.ahead_stride);
        for (int j = 0; j < COLUMNS; j++) { // spare ones repeat the last, and fill the padding
            Matrix column = transposed(submatrix(b, 0, min_int(first + j * t.gap, width - 1)));
            if (widens)
                cpu_pack_matrix(widened[j], 0, &column, 1, t.depth);
            t.columns[j] = widens ? widened[j] : column.data;
        }
        WITH_FLOAT_DTYPE(multiply_columns, widens ? DTYPE_FLOAT32 : b.dtype, t, rows);
    }
}

static Status multiply_range(const void *context, int64_t begin, int64_t end) {
    const Gemm *whole = context;
    Gemm p = product_part(whole, 0, begin * COLUMN_UNIT, whole->m,
                          min_int(end * COLUMN_UNIT, whole->n) - begin * COLUMN_UNIT);
    int64_t most = min_int(BLOCK_FLOATS / p.m, p.m > 2 * ROWS ? MAX_DEPTH : 4 * MAX_DEPTH);
    int64_t steps = ceil_div(p.k, STEP), blocks = ceil_div(steps, most / STEP);
    Tile t = {.a_step = ceil_div(steps, blocks) * STEP | 16, // odd counts of cache lines
              .sums_step = round_up(p.n, 16) | 16,
              .alpha = (float)scalar_as_double(p.alpha),
              .beta = p.addend.data ? (float)scalar_as_double(p.beta) : 1};
    SCRATCH float *packed = TRY_SCRATCH(p.m * (t.a_step + t.sums_step), sizeof(float));
    t.a = packed, t.sums = memset(packed + p.m * t.a_step, 0, p.m * t.sums_step * sizeof(float));
    if (p.addend.data)
        cpu_pack_matrix(t.sums, t.sums_step, &p.addend, p.m, p.n);
    for (int64_t block = 0, start = 0; block < blocks; block++, start += t.depth, t.beta = 1) {
        t.depth = min_int(steps * (block + 1) / blocks * STEP, p.k) - start;
        Matrix a = submatrix(p.a, 0, start);
        cpu_pack_matrix(packed, t.a_step, &a, p.m, t.depth);
        multiply_block(t, submatrix(p.b, start, 0), p.m, p.n);
    }
    cpu_copy_matrix(p.c, row_major(t.sums, DTYPE_FLOAT32, t.sums_step), p.m, p.n);
    return STATUS_OK;
}

// The more rows there are, the less packing costs beside them, and the more the final sums do.
static bool is_thin(const Gemm *p) {
    enum { MOST_ROWS = 80, LEAST_DEPTH = 32, ELEMENTS_PER_ROW = 2048, FOR_ONE_ROW = 32 * 1024 };
    return p->b.row_stride == 1 && p->m <= MOST_ROWS && p->n >= max_int(2 * p->m, COLUMN_UNIT) &&
           p->k >= max_int(8 * p->m, LEAST_DEPTH) &&
           p->k * p->n >= (p->m == 1 ? FOR_ONE_ROW : ELEMENTS_PER_ROW * p->m);
}

static bool suits_slices(const Gemm *p) {
    enum { MOST_ROWS = 8, LEAST_SIDE = 256, LEAST_ELEMENTS = 256 * 1024 };
    return p->b.column_stride == 1 && p->m <= MOST_ROWS && min_int(p->k, p->n) >= LEAST_SIDE &&
           p->k * p->n >= LEAST_ELEMENTS;
}

// For float32 and 16-bit floats. `done` is false if neither the product nor its transpose suits.
ROUTINE(Status, gemm_thin, const Gemm *problem, bool *done) {
    Gemm p = problem->m <= problem->n ? *problem : transposed_product(problem);
    *done = is_thin(&p) || suits_slices(&p);
    if (!is_thin(&p))
        return *done ? cpu_gemm_sliced(&p) : STATUS_OK;
    return parallel_for(ceil_div(p.n, COLUMN_UNIT), grain_for(p.k * (p.m + 8) * COLUMN_UNIT / 16),
                        multiply_range, &p);
}
