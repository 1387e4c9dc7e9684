// The mt_* functions of a float or a double, for both devices. The first argument picks the type.
#pragma once

#include <math.h>

#include "core/small_floats.h"

// In a POINTWISE body, a constant must not widen float arithmetic to double.
#define REAL(constant) ((real)(constant))

#define mt_abs(x) CALL_EXACT(fabs, x)
#define mt_sqrt(x) CALL_EXACT(sqrt, x)
#define mt_floor(x) CALL_EXACT(floor, x)
#define mt_ceil(x) CALL_EXACT(ceil, x)
#define mt_trunc(x) CALL_EXACT(trunc, x)
#define mt_rint(x) CALL_EXACT(rint, x)
#define mt_copysign(x, y) CALL_EXACT(copysign, x, y)
#define mt_fmod(x, y) CALL_EXACT(fmod, x, y)
#define mt_nextafter(x, y) CALL_EXACT(nextafter, x, y)

#define mt_exp(x) CALL_COMMON(exp, x)
#define mt_exp2(x) CALL_COMMON(exp2, x)
#define mt_expm1(x) CALL_COMMON(expm1, x)
#define mt_log(x) CALL_COMMON(log, x)
#define mt_log2(x) CALL_LIBRARY(log2, x)
#define mt_log10(x) CALL_LIBRARY(log10, x)
#define mt_log1p(x) CALL_COMMON(log1p, x)
#define mt_sinh(x) CALL_COMMON(sinh, x)
#define mt_cosh(x) CALL_COMMON(cosh, x)
#define mt_tanh(x) CALL_COMMON(tanh, x)
#define mt_asinh(x) CALL_LIBRARY(asinh, x)
#define mt_acosh(x) CALL_LIBRARY(acosh, x)
#define mt_atanh(x) CALL_COMMON(atanh, x)
#define mt_sin(x) CALL_LIBRARY(sin, x)
#define mt_cos(x) CALL_LIBRARY(cos, x)
#define mt_tan(x) CALL_LIBRARY(tan, x)
#define mt_asin(x) CALL_COMMON(asin, x)
#define mt_acos(x) CALL_COMMON(acos, x)
#define mt_atan(x) CALL_COMMON(atan, x)
#define mt_erf(x) CALL_COMMON(erf, x)
#define mt_erfc(x) CALL_COMMON(erfc, x)
#define mt_pow(x, y) CALL_LIBRARY(pow, x, y)
#define mt_atan2(x, y) CALL_COMMON(atan2, x, y)
#define mt_hypot(x, y) CALL_COMMON(hypot, x, y)

#define mt_erfinv(x) CALL_OWN(erfinv, x)
#define mt_bell(x) CALL_OWN(bell, x)
#define mt_normal_cdf(x) CALL_OWN(normal_cdf, x)
#define mt_gelu(x) CALL_OWN(gelu, x)
#define mt_sigmoid(x) (1 / (1 + mt_exp(-(x))))

#define mt_isnan(x) ((x) != (x))
#define mt_isinf(x) (mt_abs(x) == INFINITY)

// NaN if either is.
#define mt_max(a, b) (mt_isnan(a) || (a) > (b) ? (a) : (b))
#define mt_min(a, b) (mt_isnan(a) || (a) < (b) ? (a) : (b))

#ifdef __cplusplus
#include "math/scalar/real_on_device.h"
#endif

#ifndef __cplusplus
#include "math/scalar/real_on_host.h"
#endif // __cplusplus
