// A register of floats, for the product kernels in cpu/vector/.
#pragma once

#include "core/small_floats.h"
#include "cpu/gemm/gemm.h"
#include "cpu/kernel.h"

#if defined(__AVX2__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

enum { LANES = VECTOR_BYTES / sizeof(float) };

typedef float Lanes __attribute__((vector_size(VECTOR_BYTES), aligned(4)));
typedef float Four __attribute__((vector_size(16)));

#define UNROLL _Pragma("GCC unroll 8")

// Calls an INLINE function with its first argument, float32 or a 16-bit float, as a constant.
#define WITH_FLOAT_DTYPE(function, dtype, ...)                                                     \
    ((dtype) == DTYPE_FLOAT32    ? function(DTYPE_FLOAT32, __VA_ARGS__)                            \
     : (dtype) == DTYPE_BFLOAT16 ? function(DTYPE_BFLOAT16, __VA_ARGS__)                           \
                                 : function(DTYPE_FLOAT16, __VA_ARGS__))

INLINE Lanes splat(float value) { return value - (Lanes){0}; }

INLINE Lanes multiply_add(Lanes a, Lanes b, Lanes c) {
#if defined(__AVX512F__)
    return _mm512_fmadd_ps(a, b, c);
#elif defined(__AVX2__)
    return _mm256_fmadd_ps(a, b, c);
#elif defined(__aarch64__)
    return vfmaq_f32(c, a, b);
#else
    return a * b + c;
#endif
}

INLINE float sum_lanes(Lanes lanes) {
    Four parts[LANES / 4];
    memcpy(parts, &lanes, sizeof lanes);
    for (int i = 1; i < LANES / 4; i++)
        parts[0] += parts[i];
    return (parts[0][0] + parts[0][2]) + (parts[0][1] + parts[0][3]);
}

typedef int32_t LaneFlags __attribute__((vector_size(VECTOR_BYTES)));

INLINE LaneFlags lane_numbers(void) {
    LaneFlags numbers;
    for (int lane = 0; lane < LANES; lane++)
        numbers[lane] = lane;
    return numbers;
}

// Stops the compiler from loading a vector again for each use.
#ifdef __AVX2__
#define KEEP_IN_REGISTER(lanes) __asm__("" : "+v"(lanes))
#else
#define KEEP_IN_REGISTER(lanes) (void)(lanes)
#endif

INLINE Lanes choose_lanes(LaneFlags flags, Lanes yes, Lanes no) {
    return (Lanes)((flags & (LaneFlags)yes) | (~flags & (LaneFlags)no));
}

// `b` if either is NaN.
INLINE Lanes larger_lanes(Lanes a, Lanes b) {
#if defined(__AVX512F__)
    return _mm512_max_ps(a, b);
#elif defined(__AVX2__)
    return _mm256_max_ps(a, b);
#else
    return choose_lanes(a > b, a, b);
#endif
}

INLINE float max_lanes(Lanes lanes) {
#if defined(__AVX512F__)
    return _mm512_reduce_max_ps(lanes);
#elif defined(__AVX2__)
    lanes = larger_lanes(lanes, _mm256_permute2f128_ps(lanes, lanes, 1));
    lanes = larger_lanes(lanes, _mm256_permute_ps(lanes, 0x4E));
    return larger_lanes(lanes, _mm256_permute_ps(lanes, 0xB1))[0];
#else
    lanes = larger_lanes(lanes, (Lanes){lanes[2], lanes[3], lanes[0], lanes[1]});
    return lanes[0] > lanes[1] ? lanes[0] : lanes[1];
#endif
}

// These two touch only the first `count` floats, where 0 < count <= LANES.
#if defined(__AVX512F__)
INLINE Lanes load_some(const float *from, int count) {
    return _mm512_maskz_loadu_ps((1u << count) - 1, from);
}
INLINE void store_some(float *to, Lanes lanes, int count) {
    _mm512_mask_storeu_ps(to, (1u << count) - 1, lanes);
}
#elif defined(__AVX2__)
INLINE __m256i first_lanes(int count) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32(count), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}
INLINE Lanes load_some(const float *from, int count) {
    return _mm256_maskload_ps(from, first_lanes(count));
}
INLINE void store_some(float *to, Lanes lanes, int count) {
    _mm256_maskstore_ps(to, first_lanes(count), lanes);
}
#else
INLINE Lanes load_some(const float *from, int count) {
    return (Lanes){from[0], count > 1 ? from[1] : 0, count > 2 ? from[2] : 0,
                   count > 3 ? from[3] : 0};
}
INLINE void store_some(float *to, Lanes lanes, int count) {
    for (int i = 0; i < LANES; i++)
        if (i < count)
            to[i] = lanes[i];
}
#endif

INLINE float load_float(DType dtype, const void *data, int64_t index) {
    if (dtype == DTYPE_FLOAT32)
        return ((const float *)data)[index];
    uint16_t bits = ((const uint16_t *)data)[index];
    return dtype == DTYPE_BFLOAT16 ? bfloat16_to_float(bits) : float16_to_float(bits);
}

#ifdef __AVX2__
INLINE __m256 load_eight(DType dtype, const void *data, int64_t index) {
    if (dtype == DTYPE_FLOAT32)
        return _mm256_loadu_ps((const float *)data + index);
    __m128i bits = _mm_loadu_si128((const __m128i *)((const uint16_t *)data + index));
    return dtype == DTYPE_FLOAT16 ? _mm256_cvtph_ps(bits)
                                  : (__m256)_mm256_slli_epi32(_mm256_cvtepu16_epi32(bits), 16);
}
#endif

INLINE Lanes load_lanes(DType dtype, const void *data, int64_t index) {
    if (dtype == DTYPE_FLOAT32)
        return *(const Lanes *)((const float *)data + index);
#if defined(__AVX512F__)
    return _mm512_insertf32x8(_mm512_castps256_ps512(load_eight(dtype, data, index)),
                              load_eight(dtype, data, index + 8), 1);
#elif defined(__AVX2__)
    return load_eight(dtype, data, index);
#else
    float values[LANES];
    for (int i = 0; i < LANES; i++)
        values[i] = load_float(dtype, data, index + i);
    return *(const Lanes *)values;
#endif
}
