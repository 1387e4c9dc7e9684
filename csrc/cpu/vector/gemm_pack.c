// Copies parts of a product's operands into float32 buffers, widening and transposing on the way.
#include "generated/cpu/vector/gemm_pack.h"

#include "cpu/gemm/lanes.h"
#include "cpu/prefetch.h"

// A row-major buffer in panels: element (i, j) is at
// to[j / width * panel_step + i * row_step + j % width].
typedef struct {
    float *to;
    int64_t row_step, width, panel_step;
} Panels;

INLINE void pack_rows(DType dtype, Panels panels, Matrix from, int64_t rows, int64_t columns) {
    enum { AHEAD = 4 }; // rows; the processor's own prefetcher loses the thread between them
    for (int64_t i = 0; i < rows; i++) {
        if (i + AHEAD < rows)
            prefetch_bytes(submatrix(from, i + AHEAD, 0).data, columns * dtype_size(dtype));
        float *to = panels.to + i * panels.row_step;
        for (int64_t j = 0; j < columns; j += panels.width, to += panels.panel_step) {
            int64_t count = min_int(panels.width, columns - j), at = i * from.row_stride + j, c = 0;
            for (; c + 2 * LANES <= count; c += 2 * LANES) {
                *(Lanes *)(to + c) = load_lanes(dtype, from.data, at + c);
                *(Lanes *)(to + c + LANES) = load_lanes(dtype, from.data, at + c + LANES);
                __asm__(""); // keeps the loop from becoming a call to memcpy
            }
            for (; c + LANES <= count; c += LANES) {
                *(Lanes *)(to + c) = load_lanes(dtype, from.data, at + c);
                __asm__("");
            }
            for (; c < count; c++) {
                to[c] = load_float(dtype, from.data, at + c);
                __asm__("");
            }
        }
    }
}

#ifdef __AVX2__
INLINE void transpose_eight(DType dtype, float *to, int64_t to_step, const void *from, int64_t at,
                            int64_t from_step) {
    __m256 pairs[8], fours[8];
    for (int i = 0; i < 8; i += 2) {
        __m256 even = load_eight(dtype, from, at + i * from_step);
        __m256 odd = load_eight(dtype, from, at + (i + 1) * from_step);
        pairs[i] = _mm256_unpacklo_ps(even, odd);
        pairs[i + 1] = _mm256_unpackhi_ps(even, odd);
    }
    for (int i = 0; i < 8; i += 2) {
        int pair = i / 4 * 4 + i / 2 % 2;
        fours[i] = _mm256_shuffle_ps(pairs[pair], pairs[pair + 2], 0x44);
        fours[i + 1] = _mm256_shuffle_ps(pairs[pair], pairs[pair + 2], 0xEE);
    }
    for (int i = 0; i < 4; i++) {
        _mm256_storeu_ps(to + i * to_step, _mm256_permute2f128_ps(fours[i], fours[i + 4], 0x20));
        _mm256_storeu_ps(to + (i + 4) * to_step,
                         _mm256_permute2f128_ps(fours[i], fours[i + 4], 0x31));
    }
}
#endif

// For any strides, and fastest where the columns are contiguous.
INLINE void pack_columns(DType dtype, float *to, int64_t step, Matrix from, int64_t rows,
                         int64_t columns) {
    int64_t j = 0;
#ifdef __AVX2__
    for (; from.row_stride == 1 && rows >= 8 && j + 8 <= columns; j += 8) {
        for (int64_t next = 0; next < rows; next += 8) {
            int64_t i = min_int(next, rows - 8); // the last block overlaps its neighbour
            transpose_eight(dtype, to + i * step + j, step, from.data, j * from.column_stride + i,
                            from.column_stride);
        }
    }
#endif
    for (; j < columns; j++) {
        for (int64_t i = 0; i < rows; i++) {
            to[i * step + j] =
                load_float(dtype, from.data, i * from.row_stride + j * from.column_stride);
            __asm__(""); // scattered stores gain nothing from being vectorised
        }
    }
}

static void pack(Panels panels, Matrix from, int64_t rows, int64_t columns) {
    if (from.column_stride == 1) {
        WITH_FLOAT_DTYPE(pack_rows, from.dtype, panels, from, rows, columns);
        return;
    }
    for (int64_t j = 0; j < columns; j += panels.width, panels.to += panels.panel_step)
        WITH_FLOAT_DTYPE(pack_columns, from.dtype, panels.to, panels.row_step,
                         submatrix(from, 0, j), rows, min_int(panels.width, columns - j));
}

// Writes a row-major matrix whose rows are `row_step` apart.
ROUTINE(void, pack_matrix, float *to, int64_t row_step, const Matrix *from, int64_t rows,
        int64_t columns) {
    pack((Panels){to, row_step, columns, 0}, *from, rows, columns);
}

// Writes contiguous panels of `width` columns, one after another. The last is padded with zeros.
ROUTINE(void, pack_panels, float *to, int64_t width, const Matrix *from, int64_t rows,
        int64_t columns) {
    if (columns % LANES)
        memset(to + columns / width * width * rows, 0, width * rows * sizeof(float));
    pack((Panels){to, width, width, width * rows}, *from, rows, columns);
}
