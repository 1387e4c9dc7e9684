// The Hurwitz zeta function, the derivatives of log(gamma), and the incomplete gamma functions.
// tests/math/test_special.py measures their errors.
#pragma once

#include "math/scalar/rare.h"

// x^-s. The orders that gradients need are multiplied out, at a tenth of the cost.
INLINE double inverse_power(double x, double s) {
    double r = 1 / x;
    return s == 1 ? r : s == 2 ? r * r : s == 3 ? r * r * r : mt_pow(x, -s);
}

// The sum over k >= 0 of (x + k)^-s, for x >= 0 and s > 1. For s = 1 it is -digamma(x). The first
// terms are added directly, and the rest by the Euler-Maclaurin formula.
RARE double zeta_sum(double s, double x) {
    const double bernoulli_over_factorial[] = {
        1.0 / 12,         -1.0 / 720,     1.0 / 30240,
        -1.0 / 1209600,   1.0 / 47900160, -691 / 1307674368000.,
        1 / 74724249600.,
    };
    double sum = 0;
    while (x < 9 + 1.5 * s) {
        double term = inverse_power(x, s);
        sum += term;
        if (s > 1 && !(term * x > NEGLIGIBLE * sum * (s - 1)))
            return sum;
        x += 1;
    }
    double power = inverse_power(x, s), term = s * power / x, step = 1 / (x * x);
    sum += (s == 1 ? -mt_log(x) : inverse_power(x, s - 1) / (s - 1)) + power / 2;
    for (int j = 0; j < 7; j++) {
        sum += bernoulli_over_factorial[j] * term;
        term *= (s + 2 * j + 1) * (s + 2 * j + 2) * step;
    }
    return sum;
}

// The same for any x, if s is whole: the terms below zero mirror a sum that starts at 1 - x.
RARE double hurwitz_double(double s, double x) {
    if (!(x <= 0))
        return zeta_sum(s, x);
    double part = x - mt_floor(x), rest = mt_ceil(x) - x;
    if (x == mt_floor(x))
        return INFINITY;
    if (s != mt_floor(s))
        return NAN;
    return zeta_sum(s, part) + alternating(s) * (zeta_sum(s, rest) - zeta_sum(s, 1 - x));
}

INLINE double polygamma_double(double n, double x) {
    if (n > 0)
        return (n == 1 ? 1 : -alternating(n) * mt_tgamma(n + 1)) * hurwitz_double(n + 1, x);
    return x == 0 ? -1 / x : x < 0 && x == mt_floor(x) ? NAN : -hurwitz_double(1, x);
}

#ifdef HAS_FMA
// digamma or trigamma for x > 0, without branches: ten terms, and the asymptotic series.
INLINE double low_polygamma(double n, double x) {
    static const double first[] = {1.0 / 12,  -1.0 / 120,     1.0 / 252, -1.0 / 240,
                                   1.0 / 132, -691.0 / 32760, 1.0 / 12};
    static const double second[] = {1.0 / 6,  -1.0 / 30,     1.0 / 42, -1.0 / 30,
                                    5.0 / 66, -691.0 / 2730, 7.0 / 6};
    double r = 1 / (x + 10), z = r * r;
    double digamma = mt_log(x + 10) - r / 2 - z * POLYNOMIAL(z, first);
    double trigamma = r + z / 2 + r * z * POLYNOMIAL(z, second);
    UNROLLED for (int k = 9; k >= 0; k--) {
        double term = 1 / (x + k);
        digamma -= term;
        trigamma += term * term;
    }
    return blend_double(n == 0, digamma, trigamma);
}

// lgamma for x in (0, 1e30) by Stirling's series at x + 8. Near the zeros the error of 1e-14 is
// absolute, which only a float can afford.
INLINE double rough_lgamma(double x) {
    static const double stirling[] = {1.0 / 12,   -1.0 / 360,      1.0 / 1260, -1.0 / 1680,
                                      1.0 / 1188, -691.0 / 360360, 1.0 / 156};
    double y = x + 8, r = 1 / y, product = x;
    UNROLLED for (int k = 1; k < 8; k++) product *= x + k;
    double sum = (y - 0.5) * mt_log(y) - y + r * POLYNOMIAL(r * r, stirling);
    return blend_double((x - 1) * (x - 2) == 0, 0, sum - mt_log(product / SQRT_2_PI));
}
#endif

// u - log(1 + u) for u = x / a - 1, which would cancel near 0.
RARE double gamma_distance(double a, double x) {
    double u = (x - a) / a;
    if (mt_abs(u) > 0.5)
        return u - mt_log(x / a);
    double r = u / (2 + u), sum = 0; // log(1 + u) = 2 atanh(r)
    for (int k = 35; k >= 3; k -= 2)
        sum = (sum + 1.0 / k) * r * r;
    return r * (u - 2 * sum);
}

// x^a exp(-x) / gamma(a + 1). With Stirling's series, the large parts cancel exactly.
RARE double poisson_term(double a, double x) {
    if (a < 20)
        return mt_exp(a * mt_log(x) - x - mt_lgamma(a + 1));
    double z = 1 / (a * a);
    double stirling = (1.0 / 12 - z * (1.0 / 360 - z * (1.0 / 1260 - z * (1.0 / 1680 - z / 1188))));
    return mt_exp(-a * gamma_distance(a, x) - stirling / a) / (SQRT_2_PI * mt_sqrt(a));
}

// P(a, x) by its power series, for x < a + 1.
RARE double lower_gamma_series(double a, double x, bool rough) {
    double term = 1, sum = 1;
    for (int k = 1; term > (rough ? 1e-10 : NEGLIGIBLE) * sum; k++) {
        term *= x / (a + k);
        sum += term;
    }
    return sum * poisson_term(a, x);
}

// Q(a, x) by Legendre's continued fraction and Lentz's method, for x >= a + 1.
RARE double upper_gamma_fraction(double a, double x, bool rough) {
    double b = x + 1 - a, c = INFINITY, d = 1 / b, value = d;
    for (int k = 1; k < 2000; k++) {
        b += 2;
        c = b + k * (a - k) / c;
        d = 1 / (b + k * (a - k) * d);
        value *= c * d;
        if (mt_abs(c * d - 1) < (rough ? 1e-10 : 3e-16))
            break;
    }
    return value * a * poisson_term(a, x);
}

// Q(a, x) for a < 1 and x < 2, where P may be too near 1 to subtract.
RARE double upper_gamma_series(double a, double x) {
    const double zeta_2 = M_PI * M_PI / 6, zeta_3 = 1.2020569031595943;
    double taylor = a * (a * (zeta_2 / 2 - a * zeta_3 / 3) - EULER_GAMMA); // 1 + a would round
    double lead = a * mt_log(x) - (a < 1e-4 ? taylor : mt_lgamma(1 + a)), term = 1, sum = 0;
    for (int k = 1; k < 25; k++) {
        term *= -x / k;
        sum += term / (a + k);
    }
    return -mt_expm1(lead) - mt_exp(lead) * a * sum;
}

// Two terms of Temme's uniform expansion (DLMF 8.12), for an `a` at which the ways above would take
// thousands of steps.
RARE double incomplete_gamma_uniform(double a, double x, bool upper) {
    double distance = gamma_distance(a, x), eta = mt_copysign(mt_sqrt(2 * distance), x - a);
    if (a * distance > 800)
        return upper == (x < a);
    double near = -1.0 / 3 + eta * (1.0 / 12 - eta * (2.0 / 135 - eta * (1.0 / 864 + eta / 2835)));
    double first = mt_abs(eta) < 0.01 ? near : a / (x - a) - 1 / eta;
    double second = -1.0 / 540 - eta * (1.0 / 288 - eta / 378), side = upper ? 1 : -1;
    double rest = mt_exp(-a * distance) / (SQRT_2_PI * mt_sqrt(a)) * (first + second / a);
    return mt_erfc(side * eta * mt_sqrt(a / 2)) / 2 + side * rest;
}

// The regularised incomplete gamma function: P(a, x), or with `upper` Q(a, x) = 1 - P(a, x).
// `rough` is for a float, whose sums can end sooner.
RARE double incomplete_gamma(double a, double x, bool upper, bool rough) {
    bool all = a == 0 || x == INFINITY, none = x == 0 || a == INFINITY;
    if (a < 0 || x < 0 || (all && none && a == x) || (a == 0 && mt_isnan(x)))
        return NAN;
    if (all || none)
        return upper == none;
    if (mt_isnan(a) || mt_isnan(x))
        return NAN;
    if (a > 1e5)
        return incomplete_gamma_uniform(a, x, upper);
    bool below = x < a + 1;
    if (upper && below && a < 1)
        return upper_gamma_series(a, x);
    double tail = below ? lower_gamma_series(a, x, rough) : upper_gamma_fraction(a, x, rough);
    return upper == below ? 1 - tail : tail;
}
