// Conversion between dtypes. Each source is widened to its arithmetic type and narrowed from there,
// so there are loops per arithmetic type and none per pair.
#include "generated/cpu/vector/cast.h"

#include "core/small_floats.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

enum { BLOCK = 512 };

#define CONVERT(To, From, expression)                                                              \
    SIMD for (int64_t i = 0; i < count; i++) {                                                     \
        From x = ((const From *)source)[i];                                                        \
        ((To *)target)[i] = (To)(expression);                                                      \
    }                                                                                              \
    return

static void widen_float16(float *target, const uint16_t *source, int64_t count) {
#ifdef __F16C__
    for (; count >= 8; count -= 8, source += 8, target += 8)
        _mm256_storeu_ps(target, _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)source)));
#endif
    CONVERT(float, uint16_t, float16_to_float(x));
}

static void narrow_float16(uint16_t *target, const float *source, int64_t count) {
#ifdef __F16C__
    for (; count >= 8; count -= 8, source += 8, target += 8)
        _mm_storeu_si128((__m128i *)target,
                         _mm256_cvtps_ph(_mm256_loadu_ps(source), _MM_FROUND_TO_NEAREST_INT));
#endif
    CONVERT(uint16_t, float, float_to_float16(x));
}

// Converts `from` to its arithmetic type.
static void widen(void *target, const void *source, DType from, int64_t count) {
    switch (from) {
    case DTYPE_UINT8: CONVERT(int32_t, uint8_t, x);
    case DTYPE_INT8: CONVERT(int32_t, int8_t, x);
    case DTYPE_INT16: CONVERT(int32_t, int16_t, x);
    case DTYPE_UINT16: CONVERT(int32_t, uint16_t, x);
    case DTYPE_UINT32: CONVERT(int64_t, uint32_t, x);
    case DTYPE_BFLOAT16: CONVERT(float, uint16_t, bfloat16_to_float(x));
    case DTYPE_FLOAT8_E4M3FN: CONVERT(float, uint8_t, float8_e4m3fn_to_float(x));
    case DTYPE_FLOAT8_E5M2: CONVERT(float, uint8_t, float8_e5m2_to_float(x));
    default: widen_float16(target, source, count);
    }
}

// Converts float32 to one of the floats that compute in it.
static void narrow_float(void *target, DType to, const void *source, int64_t count) {
    switch (to) {
    case DTYPE_BFLOAT16: CONVERT(uint16_t, float, float_to_bfloat16(x));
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
         : from == DTYPE_INT64   ? from_int64
         : from == DTYPE_INT32   ? from_int32
                                 : from_bool)(target, to, source, count);
    }
    return true;
}

#define MOVE(Type)                                                                                 \
    if (source_stride == 0 && target_stride == sizeof(Type)) {                                     \
        Type value = *(const Type *)source;                                                        \
        for (int64_t i = 0; i < count; i++)                                                        \
            ((Type *)target)[i] = value;                                                           \
        return;                                                                                    \
    }                                                                                              \
    for (int64_t i = 0; i < count; i++)                                                            \
        *(Type *)(target + i * target_stride) = *(const Type *)(source + i * source_stride);       \
    return

static void move(char *target, int64_t target_stride, const char *source, int64_t source_stride,
                 int64_t size, int64_t count) {
    typedef struct {
        uint64_t halves[2];
    } Wide;
    if (target_stride == size && source_stride == size) {
        memmove(target, source, count * size);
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

static void cast_complex(char *target, DType to, int64_t target_stride, const char *source,
                         DType from, int64_t source_stride, int64_t count) {
    static const double zero[2] = {0};
    DType to_part = real_dtype(to), from_part = real_dtype(from);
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

// Converts `count` contiguous elements.
ROUTINE(void, cast, void *target, DType to, const void *source, DType from, int64_t count) {
    cast(target, to, dtype_size(to), source, from, dtype_size(from), count);
}
