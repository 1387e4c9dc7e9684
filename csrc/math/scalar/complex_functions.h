// Included by complex.h once for each precision.
#define COMPLEX_FUNCTION(name, ...) INLINE cplx PASTE(name##_, cplx)(__VA_ARGS__)

COMPLEX_FUNCTION(c_add, cplx a, cplx b) { return CPLX(a.re + b.re, a.im + b.im); }
COMPLEX_FUNCTION(c_sub, cplx a, cplx b) { return CPLX(a.re - b.re, a.im - b.im); }
COMPLEX_FUNCTION(c_mul, cplx a, cplx b) {
    return CPLX(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}

// Smith's method: dividing through by the larger part keeps the squares from overflowing.
COMPLEX_FUNCTION(c_div, cplx a, cplx b) {
    if (b.re == 0 && b.im == 0)
        return CPLX(a.re / mt_abs(b.re), a.im / mt_abs(b.im));
    if (mt_abs(b.re) >= mt_abs(b.im)) {
        real ratio = b.im / b.re, scale = 1 / (b.re + b.im * ratio);
        return CPLX((a.re + a.im * ratio) * scale, (a.im - a.re * ratio) * scale);
    }
    real ratio = b.re / b.im, scale = 1 / (b.im + b.re * ratio);
    return CPLX((a.re * ratio + a.im) * scale, (a.im * ratio - a.re) * scale);
}

#undef COMPLEX_FUNCTION
