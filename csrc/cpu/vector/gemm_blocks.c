// The matrix product in float32 arithmetic, on one thread.
//
// A block of `b` is packed into panels and stays in the L2 cache. A strip of a few rows of `a`
// stays in L1 while it meets each panel in turn, and their tile of sums stays in registers.
#include "generated/cpu/vector/gemm_blocks.h"

#include "cpu/gemm/lanes.h"
#include "cpu/prefetch.h"

#if defined(__AVX512F__) || defined(__aarch64__)
enum { TILE_VECTORS = 4 }; // 32 registers
#else
enum { TILE_VECTORS = 2 };
#endif

enum {
    TILE_ROWS = 6,
    PANEL = TILE_VECTORS * LANES,
    MAX_DEPTH = 384,
    BLOCK_FLOATS = 48 * 1024,   // of `b`
    BAND_ROWS = 8 * TILE_ROWS,  // of `a`, packed at a time
    SLAB_ROWS = 32 * BAND_ROWS, // of partial sums, where `c` cannot hold them
    L1_FLOATS = 4 * 1024,       // an operand this small is read where it lies
};

// c = alpha * a * b + beta * addend, for some rows and all the columns of a block.
typedef struct {
    const float *a, *b, *addend;
    float *c;
    int64_t a_step, a_stride, b_step, panel_step, addend_step, c_step;
    int64_t depth, columns;
    float alpha, beta;
    bool streams_a; // its rows come from beyond the nearest caches
} Strip;

static __attribute__((noinline)) void finish_ragged(const Strip *strip, const Lanes *sums, int rows,
                                                    int64_t first) {
    Strip s = *strip;
    for (int64_t j = first; j < s.columns; j += LANES, sums++) {
        int count = (int)min_int(s.columns - j, LANES);
        for (int64_t i = 0; i < rows; i++) {
            Lanes value = s.alpha * sums[i * TILE_VECTORS];
            if (s.addend)
                value += s.beta * load_some(s.addend + i * s.addend_step + j, count);
            store_some(s.c + i * s.c_step + j, value, count);
        }
    }
}

INLINE void multiply_tile(int rows, int vectors, const Strip *s, const float *b, int64_t first) {
    Lanes sums[TILE_ROWS][TILE_VECTORS];
    UNROLL for (int i = 0; i < rows; i++) {
        __builtin_prefetch(s->c + i * s->c_step + first + vectors * LANES - 1, 1);
        UNROLL for (int v = 0; v < vectors; v++) sums[i][v] = (Lanes){0};
    }
    int64_t a_step = s->a_step, a_stride = s->a_stride, b_step = s->b_step;
    const float *upper = s->a, *lower = s->a + 3 * a_step;
    _Pragma("GCC unroll 2") for (int64_t left = s->depth; left > 0; left--) {
        Lanes row[TILE_VECTORS];
        UNROLL for (int v = 0; v < vectors; v++) row[v] = ((const Lanes *)b)[v];
        UNROLL for (int i = 0; i < rows; i++) {
            Lanes factor = splat((i < 3 ? upper : lower)[i % 3 * a_step]);
            UNROLL for (int v = 0; v < vectors; v++) {
                sums[i][v] = multiply_add(factor, row[v], sums[i][v]);
            }
        }
        upper += a_stride, lower += a_stride, b += b_step;
        __asm__("" : "+r"(upper), "+r"(lower)); // two pointers address all the rows
    }
    if (first + vectors * LANES > s->columns) {
        Lanes spilled[TILE_ROWS][TILE_VECTORS];
        UNROLL for (int i = 0; i < rows; i++) {
            UNROLL for (int v = 0; v < vectors; v++) spilled[i][v] = sums[i][v];
        }
        finish_ragged(s, spilled[0], rows, first);
        return;
    }
    float alpha = s->alpha, beta = s->beta, *c = s->c + first;
    const float *addend = s->addend;
    int64_t c_step = s->c_step, addend_step = s->addend_step;
    UNROLL for (int i = 0; i < rows; i++) {
        UNROLL for (int v = 0; v < vectors; v++) {
            Lanes value = alpha * sums[i][v];
            if (addend)
                value += beta * ((const Lanes *)(addend + i * addend_step + first))[v];
            ((Lanes *)(c + i * c_step))[v] = value;
        }
    }
}

INLINE void multiply_strip(int rows, const Strip *s) {
    const float *b = s->b;
    for (int64_t j = 0; j < s->columns; j += PANEL, b += s->panel_step) {
        // Each of the first tiles fetches a row of the next strip.
        if (s->streams_a && j < rows * PANEL)
            prefetch_bytes(s->a + (rows + j / PANEL) * s->a_step, s->depth * sizeof(float));
        int64_t left = s->columns - j;
        if (left > PANEL - LANES)
            multiply_tile(rows, TILE_VECTORS, s, b, j);
        else if (TILE_VECTORS == 4 && left > 2 * LANES)
            multiply_tile(rows, TILE_VECTORS - 1, s, b, j);
        else if (TILE_VECTORS == 4 && left > LANES)
            multiply_tile(rows, 2, s, b, j);
        else
            multiply_tile(rows, 1, s, b, j);
    }
}

// Moves the strip down over `rows` rows.
static void multiply_band(Strip *s, int64_t rows) {
    while (rows > 0) {
        // Eight rows go as two fours, since two rows alone cannot keep the multipliers busy.
        int count = rows >= TILE_ROWS && rows != 8 ? TILE_ROWS : rows >= 4 ? 4 : rows >= 2 ? 2 : 1;
        switch (count) {
        case TILE_ROWS: multiply_strip(TILE_ROWS, s); break;
        case 4: multiply_strip(4, s); break;
        case 2: multiply_strip(2, s); break;
        default: multiply_strip(1, s);
        }
        rows -= count;
        s->a += count * s->a_step;
        s->c += count * s->c_step;
        if (s->addend)
            s->addend += count * s->addend_step;
    }
}

// Buffers, each NULL where the operand is used as it lies.
typedef struct {
    float *a, *b, *sums;
    int64_t sums_step;
    bool whole_sums; // `sums` has all the rows, not one band
} Buffers;

static inline bool has_float_rows(Matrix matrix) {
    return matrix.dtype == DTYPE_FLOAT32 && matrix.column_stride == 1;
}

// Adds the terms start..start + depth of the sums to a block that has all of p's rows and columns.
static void multiply_block(const Gemm *p, const Buffers *buffers, int64_t start, int64_t depth) {
    Matrix b = submatrix(p->b, start, 0);
    Strip s = {.b = b.data,
               .b_step = b.row_stride,
               .panel_step = PANEL,
               .depth = depth,
               .columns = p->n,
               .streams_a = !buffers->a && p->a.column_stride == 1 && p->m * p->k > L1_FLOATS,
               .alpha = (float)scalar_as_double(p->alpha),
               .beta = start ? 1 : (float)scalar_as_double(p->beta)};
    if (buffers->b) {
        cpu_pack_panels(buffers->b, PANEL, &b, depth, p->n);
        s.b = buffers->b, s.b_step = PANEL, s.panel_step = PANEL * depth;
    }
    for (int64_t i = 0; i < p->m; i += BAND_ROWS) {
        int64_t rows = min_int(BAND_ROWS, p->m - i);
        Matrix a = submatrix(p->a, i, start), c = submatrix(p->c, i, 0), sums = c;
        if (buffers->a) {
            int64_t step = round_up(depth, 16) | 16; // an odd count of cache lines
            cpu_pack_matrix(buffers->a, step, &a, rows, depth);
            a = row_major(buffers->a, DTYPE_FLOAT32, step);
        }
        if (buffers->sums)
            sums = row_major(buffers->sums + buffers->whole_sums * i * buffers->sums_step,
                             DTYPE_FLOAT32, buffers->sums_step);
        Matrix addend = start ? sums : submatrix(p->addend, i, 0);
        if (addend.data && !has_float_rows(addend)) {
            cpu_pack_matrix(sums.data, sums.row_stride, &addend, rows, p->n);
            addend = sums;
        }
        s.a = a.data, s.a_step = a.row_stride, s.a_stride = a.column_stride;
        s.addend = addend.data, s.addend_step = addend.row_stride;
        s.c = sums.data, s.c_step = sums.row_stride;
        multiply_band(&s, rows);
        if (buffers->sums && start + depth == p->k)
            cpu_copy_matrix(c, sums, rows, p->n);
    }
}

// The size of equal parts of `total` that are multiples of `unit` and at most about `most`.
static inline int64_t even_part(int64_t total, int64_t most, int64_t unit) {
    return total <= most ? total : round_up(ceil_div(total, ceil_div(total, most)), unit);
}

// For float32 and 16-bit floats, and sizes above 0.
ROUTINE(Status, gemm_blocks, const Gemm *p) {
    bool packs_a = p->a.dtype != DTYPE_FLOAT32 ||
                   (p->a.column_stride != 1 && p->n > PANEL && p->m * p->k > L1_FLOATS);
    bool packs_b = !has_float_rows(p->b) || p->n % LANES ||
                   (p->m > TILE_ROWS && p->k * p->b.row_stride > L1_FLOATS);
    bool buffers_sums = !has_float_rows(p->c);
    if (!packs_a && !packs_b && !buffers_sums && p->k <= MAX_DEPTH) {
        multiply_block(p, &(Buffers){0}, 0, p->k);
        return STATUS_OK;
    }
    int64_t depth = even_part(p->k, MAX_DEPTH, 8);
    int64_t width = even_part(p->n, BLOCK_FLOATS / max_int(depth, 64) / PANEL * PANEL, PANEL);
    Buffers buffers = {.sums_step = round_up(width, PANEL),
                       .whole_sums = buffers_sums && depth < p->k};
    int64_t height = buffers.whole_sums ? min_int(p->m, SLAB_ROWS) : p->m;
    int64_t band = min_int(p->m, BAND_ROWS);
    int64_t a_floats = packs_a * band * (round_up(depth, 16) + 16);
    int64_t b_floats = packs_b * depth * buffers.sums_step;
    int64_t floats = a_floats + b_floats +
                     buffers_sums * (buffers.whole_sums ? height : band) * buffers.sums_step;
    _Alignas(64) float local[L1_FLOATS];
    SCRATCH float *heap = floats > L1_FLOATS ? TRY_SCRATCH(floats, sizeof(float)) : NULL;
    float *memory = heap ? heap : local;
    buffers.a = packs_a ? memory : NULL;
    buffers.b = packs_b ? memory + a_floats : NULL;
    buffers.sums = buffers_sums ? memory + a_floats + b_floats : NULL;
    for (int64_t i = 0; i < p->m; i += height) {
        for (int64_t j = 0; j < p->n; j += width) {
            Gemm block = product_part(p, i, j, min_int(height, p->m - i), min_int(width, p->n - j));
            for (int64_t start = 0; start < p->k; start += depth)
                multiply_block(&block, &buffers, start, min_int(depth, p->k - start));
        }
    }
    return STATUS_OK;
}
