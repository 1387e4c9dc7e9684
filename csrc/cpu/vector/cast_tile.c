// Conversion of a two-dimensional tile, where the two sides may run in different directions.
#include "generated/cpu/vector/cast_tile.h"

#ifdef __AVX2__
#include <immintrin.h>

enum { SIDE = 8 };

// Transposes 8 x 8 words. Steps are the bytes between packed lines.
static inline void transpose_words(char *target, int64_t target_step, const char *source,
                                   int64_t source_step) {
    for (int half = 0; half < 2; half++, source += 16, target += 4 * target_step) {
        __m256 lines[4];
        for (int i = 0; i < 4; i++)
            lines[i] = _mm256_loadu2_m128((const float *)(source + (i + 4) * source_step),
                                          (const float *)(source + i * source_step));
        __m256 low01 = _mm256_unpacklo_ps(lines[0], lines[1]),
               high01 = _mm256_unpackhi_ps(lines[0], lines[1]);
        __m256 low23 = _mm256_unpacklo_ps(lines[2], lines[3]),
               high23 = _mm256_unpackhi_ps(lines[2], lines[3]);
        _mm256_storeu_ps((float *)target, _mm256_shuffle_ps(low01, low23, 0x44));
        _mm256_storeu_ps((float *)(target + target_step), _mm256_shuffle_ps(low01, low23, 0xEE));
        _mm256_storeu_ps((float *)(target + 2 * target_step),
                         _mm256_shuffle_ps(high01, high23, 0x44));
        _mm256_storeu_ps((float *)(target + 3 * target_step),
                         _mm256_shuffle_ps(high01, high23, 0xEE));
    }
}
#endif

// Strides are the bytes between columns, and steps the bytes between rows.
ROUTINE(void, cast_tile, char *target, DType to, int64_t target_stride, int64_t target_step,
        const char *source, DType from, int64_t source_stride, int64_t source_step, int64_t columns,
        int64_t rows) {
    if (rows == 1 ||
        (target_step == columns * target_stride && source_step == columns * source_stride)) {
        cpu_cast_strided(target, to, target_stride, source, from, source_stride, columns * rows);
        return;
    }
#ifdef __AVX2__
    if (to == from && dtype_size(to) == 4 && target_stride == 4 && source_step == 4 &&
        columns >= SIDE && rows >= SIDE) {
        // The last block in each direction overlaps its neighbour, so there is no ragged edge.
        for (int64_t r = 0; r < rows; r += SIDE) {
            for (int64_t c = 0; c < columns; c += SIDE) {
                int64_t row = min_int(r, rows - SIDE), column = min_int(c, columns - SIDE);
                transpose_words(target + row * target_step + column * 4, target_step,
                                source + column * source_stride + row * 4, source_stride);
            }
        }
        return;
    }
#endif
    if (columns < 8 && rows > columns) { // longer loops down the columns
        for (int64_t column = 0; column < columns; column++)
            cpu_cast_strided(target + column * target_stride, to, target_step,
                             source + column * source_stride, from, source_step, rows);
        return;
    }
    for (int64_t row = 0; row < rows; row++)
        cpu_cast_strided(target + row * target_step, to, target_stride, source + row * source_step,
                         from, source_stride, columns);
}
