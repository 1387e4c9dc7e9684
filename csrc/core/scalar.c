#include "core/scalar.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "core/small_floats.h"

static bool both_exact(Scalar a, Scalar b) { return (a.kind | b.kind) < KIND_FLOATING; }
static bool either_complex(Scalar a, Scalar b) { return (a.kind | b.kind) & KIND_COMPLEX; }

Scalar scalar_add(Scalar a, Scalar b) {
    if (both_exact(a, b))
        return scalar_int(a.integer + b.integer);
    double real = scalar_as_double(a) + scalar_as_double(b);
    return either_complex(a, b) ? scalar_complex(real, a.imag + b.imag) : scalar_float(real);
}

Scalar scalar_sub(Scalar a, Scalar b) { return scalar_add(a, scalar_neg(b)); }

Scalar scalar_mul(Scalar a, Scalar b) {
    if (both_exact(a, b))
        return scalar_int(a.integer * b.integer);
    double x = scalar_as_double(a), y = scalar_as_double(b);
    if (!either_complex(a, b))
        return scalar_float(x * y);
    return scalar_complex(x * y - a.imag * b.imag, x * b.imag + y * a.imag);
}

Scalar scalar_div(Scalar a, Scalar b) {
    double y = scalar_as_double(b);
    if (!either_complex(a, b))
        return scalar_float(scalar_as_double(a) / y);
    double norm = y * y + b.imag * b.imag;
    return scalar_mul(a, scalar_complex(y / norm, -b.imag / norm));
}

Scalar scalar_neg(Scalar a) {
    if (a.kind < KIND_FLOATING)
        return scalar_int(-a.integer);
    return a.kind == KIND_COMPLEX ? scalar_complex(-a.real, -a.imag) : scalar_float(-a.real);
}

Scalar scalar_conj(Scalar a) {
    return a.kind == KIND_COMPLEX ? scalar_complex(a.real, -a.imag) : a;
}

#define AS(type) (*(type *)element)

Scalar scalar_load(const void *element, DType dtype) {
    switch (dtype) {
    case DTYPE_BOOL: return scalar_bool(AS(const uint8_t) != 0);
    case DTYPE_UINT8: return scalar_int(AS(const uint8_t));
    case DTYPE_INT8: return scalar_int(AS(const int8_t));
    case DTYPE_INT16: return scalar_int(AS(const int16_t));
    case DTYPE_INT32: return scalar_int(AS(const int32_t));
    case DTYPE_INT64: return scalar_int(AS(const int64_t));
    case DTYPE_UINT16: return scalar_int(AS(const uint16_t));
    case DTYPE_UINT32: return scalar_int(AS(const uint32_t));
    case DTYPE_UINT64: {
        Scalar value = scalar_int(AS(const int64_t));
        value.above_int64 = value.integer < 0;
        return value;
    }
    case DTYPE_FLOAT16: return scalar_float(float16_to_float(AS(const uint16_t)));
    case DTYPE_BFLOAT16: return scalar_float(bfloat16_to_float(AS(const uint16_t)));
    case DTYPE_FLOAT32: return scalar_float(AS(const float));
    case DTYPE_FLOAT64: return scalar_float(AS(const double));
    case DTYPE_FLOAT8_E4M3FN: return scalar_float(float8_e4m3fn_to_float(AS(const uint8_t)));
    case DTYPE_FLOAT8_E5M2: return scalar_float(float8_e5m2_to_float(AS(const uint8_t)));
    default: {
        DType part = real_dtype(dtype);
        const char *imag = (const char *)element + dtype_size(part);
        return scalar_complex(scalar_load(element, part).real, scalar_load(imag, part).real);
    }
    }
}

void scalar_store(void *element, DType dtype, Scalar value) {
    double real = scalar_as_double(value);
    switch (dtype) {
    case DTYPE_BOOL: AS(uint8_t) = !scalar_equals(value, 0); break;
    case DTYPE_UINT8:
    case DTYPE_INT8: AS(uint8_t) = (uint8_t)scalar_as_int(value); break;
    case DTYPE_UINT16:
    case DTYPE_INT16: AS(uint16_t) = (uint16_t)scalar_as_int(value); break;
    case DTYPE_UINT32:
    case DTYPE_INT32: AS(uint32_t) = (uint32_t)scalar_as_int(value); break;
    case DTYPE_INT64: AS(int64_t) = scalar_as_int(value); break;
    case DTYPE_UINT64:
        AS(uint64_t) = value.kind >= KIND_FLOATING && real > 0 ? (uint64_t)real
                                                               : (uint64_t)scalar_as_int(value);
        break;
    case DTYPE_FLOAT16: AS(uint16_t) = float_to_float16((float)real); break;
    case DTYPE_BFLOAT16: AS(uint16_t) = float_to_bfloat16((float)real); break;
    case DTYPE_FLOAT32: AS(float) = (float)real; break;
    case DTYPE_FLOAT64: AS(double) = real; break;
    case DTYPE_FLOAT8_E4M3FN: AS(uint8_t) = float_to_float8_e4m3fn((float)real); break;
    case DTYPE_FLOAT8_E5M2: AS(uint8_t) = float_to_float8_e5m2((float)real); break;
    default: {
        DType part = real_dtype(dtype);
        scalar_store(element, part, scalar_float(real));
        scalar_store((char *)element + dtype_size(part), part, scalar_float(value.imag));
    }
    }
}

static double largest_finite(DType dtype) {
    switch (dtype) {
    case DTYPE_FLOAT16: return 65504;
    case DTYPE_BFLOAT16: return 0x1.FEp127;
    case DTYPE_FLOAT32: return FLT_MAX;
    case DTYPE_FLOAT8_E4M3FN: return 448;
    case DTYPE_FLOAT8_E5M2: return 57344;
    default: return DBL_MAX;
    }
}

static bool fits_integer(Scalar value, DType dtype) {
    bool is_signed = dtype_info[dtype].is_signed;
    int bits = 8 * (int)dtype_size(dtype) - is_signed;
    if (value.kind >= KIND_FLOATING) {
        double limit = ldexp(1, bits);
        return value.real >= (is_signed ? -limit : 0) && value.real <= limit - 1;
    }
    if (value.above_int64 || bits >= 63)
        return !value.above_int64 || !is_signed;
    // A negative number may wrap into an unsigned type, so that -1 means all bits set.
    int64_t largest = ((int64_t)1 << bits) - 1;
    return value.integer <= largest && value.integer >= -largest - is_signed;
}

bool scalar_fits(Scalar value, DType dtype) {
    if (dtype == DTYPE_BOOL)
        return true;
    if (value.imag != 0 && !is_complex(dtype))
        return false;
    if (is_integer(dtype))
        return fits_integer(value, dtype);
    double real = fabs(scalar_as_double(value)), imag = fabs(value.imag);
    double limit = largest_finite(real_dtype(dtype));
    return !(isfinite(real) && real > limit) && !(isfinite(imag) && imag > limit);
}

Text scalar_text(Scalar value) {
    Text out;
    if (value.kind == KIND_COMPLEX)
        snprintf(out.text, sizeof out.text, "(%g%+gj)", value.real, value.imag);
    else if (value.kind == KIND_FLOATING || value.above_int64)
        snprintf(out.text, sizeof out.text, "%g", scalar_as_double(value));
    else
        snprintf(out.text, sizeof out.text, "%" PRId64, value.integer);
    return out;
}
