// The modified Bessel functions and Airy's, from their series and integrals (DLMF 9 and 10), so
// without fitted coefficients. tests/math/test_special.py measures the errors.
#pragma once

#include "math/scalar/complex.h"
#include "math/scalar/rare.h"

// Sums of a fixed length, whose coefficients the compiler works out, let the loops vectorise.

// I(order, x) for an order of 0 or 1, and with `scaled` times exp(-|x|). The power series has only
// positive terms. From 20 on, or 10 for a float, the asymptotic one reaches full precision before it diverges.
#define bessel_i(order, x, scaled) bessel_i_series(order, x, scaled, sizeof(x) == sizeof(float))
INLINE double bessel_i_series(int order, double x, bool scaled, bool rough) {
    const int powers = rough ? 17 : 34, inverses = rough ? 11 : 22;
    double rising[35] = {1}, falling[23] = {1};
    UNROLLED for (int k = 1; k <= 34; k++) rising[k] = rising[k - 1] / (4 * k * (k + order));
    UNROLLED for (int k = 1; k <= 22; k++) falling[k] =
        falling[k - 1] * ((2 * k - 1) * (2 * k - 1) - 4 * order) / (8 * k);
    double size = mt_abs(x), inverse = 1 / size, near = rising[powers], far = falling[inverses];
    UNROLLED for (int k = powers - 1; k >= 0; k--) near = mt_fma(near, x * x, rising[k]);
    UNROLLED for (int k = inverses - 1; k >= 0; k--) far = mt_fma(far, inverse, falling[k]);
    near *= order ? x / 2 : 1;
    far = order ? mt_copysign(far, x) : far;
    far = rough ? far * mt_sqrt(inverse * (0.5 / M_PI)) : far / (SQRT_2_PI * mt_sqrt(size));
    // The whole of exp(size) would overflow before the result does.
    double factor = mt_exp(scaled ? -size : size / 2);
    near *= scaled ? factor : 1;
    far = scaled ? far : far * factor * factor;
    return size < (rough ? 10 : 20) ? near : far;
}

// exp(x) K(order, x) for x >= 2. It is the integral of exp(-x (cosh t - 1)) cosh(order t), which
// u^2 = x (cosh t - 1) turns into a Gaussian one, on which the trapezoidal rule is exact to 1e-16.
INLINE double bessel_k_integral(int order, double x) {
    const double step = 0.3, decay = 0.9139311852712282; // exp(-step^2)
    double weight = 1, ratio = decay, sum = 0, inverse = 1 / x;
    UNROLLED for (int k = 0; k < 21; k++) {
        double rise = k * k * step * step * inverse; // cosh t - 1
        sum += (k ? 2 : 1) * weight * (order ? 1 + rise : 1) / mt_sqrt(2 + rise);
        weight *= ratio;
        ratio *= decay * decay;
    }
    return sum * step / mt_sqrt(x);
}

// K(order, x) for an order of 0 or 1, and with `scaled` times exp(x). Below 2 it is the series of
// K0, or minus its derivative.
INLINE double bessel_k(int order, double x, bool scaled) {
    double term = 1, harmonic = M_LN2 - mt_log(x) - EULER_GAMMA, near = 0;
    UNROLLED for (int k = 0; k < 14; k++) {
        near += term * (order ? 1 - 2 * k * harmonic : harmonic);
        term *= x * x * (0.25 / ((k + 1) * (k + 1)));
        harmonic += 1.0 / (k + 1);
    }
    double factor = mt_exp(scaled ? x : -x);
    double far = bessel_k_integral(order, x) * (scaled ? 1 : factor);
    near = near / (order ? x : 1) * (scaled ? factor : 1);
    near = x == 0 ? INFINITY : near;
    return x >= 2 ? far : near;
}

#ifdef HAS_FMA
// J(order, x), or Y with `second`, for an order of 0 or 1 and x in (0, MODEST_ANGLE]: the power
// series, and from 12 on Hankel's. Within 1e-10 of the waves' height, which only a float can afford.
INLINE double rough_bessel(int order, double x, bool second) {
    double term = 1, harmonic = mt_log(x / 2) + EULER_GAMMA, near = 0;
    UNROLLED for (int k = 0; k < 26; k++) {
        near += term * (!second ? 1 : order ? -1 - 2 * k * harmonic : harmonic);
        term *= x * x * (-0.25 / ((k + 1) * (k + 1 + (second ? 0 : order))));
        harmonic -= 1.0 / (k + 1);
    }
    double inverse = 1 / x, sums[2] = {1, 0};
    near *= second ? M_2_PI * (order ? inverse : 1) : order ? x / 2 : 1;
    term = 1;
    UNROLLED for (int k = 1; k < 18; k++) {
        term *= inverse * ((4 * order - (2 * k - 1) * (2 * k - 1)) / (8.0 * k));
        sums[k % 2] += k % 4 < 2 ? term : -term;
    }
    int lag = order + second; // in quarter turns
    double wave = modest_sine_double(x, 5 - lag) * (sums[0] + sums[1]) +
                  modest_sine_double(x, 4 - lag) * (sums[0] - sums[1]);
    return blend_double(x < 12, near, wave * mt_sqrt(M_1_PI * inverse));
}
#endif

// exp(zeta) Ai(x) for x > 2 is the integral of exp(-sqrt(x) t^2) cos(t^3 / 3) / pi over t > 0. At
// the steps of the trapezoidal rule, the cosines follow from one by three orders of differences.
RARE double scaled_airy(double x) {
    const double decay = 0.9394130628134758; // exp(-1 / 16)
    double step = 0.25 / mt_sqrt(mt_sqrt(x)), angle = step * step * step / 3;
    complex128 wave = {1, 0}, first = {mt_cos(angle), mt_sin(angle)};
    complex128 cube = c_mul(first, c_mul(first, first)), third = c_mul(cube, cube), second = third;
    double weight = 1, ratio = decay, sum = 0.5;
    for (int k = 1; k < 25; k++) {
        wave = c_mul(wave, first);
        first = c_mul(first, second);
        second = c_mul(second, third);
        weight *= ratio;
        ratio *= decay * decay;
        sum += weight * wave.re;
    }
    return sum * step / M_PI;
}

// Ai(x) by Taylor steps of y'' = x y from 0. That is stable where Ai oscillates.
RARE double airy_by_steps(double x) {
    double y = 0.35502805388781724, slope = -0.25881940379280680; // Ai(0) and Ai'(0)
    int steps = x < 0 ? (int)-x + 1 : 1;
    double h = x / steps;
    for (int i = 0; i < steps && h != 0; i++) {
        double older = 0, old = y, term = slope * h, change = 0;
        UNROLLED for (int k = 1; k < 36; k++) {
            y += term;
            change += k * term;
            double next = (i * old + older) * (h * h * h * (1.0 / (k * (k + 1))));
            older = old;
            old = term;
            term = next;
        }
        slope = change / h;
    }
    return y;
}

// `rough` is for a float, which the asymptotic series serves sooner and with fewer terms.
RARE double airy_double(double x, bool rough) {
    double size = mt_abs(x), zeta = 2 * size * mt_sqrt(size) / 3;
    if (!(size < INFINITY))
        return NAN;
    if (x > -10 && x < (rough ? 6.5 : 10))
        return x > 2.1 ? scaled_airy(x) * mt_exp(-zeta) : airy_by_steps(x);
    double inverse = 1 / zeta, term = 1,
           sums[2] = {1, 0}; // the asymptotic series' even and odd terms
    UNROLLED for (int k = 1; k < 30; k++) {
        if (rough && k > 12)
            break;
        term *= inverse * ((6 * k - 5) * (6 * k - 1) / (72.0 * k));
        sums[k % 2] += x > 0 || k % 4 < 2 ? term : -term;
    }
    if (x > 0)
        return (sums[0] - sums[1]) * mt_exp(-zeta) / (SQRT_2_PI * mt_sqrt(2 * mt_sqrt(x)));
    double wave = mt_cos(zeta) * (sums[0] - sums[1]) + mt_sin(zeta) * (sums[0] + sums[1]);
    return wave / (SQRT_2_PI * mt_sqrt(mt_sqrt(size)));
}
