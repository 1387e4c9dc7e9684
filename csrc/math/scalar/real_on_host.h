// The CPU's side of real.h. The float functions, and the common double ones, are inline and
// branch-free, so that loops vectorise. Each states its error in units in the last place, and
// tests/math/test_accuracy.py measures it. The other double functions are libm's.
#pragma once

#define FOR_REAL(x, for_float, for_double) _Generic((x), float: for_float, default: for_double)

#define CALL_EXACT(name, x, ...)                                                                   \
    FOR_REAL(x, __builtin_##name##f, __builtin_##name)(x, ##__VA_ARGS__)
#define CALL_LIBRARY(name, x, ...) FOR_REAL(x, name##_float, name)(x, ##__VA_ARGS__)
#define CALL_OWN(name, x, ...) FOR_REAL(x, name##_float, name##_double)(x, ##__VA_ARGS__)

// Put before a loop of a fixed length, so that the loop around it can be vectorised.
#define UNROLLED _Pragma("GCC unroll 64")

// a * b + c, rounded once where the processor can.
#if defined(__FMA__) || defined(__aarch64__)
#define HAS_FMA
#define mt_fma(a, b, c) FOR_REAL((a) * (b) + (c), __builtin_fmaf, __builtin_fma)(a, b, c)
#define CALL_COMMON CALL_OWN
#else
#define mt_fma(a, b, c) ((a) * (b) + (c))
#define CALL_COMMON CALL_LIBRARY
#endif

// lgamma itself writes to a global.
#define mt_lgamma(x) lgamma_r(x, &(int){0})

#include "math/scalar/exp_log.h"

#include "math/scalar/circular.h"
#ifdef HAS_FMA
#include "math/scalar/doubles.h"
#endif
#include "math/scalar/erf.h"
