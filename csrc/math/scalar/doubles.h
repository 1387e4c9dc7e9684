// The common functions of doubles, without branches. They rely on a fused multiply-add, so
// real_on_host.h includes this only where there is one. The polynomials are Chebyshev fits.
#pragma once

INLINE double blend_double(bool first, double a, double b) {
    uint64_t mask = -(uint64_t)first;
    return double_of_bits((bits_of_double(a) & mask) | (bits_of_double(b) & ~mask));
}

// Horner's rule on the even and the odd terms, which can run side by side.
INLINE double polynomial(double x, const double *coefficients, int count) {
    double square = x * x, sums[2];
    sums[(count - 1) % 2] = coefficients[count - 1];
    sums[count % 2] = coefficients[count - 2];
    UNROLLED for (int i = count - 3; i >= 0; i--) sums[i % 2] =
        mt_fma(sums[i % 2], square, coefficients[i]);
    return mt_fma(sums[1], x, sums[0]);
}

#define POLYNOMIAL(x, coefficients)                                                                \
    polynomial(x, coefficients, sizeof coefficients / sizeof(double))

// 2^(n + offset), for the n in `rounded`, a sum with ROUNDER_DOUBLE. It must be a normal number.
INLINE double double_power_of_two(double rounded, int offset) {
    return double_of_bits((bits_of_double(rounded) + 1023 + offset) << 52);
}

// expm1(x - n ln(2)), for the nearest such n, which is in `rounded`.
INLINE double expm1_of_rest(double x, double rounded) {
    static const double curve[] = {0.5000000000000001,     0.16666666666666669,
                                   0.041666666666624136,   0.008333333333330063,
                                   0.001388888891720967,   0.00019841269863050506,
                                   2.4801521302241082e-05, 2.7557268464831627e-06,
                                   2.7620085455018414e-07, 2.510038319586702e-08};
    double n = rounded - ROUNDER_DOUBLE;
    double r = mt_fma(n, -0x1.abc9e3b39803fp-56, mt_fma(n, -M_LN2, x));
    return mt_fma(POLYNOMIAL(r, curve), r * r, r);
}

// (1 + excess) 2^n, for the n in `rounded`. Two steps keep results right that are subnormal or near
// overflow.
INLINE double scale_double(double excess, double rounded) {
    double half = mt_fma(rounded, 0.5, ROUNDER_DOUBLE / 2), scale = double_power_of_two(half, 0);
    return mt_fma(excess, scale, scale) * double_power_of_two(rounded - (half - ROUNDER_DOUBLE), 0);
}

// exp(x) 2^offset.
INLINE double shifted_exp_double(double x, int offset) {
    double rounded = mt_fma(x, M_LOG2E, ROUNDER_DOUBLE);
    double result = scale_double(expm1_of_rest(x, rounded), offset ? rounded + offset : rounded);
    return blend_double(mt_abs(x) > 746, blend_double(x < 0, 0, INFINITY), result);
}

// 1.5 ulp.
INLINE double exp_double(double x) { return shifted_exp_double(x, 0); }

// 1.5 ulp, and exact for whole numbers.
INLINE double exp2_double(double x) {
    double rounded = x + ROUNDER_DOUBLE, rest = (x - (rounded - ROUNDER_DOUBLE)) * M_LN2;
    double result = scale_double(expm1_of_rest(rest, ROUNDER_DOUBLE), rounded);
    return blend_double(mt_abs(x) > 1076, blend_double(x < 0, 0, INFINITY), result);
}

// expm1(x) / 2, for x in [-700, 710].
INLINE double half_expm1_double(double x) {
    double rounded = mt_fma(x, M_LOG2E, ROUNDER_DOUBLE), scale = double_power_of_two(rounded, -1);
    return mt_fma(scale, expm1_of_rest(x, rounded), scale - 0.5);
}

// 2.5 ulp.
INLINE double expm1_double(double x) {
    double edge = blend_double(x < -40, -1, blend_double(x > 710, INFINITY, x));
    return blend_double((x < -40) | (x > 710) | (mt_abs(x) < 0x1p-54), edge,
                        2 * half_expm1_double(x));
}

// 3 ulp.
INLINE double tanh_double(double x) {
    double a = mt_abs(x), half = half_expm1_double(2 * a);
    return mt_copysign(blend_double(a > 20, 1, half / (half + 1)), x);
}

// 3 ulp.
INLINE double sinh_double(double x) {
    double a = mt_abs(x), half = half_expm1_double(a);
    double small = blend_double(a < 0x1p-27, a, half + half / (2 * half + 1));
    return mt_copysign(blend_double(a < 40, small, shifted_exp_double(a, -1)), x);
}

// 2 ulp.
INLINE double cosh_double(double x) {
    double half = shifted_exp_double(mt_abs(x), -1);
    return half + 0.25 / half;
}

// log(x) + small. With x = (1 + f) 2^n and s = f / (2 + f), log(1 + f) is 2 atanh(s).
INLINE double log_plus_double(double x, double small) {
    static const double curve[] = {0.666666666666667,   0.3999999999989945,  0.28571428626001427,
                                   0.22222211130560726, 0.18182889433757515, 0.15331711346672997,
                                   0.14616576421644387};
    const uint64_t root_of_half = 0x3FE6A09E667F3BCD, one = 0x3FF0000000000000;
    bool subnormal = x < 0x1p-1022;
    uint64_t bits = bits_of_double(x * blend_double(subnormal, 0x1p52, 1)) + (one - root_of_half);
    double n = double_of_bits(bits >> 52 | bits_of_double(0x1p52)) -
               blend_double(subnormal, 0x1p52 + 1023 + 52, 0x1p52 + 1023);
    double f = double_of_bits((bits & 0xFFFFFFFFFFFFF) + root_of_half) - 1;
    double s = f / (2 + f), z = s * s;
    double low =
        mt_fma(s, mt_fma(POLYNOMIAL(z, curve), z, -f), mt_fma(n, 0x1.abc9e3b39803fp-56, small));
    double edge = blend_double(x == 0, -INFINITY, blend_double(x < 0, NAN, x));
    return blend_double((x > 0) & (x < INFINITY), mt_fma(n, M_LN2, f + low), edge);
}

// 1.5 ulp.
INLINE double log_double(double x) { return log_plus_double(x, 0); }

// 2 ulp. The second term puts back what the sum rounded away.
INLINE double log1p_double(double x) {
    double sum = 1 + x;
    return blend_double(x == 0, x, log_plus_double(sum, (x - (sum - 1)) / sum));
}

// 3 ulp.
INLINE double atanh_double(double x) {
    double a = mt_abs(x);
    return mt_copysign(0.5 * log1p_double(2 * a / (1 - a)), x);
}

// 1.5 ulp. The scale keeps the squares in range.
INLINE double hypot_double(double x, double y) {
    double size = mt_abs(x) + mt_abs(y);
    double scale =
        blend_double(size > 0x1p500, 0x1p-600, blend_double(size < 0x1p-480, 0x1p600, 1));
    double a = x * scale, b = y * scale, result = mt_sqrt(mt_fma(a, a, b * b)) / scale;
    return blend_double(mt_isinf(x) | mt_isinf(y), INFINITY, result);
}

// erfc(a) * exp(a^2) for a >= 0.
INLINE double scaled_erfc_double(double a) {
    static const double curve[] = {
        0.27399891525012277,     0.4882743645404412,      0.7732087022652361,
        1.081707662626393,       1.3234063515124135,      1.3920874979273254,
        1.2221042385121381,      0.8438417065263982,      0.3911715636553731,
        0.03596274396090379,     -0.11649352947325269,    -0.09052829939568484,
        -0.003721787430334817,   0.038628314681294365,    0.019222707402001066,
        -0.0116732500409045,     -0.013835329762940071,   0.0024896342834892313,
        0.008068535040448247,    -0.00010848157844926493, -0.0040690156284444706,
        -0.00013878831375945403, 0.0013129946006413976};
    double t = 4 / (4 + a);
    return POLYNOMIAL(t - 0.5, curve) * t;
}

// 8 ulp. The exponential would magnify the rounding of the square, so that is put back.
INLINE double erfc_double(double x) {
    double a = blend_double(mt_abs(x) > 28, 28, mt_abs(x)), z = a * a;
    double scaled = scaled_erfc_double(a);
    double tail = exp_double(-z) * mt_fma(scaled, mt_fma(-a, a, z), scaled);
    return blend_double(x == 0, 1, blend_double(x < 0, 2 - tail, tail));
}

// 2 ulp.
INLINE double erf_double(double x) {
    static const double curve[] = {
        0.12837916709551256,     -0.37612638903183543,   0.11283791670945006,
        -0.02686617064323777,    0.0052239776071164225,  -0.0008548325975389692,
        0.00012055294904839707,  -1.492473690741966e-05, 1.6447424703317362e-06,
        -1.6208483801871705e-07, 1.3720064546777686e-08, -7.795898827002142e-10};
    double a = blend_double(mt_abs(x) > 6, 6, mt_abs(x)), z = a * a;
    double rounded = mt_fma(-z, M_LOG2E, ROUNDER_DOUBLE);
    double scale = double_power_of_two(rounded, 0) * scaled_erfc_double(a);
    double far = 1 - mt_fma(expm1_of_rest(-z, rounded), scale, scale);
    return mt_copysign(blend_double(a < 1, mt_fma(POLYNOMIAL(z, curve), a, a), far), x);
}

// 2.5 ulp. Symmetry brings the ratio into [0, 1].
INLINE double atan2_double(double y, double x) {
    static const double curve[] = {
        -0.3333333333333333,    0.19999999999999554,  -0.14285714285648404,   0.11111111107234799,
        -0.09090908969557403,   0.07692305354678655,  -0.06666636435777692,   0.05882074956371294,
        -0.05261265735709454,   0.04752086773576656,  -0.04308119655330471,   0.03872640214042632,
        -0.033750132001619734,  0.027567942297344678, -0.020238706986393514,  0.012756172907694298,
        -0.006575683344151699,  0.002622977891906089, -0.0007518472526973822, 0.0001368724853148122,
        -1.1832505417555692e-05};
    const double rest_of_right_angle = 0x1.1a62633145c07p-54;
    double up = mt_abs(y), across = mt_abs(x);
    double t = blend_double(up > across, across, up) / blend_double(up > across, up, across);
    t = blend_double(up == across, blend_double(up == 0, 0, 1), t);
    double z = t * t, angle = mt_fma(POLYNOMIAL(z, curve) * z, t, t);
    angle = blend_double(up > across, M_PI_2 - (angle - rest_of_right_angle), angle);
    angle = blend_double(mt_copysign(1.0, x) < 0, M_PI - (angle - 2 * rest_of_right_angle), angle);
    return mt_copysign(angle, y);
}

INLINE double atan_double(double x) { return atan2_double(x, 1); }

// These two: 3 ulp.
INLINE double asin_double(double x) { return atan2_double(x, mt_sqrt(mt_fma(-x, x, 1.0))); }
INLINE double acos_double(double x) { return atan2_double(mt_sqrt(mt_fma(-x, x, 1.0)), x); }

// sin(a + quarters * pi / 2) within 2 ulp, for a in [0, MODEST_ANGLE].
INLINE double modest_sine_double(double a, int quarters) {
    static const double odd[] = {-0.16666666666666666,    0.008333333333330936,
                                 -0.0001984126983673957,  2.7557316092699366e-06,
                                 -2.5051129792549024e-08, 1.591798150140412e-10};
    static const double even[] = {0.041666666666666664,   -0.0013888888888887389,
                                  2.48015872987538e-05,   -2.755731726556589e-07,
                                  2.0876144984413913e-09, -1.1382539967177458e-11};
    double rounded = mt_fma(a, M_2_PI, ROUNDER_DOUBLE), n = rounded - ROUNDER_DOUBLE;
    double r = mt_fma(n, -0x1.1a62633145c07p-54, mt_fma(n, -M_PI_2, a));
    r = mt_fma(n, 0x1.f1976b7ed8fbcp-110, r);
    double z = r * r, sine = mt_fma(POLYNOMIAL(z, odd), z * r, r);
    double cosine = mt_fma(mt_fma(POLYNOMIAL(z, even), z, -0.5), z, 1.0);
    uint64_t quadrant = bits_of_double(rounded) + quarters, mask = -(quadrant & 1);
    uint64_t size = (bits_of_double(cosine) & mask) | (bits_of_double(sine) & ~mask);
    return double_of_bits(size ^ quadrant >> 1 << 63);
}

// These are for the SHORTCUT of a body, and take an angle of at most MODEST_ANGLE.
#define MODEST_ANGLE 0x1p30f
#define modest_sine(x, quarters)                                                                   \
    FOR_REAL(x, modest_sine_float, modest_sine_double)(mt_abs(x), quarters)
#define modest_sin(x) (modest_sine(x, 0) * mt_copysign((__typeof__(x))1, x))
#define modest_cos(x) modest_sine(x, 1)
// 4 ulp for a double. A float keeps the tighter bound of tan_float.
#define modest_tan(x) FOR_REAL(x, tan_float(x), modest_sin(x) / modest_cos(x))
