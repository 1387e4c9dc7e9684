// The error function and the normal distribution. Included by real_on_host.h.
#pragma once

// erfc(a) * exp(a^2) for a in [0, 10.1], which is nearly linear in t = 2 / (2 + a).
INLINE float scaled_erfc(float t) {
    float u = t - 0.5f, p = mt_fma(-0.059382796f, u, 0.048433345f);
    p = mt_fma(p, u, 0.09543193f);
    p = mt_fma(p, u, -0.103032f);
    p = mt_fma(p, u, -0.17188144f);
    p = mt_fma(p, u, 0.1457436f);
    p = mt_fma(p, u, 0.55893993f);
    p = mt_fma(p, u, 0.6871609f);
    return mt_fma(p, u, 0.51079136f) * t;
}

// exp(x) for x <= 0, and 0 in place of a subnormal result, which would be slow.
INLINE float decay_float(float x) {
    float rounded = round_to_ln2(x);
    float result = exp_reduced(rest_of_ln2(x, rounded)) * power_of_two(rounded, 0);
    return x < -80 ? 0 : result;
}

// 2 ulp.
INLINE float erf_float(float x) {
    float a = mt_abs(x), z = a * a, p = mt_fma(7.920368e-05f, z, -0.00080307614f);
    p = mt_fma(p, z, 0.005190734f);
    p = mt_fma(p, z, -0.026855126f);
    p = mt_fma(p, z, 0.11283618f);
    p = mt_fma(p, z, -0.3761263f);
    p = mt_fma(p, z, 0.12837917f);
    float near = mt_fma(p, a, a), far = 1 - decay_float(-z) * scaled_erfc(2 / (2 + a));
    return mt_copysign(a < 1 ? near : far, x);
}

// 7 ulp. The exponential would magnify the rounding of the square, so that is put back.
INLINE float erfc_float(float x) {
    float a = mt_abs(x) > 11 ? 11 : mt_abs(x), z = a * a, lost = (float)((double)a * a - z);
    float scaled = scaled_erfc(2 / (2 + a)), tail = exp_float(-z) * mt_fma(scaled, -lost, scaled);
    return x == 0 ? 1 : x < 0 ? 2 - tail : tail;
}

// exp(-x^2 / 2).
INLINE float bell_float(float x) { return decay_float(-0.5f * x * x); }
INLINE double bell_double(double x) { return mt_exp(-0.5 * x * x); }

// Within 2e-7. Unlike (1 + erf) / 2, it keeps its leading digits far into the lower tail.
INLINE float normal_cdf_float(float x) {
    float tail = 0.5f * bell_float(x) * scaled_erfc(2.82842712f / (2.82842712f + mt_abs(x)));
    return x > 0 ? 1 - tail : tail;
}
INLINE double normal_cdf_double(double x) { return 0.5 * mt_erfc(-x * M_SQRT1_2); }

// x * normal_cdf(x) = max(x, 0) - |x| * tail, within 2e-7 * |x|. Fitting the logarithm of the tail
// takes about half the multiplications of the way above.
INLINE float gelu_float(float x) {
    float a = mt_abs(x), q = mt_fma(-1.7748882e-06f, a, 2.8235567e-05f);
    q = mt_fma(q, a, -0.00014038285f);
    q = mt_fma(q, a, -0.00023091331f);
    q = mt_fma(q, a, 0.007165253f);
    q = mt_fma(q, a, -0.052552726f);
    q = mt_fma(q, a, -0.45919397f);
    q = mt_fma(q, a, -1.1511064f) * a; // 1 + log2(tail)
    float rounded = q + (ROUNDER_FLOAT - 1), r = q - (rounded - (ROUNDER_FLOAT - 1));
    float p = mt_fma(mt_fma(0.0013270897f, r, 0.009671361f), r, 0.05550708f);
    p = mt_fma(mt_fma(mt_fma(p, r, 0.24022245f), r, 0.693147f), r, 1.0f);
    float tail = bits_to_float(float_to_bits(p) + (float_to_bits(rounded) << 23));
    return blend_float(x < 0, 0, x) - blend_float(a < 6, a * tail, 0);
}
INLINE double gelu_double(double x) { return x * normal_cdf_double(x); }

// erfinv(a) / a, from rest = 1 - a^2, which must be a normal number.
INLINE float erfinv_ratio(float rest) {
    float w = -log_float(rest), u = w - 2, root = mt_sqrt(w), v = 1 / root - 0.3f;
    float near = mt_fma(6.581609e-08f, u, 2.1559556e-07f);
    near = mt_fma(mt_fma(near, u, -4.8639317e-06f), u, 7.872193e-06f);
    near = mt_fma(mt_fma(near, u, 0.00021592571f), u, -0.001692465f);
    near = mt_fma(mt_fma(near, u, -0.0019681398f), u, 0.24976817f);
    near = mt_fma(near, u, 1.3772153f);
    float far = mt_fma(479380.94f, v, -14318.359f);
    far = mt_fma(mt_fma(far, v, -85084.76f), v, 1922.8884f);
    far = mt_fma(mt_fma(far, v, 6900.0923f), v, -17.624136f);
    far = mt_fma(mt_fma(far, v, -354.5454f), v, -20.969175f);
    far = mt_fma(mt_fma(far, v, 13.124117f), v, 2.1621776f);
    far = mt_fma(mt_fma(far, v, 0.6877824f), v, 0.16767311f);
    far = mt_fma(mt_fma(far, v, -0.18591249f), v, 0.9503077f);
    return blend_float(w < 4, near, far * root);
}

// 4 ulp.
INLINE float erfinv_float(float y) {
    return y * blend_float(mt_abs(y) == 1, INFINITY, erfinv_ratio((1 - y) * (1 + y)));
}

// erfinv(a) for a = 1 - rest in [0, 1): a step of Halley's method from the float. Near 1 the miss
// is taken from erfc, which has the digits there.
INLINE double erfinv_with_rest(double a, double rest) {
    double x = a * erfinv_ratio((float)(rest * (1 + a)));
    double step = (a < 0.8 ? mt_erf(x) - a : rest - mt_erfc(x)) / M_2_SQRTPI * mt_exp(x * x);
    return x - step / (1 + x * step);
}

INLINE double erfinv_double(double y) {
    double a = mt_abs(y), x = erfinv_with_rest(a, 1 - a);
    return mt_copysign(a == 1 ? INFINITY : x, y);
}
