// The CPU's side of real.h. Doubles go to libm. The float functions are inline and branch-free, so
// that loops vectorise, and each states its error in units in the last place.
// tests/math/test_accuracy.py measures it.
#pragma once

#define FOR_REAL(x, for_float, for_double) _Generic((x), float: for_float, default: for_double)

#define CALL_EXACT(name, x, ...)                                                                   \
    FOR_REAL(x, __builtin_##name##f, __builtin_##name)(x, ##__VA_ARGS__)
#define CALL_LIBRARY(name, x, ...) FOR_REAL(x, name##_float, name)(x, ##__VA_ARGS__)
#define CALL_OWN(name, x) FOR_REAL(x, name##_float, name##_double)(x)

// a * b + c, rounded once where the processor can.
#if defined(__FMA__) || defined(__aarch64__)
#define mt_fma(a, b, c) FOR_REAL((a) * (b) + (c), __builtin_fmaf, __builtin_fma)(a, b, c)
#else
#define mt_fma(a, b, c) ((a) * (b) + (c))
#endif

// lgamma itself writes to a global.
#define mt_lgamma(x) lgamma_r(x, &(int){0})

#include "math/scalar/exp_log.h"

#include "math/scalar/circular.h"
#include "math/scalar/erf.h"
