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

// The same for elements of 8 bytes.
static inline void transpose_long_words(char *target, int64_t target_step, const char *source,
                                        int64_t source_step) {
    for (int row = 0; row < SIDE; row += 2) {
        for (int column = 0; column < SIDE; column += 4) {
            const char *from = source + column * source_step + row * 8;
            char *to = target + row * target_step + column * 8;
            __m256d even =
                _mm256_loadu2_m128d((const double *)(from + 2 * source_step), (const double *)from);
            __m256d odd = _mm256_loadu2_m128d((const double *)(from + 3 * source_step),
                                              (const double *)(from + source_step));
            _mm256_storeu_pd((double *)to, _mm256_unpacklo_pd(even, odd));
            _mm256_storeu_pd((double *)(to + target_step), _mm256_unpackhi_pd(even, odd));
        }
    }
}

// And of 2 bytes. Three perfect shuffles of the lines transpose them.
static inline void transpose_half_words(char *target, int64_t target_step, const char *source,
                                        int64_t source_step) {
    __m128i lines[4][SIDE];
    for (int i = 0; i < SIDE; i++)
        lines[0][i] = _mm_loadu_si128((const __m128i *)(source + i * source_step));
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < SIDE / 2; i++) {
            lines[round + 1][2 * i] = _mm_unpacklo_epi16(lines[round][i], lines[round][i + 4]);
            lines[round + 1][2 * i + 1] = _mm_unpackhi_epi16(lines[round][i], lines[round][i + 4]);
        }
    }
    for (int i = 0; i < SIDE; i++)
        _mm_storeu_si128((__m128i *)(target + i * target_step), lines[3][i]);
}

// The last block in each direction overlaps its neighbour, so there is no ragged edge.
INLINE void transpose(char *target, int64_t target_step, const char *source, int64_t source_step,
                      int64_t size, int64_t columns, int64_t rows) {
    for (int64_t r = 0; r < rows; r += SIDE) {
        for (int64_t c = 0; c < columns; c += SIDE) {
            int64_t row = min_int(r, rows - SIDE), column = min_int(c, columns - SIDE);
            (size == 2 ? transpose_half_words
             : size == 4
                 ? transpose_words
                 : transpose_long_words)(target + row * target_step + column * size, target_step,
                                         source + column * source_step + row * size, source_step);
        }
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
    int64_t size = dtype_size(from);
    if (to == from && columns * rows <= 32 && (size == 4 || size == 8)) { // as in stacks of 3 x 3
        for (int64_t row = 0; row < rows; row++, target += target_step, source += source_step)
            for (int64_t column = 0; column < columns; column++) {
                char *there = target + column * target_stride;
                const char *here = source + column * source_stride;
                size == 4 ? memcpy(there, here, 4) : memcpy(there, here, 8);
            }
        return;
    }
#ifdef __AVX2__
    if (size >= 2 && size <= 8 && source_step == size && target_stride == dtype_size(to) &&
        columns >= SIDE && rows >= SIDE) {
        _Alignas(64) char buffer[4096];
        bool direct = to == from;
        if (direct || columns * rows * size <= (int64_t)sizeof buffer) {
            char *turned = direct ? target : buffer;
            int64_t step = direct ? target_step : columns * size;
            if (size == 2)
                transpose(turned, step, source, source_stride, 2, columns, rows);
            else if (size == 4)
                transpose(turned, step, source, source_stride, 4, columns, rows);
            else
                transpose(turned, step, source, source_stride, 8, columns, rows);
            if (!direct)
                cpu_cast_tile(target, to, target_stride, target_step, buffer, from, size, step,
                              columns, rows);
            return;
        }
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
