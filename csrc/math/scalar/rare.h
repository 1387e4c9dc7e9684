// What the special functions share. They compute in double, whatever the dtype.
#pragma once

#include "math/scalar/real.h"

// Too long to inline into a loop.
#define RARE static __attribute__((noinline, unused))

#define NEGLIGIBLE 1e-17 // a term this small, relative to its sum, ends a series
#define EULER_GAMMA 0.57721566490153286
#define SQRT_2_PI 2.5066282746310005 // sqrt(2 pi)

// The C library and NVRTC both have these, for doubles.
#define mt_tgamma(x) tgamma(x)
#define mt_j0(x) j0(x)
#define mt_j1(x) j1(x)
#define mt_y0(x) y0(x)
#define mt_y1(x) y1(x)
#define mt_ldexp(x, n) ldexp(x, n)
#define mt_logb(x) logb(x)

// (-1)^n, for a whole n.
INLINE double alternating(double n) { return mt_fmod(n, 2.0) == 0 ? 1 : -1; }
