// One row times a matrix, in float32 arithmetic on one thread. The matrix is read once, in order.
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
            __builtin_prefetch((const char *)b + (at + (i + count) * step + j) * (dtype == DTYPE_FLOAT32 ? 4 : 2));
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
