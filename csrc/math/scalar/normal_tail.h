// The far tail of the normal distribution. tests/math/test_special.py measures the errors.
#pragma once

#include "math/scalar/rare.h"

// exp(x^2) erfc(x). Beyond 26, where erfc underflows, it is the asymptotic series.
RARE double erfcx_double(double x) {
    if (x < -27)
        return INFINITY;
    if (x < 26) {
        double head = (float)x; // its square is exact
        return mt_exp(head * head) * mt_exp((x - head) * (x + head)) * mt_erfc(x);
    }
    double sum = 1, step = 0.5 / (x * x);
    for (int k = 15; k > 0; k -= 2)
        sum = 1 - k * step * sum;
    return sum * (M_2_SQRTPI / 2) / x;
}

RARE double log_normal_cdf(double x) {
    double t = x * M_SQRT1_2;
    return x < -1 ? mt_log(erfcx_double(-t) / 2) - x * x / 2 : mt_log1p(-mt_erfc(t) / 2);
}

// In the tails 2p - 1 loses the digits of p, so Halley's method solves log(cdf(x)) = log(p).
RARE double normal_quantile(double p) {
    double tail = p < 0.5 ? p : 1 - p;
    if (tail > 0.02)
        return M_SQRT2 * mt_erfinv(2 * p - 1);
    if (tail == 0)
        return p == 0 ? -INFINITY : INFINITY;
    double goal = mt_log(tail), t = mt_sqrt(-2 * goal), x = mt_log(t * SQRT_2_PI) / t - t;
    for (int i = 0; i < 3; i++) {
        double scaled = erfcx_double(-x * M_SQRT1_2) / 2, slope = 1 / (SQRT_2_PI * scaled);
        double step = (mt_log(scaled) - x * x / 2 - goal) / slope;
        x -= step / (1 + step * (x + slope) / 2);
    }
    return p < 0.5 ? x : -x;
}

#ifdef HAS_FMA
// The same for p in (1e-37, 1), without branches.
INLINE double modest_normal_quantile(double p) {
    double y = 2 * p - 1, rest = 2 * blend_double(p < 0.5, p, 1 - p);
    return mt_copysign(M_SQRT2 * erfinv_with_rest(mt_abs(y), rest), y);
}
#endif
