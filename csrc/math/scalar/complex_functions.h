// Included by complex.h once for each precision.
#define COMPLEX_FUNCTION(name, ...) static inline cplx OWN(name)(__VA_ARGS__)
#define OWN(name) COMPLEX_NAME(name##_, cplx)

COMPLEX_FUNCTION(c_add, cplx a, cplx b) { return CPLX(a.re + b.re, a.im + b.im); }
COMPLEX_FUNCTION(c_sub, cplx a, cplx b) { return CPLX(a.re - b.re, a.im - b.im); }
COMPLEX_FUNCTION(c_mul, cplx a, cplx b) {
    return CPLX(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}
COMPLEX_FUNCTION(c_scale, cplx z, real factor) { return CPLX(z.re * factor, z.im * factor); }

// Exchanging the parts before and after turns an odd hyperbolic function into its circular twin.
COMPLEX_FUNCTION(c_swap, cplx z) { return CPLX(z.im, z.re); }

// Smith's method: dividing through by the larger part keeps the squares from overflowing.
COMPLEX_FUNCTION(c_div, cplx a, cplx b) {
    if (b.re == 0 && b.im == 0)
        return CPLX(a.re / mt_abs(b.re), a.im / mt_abs(b.im));
    if (mt_isinf(b.re) && mt_isinf(b.im)) // their ratio is NaN, but a finite `a` gives 0
        return CPLX(a.re * 0, a.im * 0);
    if (mt_abs(b.re) >= mt_abs(b.im)) {
        real ratio = b.im / b.re, scale = 1 / (b.re + b.im * ratio);
        return CPLX((a.re + a.im * ratio) * scale, (a.im - a.re * ratio) * scale);
    }
    real ratio = b.re / b.im, scale = 1 / (b.im + b.re * ratio);
    return CPLX((a.re * ratio + a.im) * scale, (a.im * ratio - a.re) * scale);
}

COMPLEX_FUNCTION(c_exp, cplx z) {
    real size = mt_exp(z.re);
    if (z.im == 0 || size == 0)
        return CPLX(size, z.im == 0 ? z.im : 0);
    return CPLX(size * mt_cos(z.im), size * mt_sin(z.im));
}

COMPLEX_FUNCTION(c_expm1, cplx z) {
    real half = mt_sin(z.im / 2);
    return CPLX(mt_expm1(z.re) * mt_cos(z.im) - 2 * half * half, mt_exp(z.re) * mt_sin(z.im));
}

COMPLEX_FUNCTION(c_log, cplx z) { return CPLX(mt_log(c_abs(z)), c_angle(z)); }

COMPLEX_FUNCTION(c_log1p, cplx z) {
    cplx sum = CPLX(1 + z.re, z.im);
    if (c_abs(z) < REAL(0.5))
        return CPLX(mt_log1p(z.re * (2 + z.re) + z.im * z.im) / 2, c_angle(sum));
    return OWN(c_log)(sum);
}

COMPLEX_FUNCTION(c_sqrt, cplx z) {
    if (mt_isinf(z.im))
        return CPLX(INFINITY, z.im);
    if (c_is_zero(z))
        return CPLX(0, z.im);
    real large = mt_sqrt(mt_abs(z.re) / 2 + c_abs(z) / 2), small = mt_abs(z.im) / (2 * large);
    return z.re >= 0 ? CPLX(large, mt_copysign(small, z.im))
                     : CPLX(small, mt_copysign(large, z.im));
}

COMPLEX_FUNCTION(c_sinh, cplx z) {
    return CPLX(mt_sinh(z.re) * mt_cos(z.im), z.im == 0 ? z.im : mt_cosh(z.re) * mt_sin(z.im));
}

COMPLEX_FUNCTION(c_cosh, cplx z) {
    return CPLX(mt_cosh(z.re) * mt_cos(z.im), z.im == 0 ? z.im : mt_sinh(z.re) * mt_sin(z.im));
}

// From here on, the formulas of Kahan's "Branch cuts for complex elementary functions".
COMPLEX_FUNCTION(c_tanh, cplx z) {
    if (mt_isinf(z.re))
        return CPLX(mt_copysign(REAL(1), z.re), mt_copysign(REAL(0), z.im));
    if (mt_abs(z.re) > 20)
        return CPLX(mt_copysign(REAL(1), z.re), 2 * mt_sin(2 * z.im) * mt_exp(-2 * mt_abs(z.re)));
    real t = mt_tan(z.im), s = mt_sinh(z.re), secant2 = 1 + t * t, scale = 1 + secant2 * s * s;
    return CPLX(secant2 * mt_sqrt(1 + s * s) * s / scale, t / scale);
}

COMPLEX_FUNCTION(c_asin, cplx z) {
    cplx a = OWN(c_sqrt)(CPLX(1 - z.re, -z.im)), b = OWN(c_sqrt)(CPLX(1 + z.re, z.im));
    return CPLX(mt_atan2(z.re, a.re * b.re - a.im * b.im), mt_asinh(a.re * b.im - a.im * b.re));
}

COMPLEX_FUNCTION(c_acos, cplx z) {
    cplx a = OWN(c_sqrt)(CPLX(1 - z.re, -z.im)), b = OWN(c_sqrt)(CPLX(1 + z.re, z.im));
    return CPLX(2 * mt_atan2(a.re, b.re), mt_asinh(b.re * a.im - b.im * a.re));
}

COMPLEX_FUNCTION(c_acosh, cplx z) {
    cplx a = OWN(c_sqrt)(CPLX(z.re - 1, z.im)), b = OWN(c_sqrt)(CPLX(z.re + 1, z.im));
    return CPLX(mt_asinh(a.re * b.re + a.im * b.im), 2 * mt_atan2(a.im, b.re));
}

COMPLEX_FUNCTION(c_atanh, cplx z) {
    if (mt_isinf(z.im) || (mt_isinf(z.re) && !mt_isnan(z.im)))
        return CPLX(mt_copysign(REAL(0), z.re), mt_copysign(REAL(M_PI_2), z.im));
    real x = mt_abs(z.re), y2 = z.im * z.im;
    return CPLX(mt_copysign(mt_log1p(4 * x / ((1 - x) * (1 - x) + y2)) / 4, z.re),
                mt_atan2(2 * z.im, (1 - x) * (1 + x) - y2) / 2);
}

#undef OWN
#undef COMPLEX_FUNCTION
