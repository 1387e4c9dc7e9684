#include "core/dtype.h"

DType default_dtype = DTYPE_FLOAT32;

const DTypeInfo dtype_info[DTYPE_COUNT] = {
    [DTYPE_NONE] = {"undefined", "Undefined", 0, 0, false, true, DTYPE_NONE},
    [DTYPE_BOOL] = {"bool", "Bool", 1, KIND_BOOL, false, false, DTYPE_BOOL},
    [DTYPE_UINT8] = {"uint8", "Byte", 1, KIND_INTEGER, false, false, DTYPE_INT32},
    [DTYPE_INT8] = {"int8", "Char", 1, KIND_INTEGER, true, false, DTYPE_INT32},
    [DTYPE_INT16] = {"int16", "Short", 2, KIND_INTEGER, true, false, DTYPE_INT32},
    [DTYPE_INT32] = {"int32", "Int", 4, KIND_INTEGER, true, false, DTYPE_INT32},
    [DTYPE_INT64] = {"int64", "Long", 8, KIND_INTEGER, true, false, DTYPE_INT64},
    [DTYPE_UINT16] = {"uint16", "UInt16", 2, KIND_INTEGER, false, true, DTYPE_INT32},
    [DTYPE_UINT32] = {"uint32", "UInt32", 4, KIND_INTEGER, false, true, DTYPE_INT64},
    [DTYPE_UINT64] = {"uint64", "UInt64", 8, KIND_INTEGER, false, true, DTYPE_INT64},
    [DTYPE_FLOAT16] = {"float16", "Half", 2, KIND_FLOATING, true, false, DTYPE_FLOAT32},
    [DTYPE_BFLOAT16] = {"bfloat16", "BFloat16", 2, KIND_FLOATING, true, false, DTYPE_FLOAT32},
    [DTYPE_FLOAT32] = {"float32", "Float", 4, KIND_FLOATING, true, false, DTYPE_FLOAT32},
    [DTYPE_FLOAT64] = {"float64", "Double", 8, KIND_FLOATING, true, false, DTYPE_FLOAT64},
    [DTYPE_COMPLEX32] = {"complex32", "ComplexHalf", 4, KIND_COMPLEX, true, false, DTYPE_COMPLEX64},
    [DTYPE_COMPLEX64] = {"complex64", "ComplexFloat", 8, KIND_COMPLEX, true, false,
                         DTYPE_COMPLEX64},
    [DTYPE_COMPLEX128] = {"complex128", "ComplexDouble", 16, KIND_COMPLEX, true, false,
                          DTYPE_COMPLEX128},
    [DTYPE_FLOAT8_E4M3FN] = {"float8_e4m3fn", "Float8_e4m3fn", 1, KIND_FLOATING, true, true,
                             DTYPE_FLOAT32},
    [DTYPE_FLOAT8_E5M2] = {"float8_e5m2", "Float8_e5m2", 1, KIND_FLOATING, true, true,
                           DTYPE_FLOAT32},
};

DType real_dtype(DType dtype) {
    switch (dtype) {
    case DTYPE_COMPLEX32: return DTYPE_FLOAT16;
    case DTYPE_COMPLEX64: return DTYPE_FLOAT32;
    case DTYPE_COMPLEX128: return DTYPE_FLOAT64;
    default: return dtype;
    }
}

DType complex_dtype(DType dtype) {
    switch (dtype) {
    case DTYPE_FLOAT16: return DTYPE_COMPLEX32;
    case DTYPE_BFLOAT16:
    case DTYPE_FLOAT32: return DTYPE_COMPLEX64;
    case DTYPE_FLOAT64: return DTYPE_COMPLEX128;
    default: return is_complex(dtype) ? dtype : DTYPE_NONE;
    }
}

DType default_dtype_of(Kind kind) {
    switch (kind) {
    case KIND_BOOL: return DTYPE_BOOL;
    case KIND_INTEGER: return DTYPE_INT64;
    case KIND_FLOATING: return default_dtype;
    default: return complex_dtype(default_dtype);
    }
}

DType promote_dtypes(DType a, DType b) {
    if (a == b)
        return a;
    if (dtype_kind(a) > dtype_kind(b))
        return promote_dtypes(b, a);
    if (dtype_info[b].storage_only)
        return DTYPE_NONE;
    if (dtype_info[a].storage_only)
        return is_integer(a) && is_floating(b) ? b : DTYPE_NONE;
    if (is_complex(b) && is_inexact(a))
        return complex_dtype(promote_dtypes(real_dtype(a), real_dtype(b)));
    if (dtype_kind(a) != dtype_kind(b))
        return b;
    if (dtype_size(a) == dtype_size(b)) // uint8 with int8, or float16 with bfloat16
        return is_integer(a) ? DTYPE_INT16 : DTYPE_FLOAT32;
    return dtype_size(a) > dtype_size(b) ? a : b;
}

DType promote_minor(DType major, DType minor) {
    if (dtype_kind(minor) <= dtype_kind(major))
        return major;
    return is_floating(major) ? complex_dtype(major) : minor;
}
