// Conversion between dtypes. Each source is widened to its arithmetic type and narrowed from there,
// so there are loops per arithmetic type and none per pair.
#include "generated/cpu/vector/cast.h"

#include "core/small_floats.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

enum { BLOCK = 512, AHEAD = 512 }; // elements

#define CONVERT(To, From, expression)                                                              \
    SIMD for (int64_t i = 0; i < count; i++) {                                                     \
        From x = ((const From *)source)[i];                                                        \
        ((To *)target)[i] = (To)(expression);                                                      \
    }                                                                                              \
    return

static void widen_float16(float *target, const uint16_t *source, int64_t count) {
#ifdef __F16C__
    for (; count >= 32; count -= 32, source += 32, target += 32) {
        for (int i = 0; i < 32; i += 16)
            __builtin_prefetch(target + i + AHEAD);
        for (int i = 0; i < 32; i += 8)
            _mm256_storeu_ps(target + i,
                             _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)(source + i))));
    }
    for (; count >= 8; count -= 8, source += 8, target += 8)
        _mm256_storeu_ps(target, _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)source)));
#endif
    CONVERT(float, uint16_t, float16_to_float(x));
}

static void narrow_float16(uint16_t *target, const float *source, int64_t count) {
#ifdef __F16C__
    for (; count >= 16; count -= 16, source += 16, target += 16) {
        __builtin_prefetch(source + AHEAD);
        __builtin_prefetch(target + AHEAD);
        _mm256_storeu_si256(
            (__m256i *)target,
            _mm256_set_m128i(
                _mm256_cvtps_ph(_mm256_loadu_ps(source + 8), _MM_FROUND_TO_NEAREST_INT),
                _mm256_cvtps_ph(_mm256_loadu_ps(source), _MM_FROUND_TO_NEAREST_INT)));
    }
    for (; count >= 8; count -= 8, source += 8, target += 8)
        _mm_storeu_si128((__m128i *)target,
                         _mm256_cvtps_ph(_mm256_loadu_ps(source), _MM_FROUND_TO_NEAREST_INT));
#endif
    CONVERT(uint16_t, float, float_to_float16(x));
}

static void widen_bfloat16(float *target, const uint16_t *source, int64_t count) {
#ifdef __AVX2__
    for (; count >= 32; count -= 32, source += 32, target += 32) {
        for (int i = 0; i < 32; i += 8) {
            __m256i words = _mm256_cvtepu16_epi32(_mm_loadu_si128((const __m128i *)(source + i)));
            _mm256_storeu_si256((__m256i *)(target + i), _mm256_slli_epi32(words, 16));
        }
    }
#endif
    CONVERT(float, uint16_t, bfloat16_to_float(x));
}

static void narrow_bfloat16(uint16_t *target, const float *source, int64_t count) {
#ifdef __AVX2__
    // Split into upper and lower halves, sixteen numbers round at once. NaN takes the plain loop.
    const __m256i split = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15));
    for (; count >= 16; count -= 16, source += 16, target += 16) {
        __m256 a = _mm256_loadu_ps(source), b = _mm256_loadu_ps(source + 8);
        __m256i first = _mm256_shuffle_epi8((__m256i)a, split),
                second = _mm256_shuffle_epi8((__m256i)b, split);
        __m256i low = _mm256_unpacklo_epi64(first, second),
                high = _mm256_unpackhi_epi64(first, second);
        if (_mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_UNORD_Q)))
            break;
        // The top bit of the rounded mean is the carry of low + 0x7FFF + (high & 1).
        __m256i bias = _mm256_or_si256(_mm256_and_si256(high, _mm256_set1_epi16(1)),
                                       _mm256_set1_epi16(0x7FFE));
        high = _mm256_add_epi16(high, _mm256_srli_epi16(_mm256_avg_epu16(low, bias), 15));
        _mm256_storeu_si256((__m256i *)target, _mm256_permute4x64_epi64(high, 0xD8));
    }
#endif
    CONVERT(uint16_t, float, float_to_bfloat16(x));
}

// Converts `from` to its arithmetic type.
static void widen(void *target, const void *source, DType from, int64_t count) {
    switch (from) {
    case DTYPE_UINT8: CONVERT(int32_t, uint8_t, x);
    case DTYPE_INT8: CONVERT(int32_t, int8_t, x);
    case DTYPE_INT16: CONVERT(int32_t, int16_t, x);
    case DTYPE_UINT16: CONVERT(int32_t, uint16_t, x);
    case DTYPE_UINT32: CONVERT(int64_t, uint32_t, x);
    case DTYPE_BFLOAT16: widen_bfloat16(target, source, count); return;
    case DTYPE_FLOAT8_E4M3FN: CONVERT(float, uint8_t, float8_e4m3fn_to_float(x));
    case DTYPE_FLOAT8_E5M2: CONVERT(float, uint8_t, float8_e5m2_to_float(x));
    default: widen_float16(target, source, count);
    }
}

// Converts float32 to one of the floats that compute in it.
static void narrow_float(void *target, DType to, const void *source, int64_t count) {
    switch (to) {
    case DTYPE_BFLOAT16: narrow_bfloat16(target, source, count); return;
    case DTYPE_FLOAT8_E4M3FN: CONVERT(uint8_t, float, float_to_float8_e4m3fn(x));
    case DTYPE_FLOAT8_E5M2: CONVERT(uint8_t, float, float_to_float8_e5m2(x));
    default: narrow_float16(target, source, count);
    }
}

// Converts an arithmetic type to any type that C has. Narrow integers wrap.
#define DEFINE_NARROW(name, From, value)                                                           \
    static void name(void *target, DType to, const void *source, int64_t count) {                  \
        switch (to) {                                                                              \
        case DTYPE_BOOL: CONVERT(uint8_t, From, x != 0);                                           \
        case DTYPE_UINT8:                                                                          \
        case DTYPE_INT8: CONVERT(uint8_t, From, (int32_t)(value));                                 \
        case DTYPE_UINT16:                                                                         \
        case DTYPE_INT16: CONVERT(uint16_t, From, (int32_t)(value));                               \
        case DTYPE_INT32: CONVERT(int32_t, From, value);                                           \
        case DTYPE_UINT32: CONVERT(uint32_t, From, (int64_t)(value));                              \
        case DTYPE_INT64: CONVERT(int64_t, From, value);                                           \
        case DTYPE_FLOAT32: CONVERT(float, From, value);                                           \
        default: CONVERT(double, From, value);                                                     \
        }                                                                                          \
    }

DEFINE_NARROW(from_bool, uint8_t, x != 0)
DEFINE_NARROW(from_int32, int32_t, x)
DEFINE_NARROW(from_int64, int64_t, x)
DEFINE_NARROW(from_float32, float, x)
DEFINE_NARROW(from_float64, double, x)

#define TRY_AS_INT32(To)                                                                           \
    for (int64_t i = 0; i < count; i++) {                                                          \
        beyond |= source[i] - (uint64_t)INT32_MIN;                                                 \
        ((To *)target)[i] = (To)(int32_t)source[i];                                                \
    }

// Before AVX-512, only int32 converts to floats in vectors. Most int64 would fit one.
static void from_int64_in_lanes(void *target, DType to, const void *integers, int64_t count) {
    const int64_t *source = integers;
    uint64_t beyond = 0;
    if (VECTOR_BYTES == 32 && to == DTYPE_FLOAT32)
        TRY_AS_INT32(float)
    else if (VECTOR_BYTES == 32 && to == DTYPE_FLOAT64)
        TRY_AS_INT32(double)
    else
        beyond = UINT64_MAX;
    if (beyond >> 32)
        from_int64(target, to, source, count);
}

static bool is_small_float(DType dtype) { return is_floating(dtype) && dtype_size(dtype) < 4; }

// Converts contiguous real numbers if one loop can.
static bool convert_directly(void *target, DType to, const void *source, DType from,
                             int64_t count) {
    if (from != arithmetic_dtype(from)) {
        if (to != arithmetic_dtype(from))
            return false;
        widen(target, source, from, count);
    } else if (is_small_float(to)) {
        if (from != DTYPE_FLOAT32)
            return false;
        narrow_float(target, to, source, count);
    } else {
        (from == DTYPE_FLOAT32   ? from_float32
         : from == DTYPE_FLOAT64 ? from_float64
         : from == DTYPE_INT64   ? from_int64_in_lanes
         : from == DTYPE_INT32   ? from_int32
                                 : from_bool)(target, to, source, count);
    }
    return true;
}

// With a step that is known, the loop vectorises. Unrolled, its speed does not hang on its address.
#define MOVE_IF_STEP(Type, step)                                                                   \
    if (target_stride == sizeof(Type) && source_stride == (step) * (int64_t)sizeof(Type)) {        \
        Type first = *(const Type *)source;                                                        \
        _Pragma("GCC unroll 4") for (int64_t i = 0; i < count; i++)((Type *)target)[i] =           \
            (step) ? ((const Type *)source)[i * (step)] : first;                                   \
        return;                                                                                    \
    }

#define MOVE(Type)                                                                                 \
    MOVE_IF_STEP(Type, 0)                                                                          \
    MOVE_IF_STEP(Type, -1)                                                                         \
    MOVE_IF_STEP(Type, 2)                                                                          \
    _Pragma("GCC unroll 4") for (int64_t i = 0; i < count; i++) *                                  \
        (Type *)(target + i * target_stride) = *(const Type *)(source + i * source_stride);        \
    return

// memmove takes the processor's string instruction for a few kilobytes. On AMD's that is ten times
// slower when the target lies just past the source within a page, as it does after a small shift.
static void move_bytes(char *target, const char *source, int64_t count) {
    typedef char Vector __attribute__((vector_size(VECTOR_BYTES), aligned(1)));
    uintptr_t gap = (uintptr_t)target - (uintptr_t)source;
    if ((gap % 32 || count <= 256) && gap >= (uintptr_t)count)
        for (; count >= VECTOR_BYTES;
             count -= VECTOR_BYTES, target += VECTOR_BYTES, source += VECTOR_BYTES)
            *(Vector *)target = *(const Vector *)source;
    if (count)
        memmove(target, source, count);
}

static void move(char *target, int64_t target_stride, const char *source, int64_t source_stride,
                 int64_t size, int64_t count) {
    typedef struct {
        uint64_t halves[2];
    } Wide;
    if (count == 0)
        return;
    if (target_stride == size && source_stride == size) {
        move_bytes(target, source, count * size);
        return;
    }
    switch (size) {
    case 1: MOVE(uint8_t);
    case 2: MOVE(uint16_t);
    case 4: MOVE(uint32_t);
    case 8: MOVE(uint64_t);
    default: MOVE(Wide);
    }
}

static void cast(char *target, DType to, int64_t target_stride, const char *source, DType from,
                 int64_t source_stride, int64_t count);

static void cast_through(DType middle, char *target, DType to, int64_t target_stride,
                         const char *source, DType from, int64_t source_stride, int64_t count) {
    _Alignas(64) char buffer[BLOCK * sizeof(double)];
    int64_t size = dtype_size(middle);
    for (int64_t done = 0; done < count; done += BLOCK) {
        int64_t length = min_int(BLOCK, count - done);
        cast(buffer, middle, size, source + done * source_stride, from, source_stride, length);
        cast(target + done * target_stride, to, target_stride, buffer, middle, size, length);
    }
}

#define PAIR_WITH_ZEROS(Type)                                                                      \
    SIMD for (int64_t i = 0; i < count; i++) {                                                     \
        ((Type *)target)[2 * i] = ((const Type *)source)[i];                                       \
        ((Type *)target)[2 * i + 1] = 0;                                                           \
    }                                                                                              \
    return

static void pair_with_zeros(void *target, const void *source, int64_t size, int64_t count) {
    switch (size) {
    case 2: PAIR_WITH_ZEROS(uint16_t);
    case 4: PAIR_WITH_ZEROS(uint32_t);
    default: PAIR_WITH_ZEROS(uint64_t);
    }
}

static void cast_complex(char *target, DType to, int64_t target_stride, const char *source,
                         DType from, int64_t source_stride, int64_t count) {
    static const double zero[2] = {0};
    DType to_part = real_dtype(to), from_part = real_dtype(from);
    if (is_complex(to) && target_stride == dtype_size(to) && source_stride == dtype_size(from)) {
        if (is_complex(from)) {
            cast(target, to_part, target_stride / 2, source, from_part, source_stride / 2,
                 2 * count);
            return;
        }
        if (from != to_part) {
            cast_through(to_part, target, to, target_stride, source, from, source_stride, count);
            return;
        }
        pair_with_zeros(target, source, dtype_size(from), count);
        return;
    }
    cast(target, to_part, target_stride, source, from_part, source_stride, count);
    if (!is_complex(to))
        return;
    target += dtype_size(to_part);
    if (is_complex(from))
        cast(target, to_part, target_stride, source + dtype_size(from_part), from_part,
             source_stride, count);
    else
        move(target, target_stride, (const char *)zero, 0, dtype_size(to_part), count);
}

static void cast(char *target, DType to, int64_t target_stride, const char *source, DType from,
                 int64_t source_stride, int64_t count) {
    DType middle;
    if (to == from) {
        move(target, target_stride, source, source_stride, dtype_size(to), count);
        return;
    }
    if (to == DTYPE_UINT64 || from == DTYPE_UINT64 || (is_complex(from) && to == DTYPE_BOOL)) {
        for (int64_t i = 0; i < count; i++)
            scalar_store(target + i * target_stride, to,
                         scalar_load(source + i * source_stride, from));
        return;
    }
    if (is_complex(to) || is_complex(from)) {
        cast_complex(target, to, target_stride, source, from, source_stride, count);
        return;
    }
    if (source_stride == 0) {
        _Alignas(8) char value[16];
        cast(value, to, dtype_size(to), source, from, dtype_size(from), 1);
        move(target, target_stride, value, 0, dtype_size(to), count);
        return;
    }
    if (source_stride != dtype_size(from))
        middle = from;
    else if (target_stride != dtype_size(to))
        middle = to;
    else if (convert_directly(target, to, source, from, count))
        return;
    else
        middle = from == arithmetic_dtype(from) ? DTYPE_FLOAT32 : arithmetic_dtype(from);
    cast_through(middle, target, to, target_stride, source, from, source_stride, count);
}

// Converts `count` elements. Strides are in bytes, and the source's may be 0.
ROUTINE(void, cast_strided, void *target, DType to, int64_t target_stride, const void *source,
        DType from, int64_t source_stride, int64_t count) {
    cast(target, to, target_stride, source, from, source_stride, count);
}

// Writes one element `count` times. The target has room up to the next multiple of 256 bytes.
ROUTINE(void, repeat, char *target, DType to, const void *source, DType from, int64_t count) {
    typedef uint64_t Words __attribute__((vector_size(VECTOR_BYTES), aligned(1)));
    int64_t size = dtype_size(to);
    if (size != 4 && size != 8) {
        cast(target, to, size, source, from, 0, count);
        return;
    }
    _Alignas(8) char value[8];
    if (to != from) {
        cast(value, to, size, source, from, dtype_size(from), 1);
        source = value;
    }
    uint64_t word =
        size == 4 ? *(const uint32_t *)source * 0x100000001u : *(const uint64_t *)source;
    Words words = word + (Words){0};
    for (char *end = target + count * size; target < end; target += 4 * VECTOR_BYTES)
        for (int i = 0; i < 4; i++)
            ((Words *)target)[i] = words;
}

// Converts `count` contiguous elements.
ROUTINE(void, cast, void *target, DType to, const void *source, DType from, int64_t count) {
    cast(target, to, dtype_size(to), source, from, dtype_size(from), count);
}
