// The mt_* functions of a float or a double. This header and complex.h are the only ones in
// csrc/math that need C rather than C++: a CUDA back end replaces them.
//
// Doubles go to libm. The float functions are inline and branch-free, so that loops vectorise, and
// each states its error in units in the last place. tests/math/test_accuracy.py measures it.
#pragma once

#include <math.h>

#include "core/small_floats.h"

#define FOR_REAL(x, for_float, for_double) _Generic((x), float: for_float, default: for_double)

// In a POINTWISE body, a constant must not widen float arithmetic to double.
#define REAL(constant) ((real)(constant))

#define mt_abs(x) FOR_REAL(x, __builtin_fabsf, __builtin_fabs)(x)
#define mt_sqrt(x) FOR_REAL(x, __builtin_sqrtf, __builtin_sqrt)(x)
#define mt_floor(x) FOR_REAL(x, __builtin_floorf, __builtin_floor)(x)
#define mt_ceil(x) FOR_REAL(x, __builtin_ceilf, __builtin_ceil)(x)
#define mt_trunc(x) FOR_REAL(x, __builtin_truncf, __builtin_trunc)(x)
#define mt_rint(x) FOR_REAL(x, __builtin_rintf, __builtin_rint)(x)
#define mt_copysign(x, y) FOR_REAL(x, __builtin_copysignf, __builtin_copysign)(x, y)
#define mt_fmod(x, y) FOR_REAL(x, fmodf, fmod)(x, y)

// a * b + c, rounded once where the processor can.
#if defined(__FMA__) || defined(__aarch64__)
#define mt_fma(a, b, c) FOR_REAL((a) * (b) + (c), __builtin_fmaf, __builtin_fma)(a, b, c)
#else
#define mt_fma(a, b, c) ((a) * (b) + (c))
#endif

#define mt_isnan(x) ((x) != (x))
#define mt_isinf(x) (mt_abs(x) == INFINITY)

// NaN if either is.
#define mt_max(a, b) (mt_isnan(a) || (a) > (b) ? (a) : (b))
#define mt_min(a, b) (mt_isnan(a) || (a) < (b) ? (a) : (b))

#include "math/scalar/exp_log.h"

#include "math/scalar/circular.h"
#include "math/scalar/erf.h"

#define mt_exp(x) FOR_REAL(x, exp_float, exp)(x)
#define mt_exp2(x) FOR_REAL(x, exp2_float, exp2)(x)
#define mt_expm1(x) FOR_REAL(x, expm1_float, expm1)(x)
#define mt_log(x) FOR_REAL(x, log_float, log)(x)
#define mt_log2(x) FOR_REAL(x, log2_float, log2)(x)
#define mt_log10(x) FOR_REAL(x, log10_float, log10)(x)
#define mt_log1p(x) FOR_REAL(x, log1p_float, log1p)(x)
#define mt_sinh(x) FOR_REAL(x, sinh_float, sinh)(x)
#define mt_cosh(x) FOR_REAL(x, cosh_float, cosh)(x)
#define mt_tanh(x) FOR_REAL(x, tanh_float, tanh)(x)
#define mt_asinh(x) FOR_REAL(x, asinh_float, asinh)(x)
#define mt_acosh(x) FOR_REAL(x, acosh_float, acosh)(x)
#define mt_atanh(x) FOR_REAL(x, atanh_float, atanh)(x)
#define mt_sin(x) FOR_REAL(x, sin_float, sin)(x)
#define mt_cos(x) FOR_REAL(x, cos_float, cos)(x)
#define mt_tan(x) FOR_REAL(x, tan_float, tan)(x)
#define mt_asin(x) FOR_REAL(x, asin_float, asin)(x)
#define mt_acos(x) FOR_REAL(x, acos_float, acos)(x)
#define mt_atan(x) FOR_REAL(x, atan_float, atan)(x)
#define mt_erf(x) FOR_REAL(x, erf_float, erf)(x)
#define mt_erfc(x) FOR_REAL(x, erfc_float, erfc)(x)
#define mt_pow(x, y) FOR_REAL(x, pow_float, pow)(x, y)
#define mt_atan2(x, y) FOR_REAL(x, atan2_float, atan2)(x, y)
#define mt_hypot(x, y) FOR_REAL(x, hypot_float, hypot)(x, y)
#define mt_erfinv(x) FOR_REAL(x, erfinv_float, erfinv_double)(x)
#define mt_bell(x) FOR_REAL(x, bell_float, bell_double)(x)
#define mt_normal_cdf(x) FOR_REAL(x, normal_cdf_float, normal_cdf_double)(x)
#define mt_gelu(x) FOR_REAL(x, gelu_float, gelu_double)(x)
#define mt_sigmoid(x) (1 / (1 + mt_exp(-(x))))

// lgamma itself writes to a global.
#define mt_lgamma(x) lgamma_r(x, &(int){0})
