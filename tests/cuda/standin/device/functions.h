// CUDA's mathematical functions. libm has most of them, and driver/functions.cpp the rest.
#pragma once

// `parameters` is written in terms of T. A C name and two overloads cost no function body.
#define OVERLOADS(prefix, name, parameters)                                                        \
    extern "C" double name parameters(double) __asm__(prefix #name);                               \
    extern "C" float name##f parameters(float) __asm__(prefix #name "f");                          \
    float name parameters(float) __asm__(prefix #name "f");
#define ONE(T) (T)
#define TWO(T) (T, T)
#define THREE(T) (T, T, T)
#define WITH_INT(T) (T, int)
#define WITH_INT_OUT(T) (T, int *)
#define WITH_OUT(T) (T, T *)
#define LIBM(name) OVERLOADS("", name, ONE)
#define OURS(name) OVERLOADS("standin_", name, ONE)

// clang-format off
LIBM(acos) LIBM(acosh) LIBM(asin) LIBM(asinh) LIBM(atan) LIBM(atanh) LIBM(cbrt) LIBM(ceil) LIBM(cos)
LIBM(cosh) LIBM(erf) LIBM(erfc) LIBM(exp) LIBM(exp10) LIBM(exp2) LIBM(expm1) LIBM(fabs) LIBM(floor)
LIBM(j0) LIBM(j1) LIBM(lgamma) LIBM(log) LIBM(log10) LIBM(log1p) LIBM(log2) LIBM(logb)
LIBM(nearbyint) LIBM(rint) LIBM(round) LIBM(sin) LIBM(sinh) LIBM(sqrt) LIBM(tan) LIBM(tanh)
LIBM(tgamma) LIBM(trunc) LIBM(y0) LIBM(y1)
OURS(cospi) OURS(cyl_bessel_i0) OURS(cyl_bessel_i1) OURS(erfcinv) OURS(erfcx) OURS(erfinv)
OURS(normcdf) OURS(normcdfinv) OURS(rsqrt) OURS(sinpi)
OVERLOADS("", atan2, TWO) OVERLOADS("", copysign, TWO) OVERLOADS("", fdim, TWO)
OVERLOADS("", fmax, TWO) OVERLOADS("", fmin, TWO) OVERLOADS("", fmod, TWO) OVERLOADS("", hypot, TWO)
OVERLOADS("", nextafter, TWO) OVERLOADS("", pow, TWO) OVERLOADS("", remainder, TWO)
OVERLOADS("", fma, THREE) OVERLOADS("", ldexp, WITH_INT) OVERLOADS("", scalbn, WITH_INT)
OVERLOADS("", frexp, WITH_INT_OUT) OVERLOADS("", modf, WITH_OUT)
extern "C" int ilogb(double), ilogbf(float);
int ilogb(float) __asm__("ilogbf");
// clang-format on

#undef OVERLOADS
#undef ONE
#undef TWO
#undef THREE
#undef WITH_INT
#undef WITH_INT_OUT
#undef WITH_OUT
#undef LIBM
#undef OURS

template <class T> void sincos(T x, T *sine, T *cosine) { *sine = sin(x), *cosine = cos(x); }
template <class T> void sincospi(T x, T *sine, T *cosine) { *sine = sinpi(x), *cosine = cospi(x); }
#define sincosf sincos<float>
#define sincospif sincospi<float>

template <class T> bool isnan(T x) { return __builtin_isnan(x); }
template <class T> bool isinf(T x) { return __builtin_isinf(x); }
template <class T> bool isfinite(T x) { return __builtin_isfinite(x); }
template <class T> bool signbit(T x) { return __builtin_signbit(x); }
template <class T> auto abs(T x) { return x <= 0 ? 0 - x : +x; }
// As fmin and fmax, they pass over a NaN.
template <class A, class B> auto min(A a, B b) { return b < a || a != a ? +b : +a; }
template <class A, class B> auto max(A a, B b) { return b > a || a != a ? +b : +a; }

#define __expf expf
#define __logf logf
#define __log2f log2f
#define __sinf sinf
#define __cosf cosf
#define __sincosf sincosf
#define __fmaf_rn fmaf
#define __fsqrt_rn sqrtf
#define __frcp_rn(x) (1 / (float)(x))
#define __fdividef(a, b) ((float)(a) / (float)(b))
#define __fadd_rn(a, b) ((float)(a) + (float)(b))
#define __fmul_rn(a, b) ((float)(a) * (float)(b))
#define __dadd_rn(a, b) ((double)(a) + (double)(b))
#define __dmul_rn(a, b) ((double)(a) * (double)(b))
