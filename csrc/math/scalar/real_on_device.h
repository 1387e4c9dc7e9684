// CUDA's side of real.h, in C++: the compiler's built-in functions, which are overloaded.
#pragma once

// As on the host, whatever is not a float counts as a double.
INLINE float as_real(float x) { return x; }
template <class T> INLINE double as_real(T x) { return (double)x; }

template <class F, class D> INLINE F *pick_real(float, F *for_float, D *) { return for_float; }
template <class F, class D> INLINE D *pick_real(double, F *, D *for_double) { return for_double; }
#define FOR_REAL(x, for_float, for_double) pick_real(as_real(x), for_float, for_double)

#define CALL_UNARY(name, x) name(as_real(x))
#define CALL_BINARY(name, x, y) name(as_real(x), (decltype(as_real(x)))(y))
#define THIRD_OF(a, b, third, ...) third
#define CALL_LIBRARY(name, ...)                                                                    \
    THIRD_OF(__VA_ARGS__, CALL_BINARY, CALL_UNARY, )(::name, __VA_ARGS__)
#define CALL_EXACT CALL_LIBRARY
#define CALL_OWN CALL_LIBRARY
#define CALL_COMMON CALL_LIBRARY

#define UNROLLED

template <class T> INLINE T fused(T a, T b, T c) { return fma(a, b, c); }
#define mt_fma(a, b, c) fused<decltype(as_real((a) * (b) + (c)))>(a, b, c)
#define mt_lgamma(x) lgamma((double)(x))

template <class T> INLINE T bell(T x) { return exp(T(-0.5) * x * x); }
template <class T> INLINE T normal_cdf(T x) { return T(0.5) * erfc(x * T(-M_SQRT1_2)); }
template <class T> INLINE T gelu(T x) { return x * normal_cdf(x); }
