// One row, or a few, times a matrix in float32 arithmetic. The matrix is read once, in order.
#include "generated/cpu/vector/gemm_row.h"

#include "cpu/gemm/lanes.h"

enum { CHUNK = 2048, TOGETHER = 4 };

// Adds the dot products of `x` with `count` contiguous columns. Each has `chains` partial sums.
INLINE void add_dots(DType dtype, int count, int chains, float *sums, const float *x, const void *b,
                     int64_t at, int64_t step, int64_t depth) {
    Lanes partial[TOGETHER][TOGETHER] = {0};
    int64_t i = 0;
    for (; i + chains * LANES <= depth; i += chains * LANES) {
        UNROLL for (int v = 0; v < chains; v++) {
            Lanes factors = ((const Lanes *)(x + i))[v];
            UNROLL for (int j = 0; j < count; j++) {
                Lanes column = load_lanes(dtype, b, at + j * step + i + v * LANES);
                partial[j][v] = multiply_add(factors, column, partial[j][v]);
            }
        }
    }
    UNROLL for (int j = 0; j < count; j++) {
        UNROLL for (int v = 1; v < chains; v++) partial[j][0] += partial[j][v];
        float sum = sum_lanes(partial[j][0]);
        for (int64_t rest = i; rest < depth; rest++) {
            sum += x[rest] * load_float(dtype, b, at + j * step + rest);
            __asm__(""); // too short to vectorise
        }
        sums[j] += sum;
    }
}

// Adds `count` contiguous rows, each times its element of `x`.
INLINE void add_rows(DType dtype, int count, float *sums, const float *x, const void *b, int64_t at,
                     int64_t step, int64_t width) {
    Lanes factors[TOGETHER];
    UNROLL for (int i = 0; i < count; i++) factors[i] = splat(x[i]);
    int64_t j = 0;
    for (; j + LANES <= width; j += LANES) {
        Lanes sum = *(Lanes *)(sums + j);
        UNROLL for (int i = 0; i < count; i++) {
            sum = multiply_add(factors[i], load_lanes(dtype, b, at + i * step + j), sum);
        }
        *(Lanes *)(sums + j) = sum;
    }
    for (; j < width; j++) {
        UNROLL for (int i = 0; i < count; i++) {
            sums[j] += x[i] * load_float(dtype, b, at + i * step + j);
        }
        __asm__("");
    }
}

INLINE void add_chunk(DType dtype, float *sums, const float *x, Matrix b, int64_t depth,
                      int64_t width) {
    if (b.row_stride == 1) {
        int64_t j = 0, step = b.column_stride;
        for (; j + TOGETHER <= width; j += TOGETHER)
            add_dots(dtype, TOGETHER, 2, sums + j, x, b.data, j * step, step, depth);
        for (; j < width; j++)
            add_dots(dtype, 1, TOGETHER, sums + j, x, b.data, j * step, step, depth);
    } else {
        int64_t i = 0, step = b.row_stride;
        for (; i + TOGETHER <= depth; i += TOGETHER)
            add_rows(dtype, TOGETHER, sums, x + i, b.data, i * step, step, width);
        for (; i < depth; i++)
            add_rows(dtype, 1, sums, x + i, b.data, i * step, step, width);
    }
}

// For m = 1, where the rows or the columns of `b` are contiguous.
ROUTINE(Status, gemm_row, const Gemm *p) {
    _Alignas(64) float sums[CHUNK], buffer[CHUNK];
    float alpha = (float)scalar_as_double(p->alpha), beta = (float)scalar_as_double(p->beta);
    for (int64_t j = 0; j < p->n; j += CHUNK) {
        int64_t width = min_int(CHUNK, p->n - j);
        memset(sums, 0, width * sizeof(float));
        for (int64_t i = 0; i < p->k; i += CHUNK) {
            int64_t depth = min_int(CHUNK, p->k - i);
            Matrix a = submatrix(p->a, 0, i);
            bool ready = a.dtype == DTYPE_FLOAT32 && a.column_stride == 1;
            if (!ready)
                cpu_pack_matrix(buffer, 0, &a, 1, depth);
            WITH_FLOAT_DTYPE(add_chunk, p->b.dtype, sums, ready ? a.data : buffer,
                             submatrix(p->b, i, j), depth, width);
        }
        Matrix addend = submatrix(p->addend, 0, j);
        if (addend.data)
            cpu_pack_matrix(buffer, 0, &addend, 1, width);
        for (int64_t i = 0; i < width; i++)
            sums[i] = addend.data ? alpha * sums[i] + beta * buffer[i] : alpha * sums[i];
        cpu_copy_matrix(submatrix(p->c, 0, j), row_major(sums, DTYPE_FLOAT32, 0), 1, width);
    }
    return STATUS_OK;
}

enum { SLICE = 128, SLICE_SUMS = 4096 };

typedef struct {
    const Gemm *p;
    const float *a;
    float *sums;           // [slice][row][column]
    int64_t width, chunks; // of the columns
} Slices;

// The rows of `b` that are added together lie far apart, since long streams come faster.
INLINE void add_slice(DType dtype, const Slices *s, int64_t slice, int64_t first) {
    const Gemm *p = s->p;
    int64_t start = slice * SLICE, depth = min_int(SLICE, p->k - start), gap = depth / TOGETHER;
    int64_t width = min_int(s->width, p->n - first), step = p->b.row_stride;
    float *sums = s->sums + slice * p->m * p->n + first;
    for (int64_t row = 0; row < p->m; row++)
        memset(sums + row * p->n, 0, width * sizeof(float));
    for (int64_t i = 0; i < depth; i = i + 1 == gap ? TOGETHER * gap : i + 1) {
        for (int64_t row = 0, at = (start + i) * step + first; row < p->m; row++) {
            const float *x = s->a + row * p->k + start + i;
            if (i < gap)
                add_rows(dtype, TOGETHER, sums + row * p->n,
                         (float[]){x[0], x[gap], x[2 * gap], x[3 * gap]}, p->b.data, at, gap * step,
                         width);
            else
                add_rows(dtype, 1, sums + row * p->n, x, p->b.data, at, step, width);
        }
    }
}

static Status add_slices(const void *context, int64_t begin, int64_t end) {
    const Slices *s = context;
    for (int64_t i = begin; i < end; i++)
        WITH_FLOAT_DTYPE(add_slice, s->p->b.dtype, s, i / s->chunks, i % s->chunks * s->width);
    return STATUS_OK;
}

// For a few rows, where `b` is large, deeper than a slice, and has contiguous rows. The threads take slices of the terms,
// so that each reads whole rows of it; the slices depend on the shape alone.
ROUTINE(Status, gemm_sliced, const Gemm *p) {
    int64_t slices = ceil_div(p->k, SLICE), size = p->m * p->n;
    SCRATCH float *sums = TRY_SCRATCH(slices * size + p->m * p->k, sizeof(float));
    Slices s = {p, sums + slices * size, sums, .chunks = ceil_div(size, SLICE_SUMS)};
    s.width = round_up(ceil_div(p->n, s.chunks), 16);
    s.chunks = ceil_div(p->n, s.width);
    cpu_pack_matrix(sums + slices * size, p->k, &p->a, p->m, p->k);
    TRY_STATUS(parallel_for(slices * s.chunks, 1, add_slices, &s));
    for (int64_t slice = 1; slice < slices; slice++) {
        SIMD for (int64_t i = 0; i < size; i++) sums[i] += sums[slice * size + i];
    }
    float alpha = (float)scalar_as_double(p->alpha), beta = (float)scalar_as_double(p->beta);
    float *addend = sums + size;
    if (p->addend.data)
        cpu_pack_matrix(addend, p->n, &p->addend, p->m, p->n);
    for (int64_t i = 0; i < size; i++)
        sums[i] = p->addend.data ? alpha * sums[i] + beta * addend[i] : alpha * sums[i];
    cpu_copy_matrix(p->c, row_major(sums, DTYPE_FLOAT32, p->n), p->m, p->n);
    return STATUS_OK;
}
