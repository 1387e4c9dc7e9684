// Complex numbers as structs, which NVRTC also accepts. A body's `cplx` is one of the two types.
#pragma once

#include "math/scalar/real.h"

typedef struct {
    float re, im;
} complex64;

typedef struct {
    double re, im;
} complex128;

#ifdef __cplusplus
#define CPLX(re, im) (cplx{(real)(re), (real)(im)})
#define COMPLEX_NAME(stem, type) stem
#define FOR_COMPLEX(name, z) name##_
#else
#define CPLX(re, im) ((cplx){(re), (im)})
#define COMPLEX_NAME(stem, type) PASTE(stem, type)
#define FOR_COMPLEX(name, z)                                                                       \
    _Generic((z), complex64: name##_complex64, complex128: name##_complex128)
#endif

#define c_abs(z) mt_hypot((z).re, (z).im)
#define c_angle(z) mt_atan2((z).im, (z).re)
#define c_is_zero(z) ((z).re == 0 && (z).im == 0)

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

#define c_add(a, b) FOR_COMPLEX(c_add, a)(a, b)
#define c_sub(a, b) FOR_COMPLEX(c_sub, a)(a, b)
#define c_mul(a, b) FOR_COMPLEX(c_mul, a)(a, b)
#define c_div(a, b) FOR_COMPLEX(c_div, a)(a, b)
#define c_scale(z, factor) FOR_COMPLEX(c_scale, z)(z, factor)
#define c_inverse(z) c_div(CPLX(1, 0), z)
#define c_swap(z) FOR_COMPLEX(c_swap, z)(z)
#define c_exp(z) FOR_COMPLEX(c_exp, z)(z)
#define c_expm1(z) FOR_COMPLEX(c_expm1, z)(z)
#define c_log(z) FOR_COMPLEX(c_log, z)(z)
#define c_log1p(z) FOR_COMPLEX(c_log1p, z)(z)
#define c_sqrt(z) FOR_COMPLEX(c_sqrt, z)(z)
#define c_sinh(z) FOR_COMPLEX(c_sinh, z)(z)
#define c_cosh(z) FOR_COMPLEX(c_cosh, z)(z)
#define c_tanh(z) FOR_COMPLEX(c_tanh, z)(z)
#define c_asin(z) FOR_COMPLEX(c_asin, z)(z)
#define c_acos(z) FOR_COMPLEX(c_acos, z)(z)
#define c_acosh(z) FOR_COMPLEX(c_acosh, z)(z)
#define c_atanh(z) FOR_COMPLEX(c_atanh, z)(z)
