// Complex numbers as structs, which NVRTC also accepts. A body's `cplx` is one of the two types.
#pragma once

#include "math/scalar/real.h"

typedef struct {
    float re, im;
} complex64;

typedef struct {
    double re, im;
} complex128;

#define CPLX(re, im) ((cplx){(re), (im)})

#define cplx complex64
#define real float
#include "math/scalar/complex_functions.h"
#undef cplx
#undef real

#define cplx complex128
#define real double
#include "math/scalar/complex_functions.h"
#undef cplx
#undef real

#define FOR_COMPLEX(name, z)                                                                       \
    _Generic((z), complex64: name##_complex64, complex128: name##_complex128)
#define c_add(a, b) FOR_COMPLEX(c_add, a)(a, b)
#define c_sub(a, b) FOR_COMPLEX(c_sub, a)(a, b)
#define c_mul(a, b) FOR_COMPLEX(c_mul, a)(a, b)
#define c_div(a, b) FOR_COMPLEX(c_div, a)(a, b)
