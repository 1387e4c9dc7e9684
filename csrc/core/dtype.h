// Element types and their promotion rules.
#pragma once

#include "core/common.h"

typedef enum __attribute__((packed)) {
    DTYPE_NONE, // an optional dtype that was not given
    DTYPE_BOOL,
    DTYPE_UINT8,
    DTYPE_INT8,
    DTYPE_INT16,
    DTYPE_INT32,
    DTYPE_INT64,
    DTYPE_UINT16,
    DTYPE_UINT32,
    DTYPE_UINT64,
    DTYPE_FLOAT16,
    DTYPE_BFLOAT16,
    DTYPE_FLOAT32,
    DTYPE_FLOAT64,
    DTYPE_COMPLEX32,
    DTYPE_COMPLEX64,
    DTYPE_COMPLEX128,
    DTYPE_FLOAT8_E4M3FN,
    DTYPE_FLOAT8_E5M2,
    DTYPE_COUNT,
} DType;

// Ordered, so that a higher kind wins a promotion, and usable as a set.
typedef enum __attribute__((packed)) {
    KIND_BOOL = 1,
    KIND_INTEGER = 2,
    KIND_FLOATING = 4,
    KIND_COMPLEX = 8,
} Kind;

typedef struct {
    const char *name;
    const char *legacy_name; // "Float", as in FloatStorage
    uint8_t size;
    Kind kind;
    bool is_signed;
    bool storage_only; // can be stored, copied and cast, but has no arithmetic
    DType arithmetic;  // the type that loops compute in
} DTypeInfo;

// Device code sees only the types.
#ifndef __cplusplus

extern const DTypeInfo dtype_info[DTYPE_COUNT];
extern DType default_dtype;

static inline const char *dtype_name(DType d) { return dtype_info[d].name; }
static inline int64_t dtype_size(DType d) { return dtype_info[d].size; }
static inline Kind dtype_kind(DType d) { return dtype_info[d].kind; }
static inline DType arithmetic_dtype(DType d) { return dtype_info[d].arithmetic; }
static inline bool is_integer(DType d) { return dtype_kind(d) == KIND_INTEGER; }
static inline bool is_floating(DType d) { return dtype_kind(d) == KIND_FLOATING; }
static inline bool is_complex(DType d) { return dtype_kind(d) == KIND_COMPLEX; }
static inline bool is_inexact(DType d) { return dtype_kind(d) >= KIND_FLOATING; }
static inline bool is_16_bit_float(DType d) { return d == DTYPE_FLOAT16 || d == DTYPE_BFLOAT16; }
static inline DType dtype_or(DType given, DType fallback) { return given ? given : fallback; }

// Whether a result of type `from` may be written to `to`: its kind must not drop.
static inline bool can_cast(DType from, DType to) { return dtype_kind(from) <= dtype_kind(to); }

DType real_dtype(DType dtype);
DType complex_dtype(DType dtype);       // DTYPE_NONE for integers
DType default_dtype_of(Kind kind);      // the dtype that a Python number of this kind gets
DType promote_dtypes(DType a, DType b); // DTYPE_NONE where there is no common type

// Promotion between operands of different standing, such as a tensor and a Python number: the
// minor one counts only if it is of a higher kind. Either may be DTYPE_NONE, for absent.
DType promote_minor(DType major, DType minor);

#endif // __cplusplus
