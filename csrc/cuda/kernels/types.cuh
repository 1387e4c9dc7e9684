// A C++ type for each dtype, under the dtype's name, and the conversions between them.
#pragma once

#include "math/scalar/complex.h"

typedef uint8_t uint8;
typedef int8_t int8;
typedef int16_t int16;
typedef int32_t int32;
typedef int64_t int64;
typedef uint16_t uint16;
typedef uint32_t uint32;
typedef uint64_t uint64;
typedef float float32;
typedef double float64;

// clang-format off
struct undefined {}; // DTYPE_NONE: an operand that is absent
struct float16 { uint16_t bits; };
struct bfloat16 { uint16_t bits; };
struct float8_e4m3fn { uint8_t bits; };
struct float8_e5m2 { uint8_t bits; };
struct complex32 { float16 re, im; };
// clang-format on

template <class A, class B> constexpr bool is_same = false;
template <class A> constexpr bool is_same<A, A> = true;
template <class T, class... Others> constexpr bool is_one_of = (is_same<T, Others> || ...);
template <class T> constexpr bool is_complex_type = is_one_of<T, complex32, complex64, complex128>;

// widen(x) is x in the type that it computes in, as dtype_info has it.
template <class T> INLINE T widen(T x) { return x; }
INLINE int32 widen(uint8 x) { return x; }
INLINE int32 widen(int8 x) { return x; }
INLINE int32 widen(int16 x) { return x; }
INLINE int32 widen(uint16 x) { return x; }
INLINE int64 widen(uint32 x) { return x; }
INLINE int64 widen(uint64 x) { return (int64)x; }
INLINE float widen(bfloat16 x) { return bfloat16_to_float(x.bits); }
INLINE float widen(float8_e4m3fn x) { return float8_e4m3fn_to_float(x.bits); }
INLINE float widen(float8_e5m2 x) { return float8_e5m2_to_float(x.bits); }

INLINE float widen(float16 x) {
#ifdef __CUDACC_RTC__
    float wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(x.bits));
    return wide;
#else
    return float16_to_float(x.bits);
#endif
}

INLINE complex64 widen(complex32 z) { return {widen(z.re), widen(z.im)}; }

template <class T> using Arithmetic = decltype(widen(T{}));
template <class T> constexpr bool is_floating_type = is_one_of<Arithmetic<T>, float, double>;

INLINE float16 to_float16(float x) {
#ifdef __CUDACC_RTC__
    uint16_t bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
    return {bits};
#else
    return {float_to_float16(x)};
#endif
}

INLINE bfloat16 to_bfloat16(float x) {
#if defined(__CUDACC_RTC__) && __CUDA_ARCH__ >= 800
    uint16_t bits;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(x));
    return {bits};
#else
    return {float_to_bfloat16(x)};
#endif
}

// As the CPU's casts: narrow integers wrap, and a real type takes the real part.
template <class To, class From> INLINE To convert(From x) {
    if constexpr (is_same<To, From>) {
        return x;
    } else if constexpr (is_complex_type<To>) {
        using Part = decltype(To::re);
        if constexpr (is_complex_type<From>)
            return {convert<Part>(x.re), convert<Part>(x.im)};
        else
            return {convert<Part>(x), Part{}};
    } else if constexpr (is_complex_type<From>) {
        if constexpr (is_same<To, bool>)
            return widen(x.re) != 0 || widen(x.im) != 0;
        else
            return convert<To>(x.re);
    } else if constexpr (is_floating_type<From> && sizeof(From) < 4) {
        return convert<To>(widen(x));
    } else if constexpr (is_same<To, float16>) {
        return to_float16((float)x);
    } else if constexpr (is_same<To, bfloat16>) {
        return to_bfloat16((float)x);
    } else if constexpr (is_same<To, float8_e4m3fn>) {
        return {float_to_float8_e4m3fn((float)x)};
    } else if constexpr (is_same<To, float8_e5m2>) {
        return {float_to_float8_e5m2((float)x)};
    } else if constexpr (is_same<To, uint64>) {
        return x > 0 ? (uint64)x : (uint64)(int64)x;
    } else {
        return (To)(Arithmetic<To>)x;
    }
}

template <class T> using IfComplex = decltype(T::re, T::im, T{});
template <class T> INLINE IfComplex<T> operator+(T a, T b) { return c_add(a, b); }
template <class T> INLINE IfComplex<T> operator-(T a, T b) { return c_sub(a, b); }
template <class T> INLINE IfComplex<T> operator*(T a, T b) { return c_mul(a, b); }
template <class T> INLINE IfComplex<T> operator/(T a, T b) { return c_div(a, b); }
template <class T> INLINE IfComplex<T> operator+=(T &a, T b) { return a = a + b; }

// N elements that move in one instruction, from an address that is a multiple of their size.
template <class T, int N> struct alignas(sizeof(T) * N > 16 ? 16 : sizeof(T) * N) Pack {
    T items[N];
    T &operator[](int i) { return items[i]; }
    const T &operator[](int i) const { return items[i]; }
};
