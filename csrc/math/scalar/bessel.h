// The modified Bessel functions and Airy's, from their series and integrals (DLMF 9 and 10), so
// without fitted coefficients. tests/math/test_special.py measures the errors.
#pragma once

#include "math/scalar/rare.h"

// I(order, x) for an order of 0 or 1, and with `scaled` times exp(-|x|). The power series has only
// positive terms. From 20 on, the asymptotic one reaches full precision before it diverges.
RARE double bessel_i(int order, double x, bool scaled) {
    double size = mt_abs(x), term = 1, sum = 1;
    if (size < 20) {
        for (int k = 1; term > NEGLIGIBLE * sum; k++) {
            term *= x * x / (4 * k * (k + order));
            sum += term;
        }
        return sum * (order ? x / 2 : 1) * (scaled ? mt_exp(-size) : 1);
    }
    for (int k = 1; mt_abs(term) > NEGLIGIBLE; k++) {
        term *= ((2 * k - 1) * (2 * k - 1) - 4 * order) / (8 * k * size);
        sum += term;
    }
    double half = scaled ? 1 : mt_exp(size / 2); // the whole would overflow before the result does
    return (order && x < 0 ? -sum : sum) / (SQRT_2_PI * mt_sqrt(size)) * half * half;
}

// exp(x) K(order, x) for x >= 2. It is the integral of exp(-x (cosh t - 1)) cosh(order t), which
// u^2 = x (cosh t - 1) turns into a Gaussian one, on which the trapezoidal rule is exact to 1e-16.
RARE double bessel_k_integral(double order, double x) {
    const double step = 0.3, decay = mt_exp(-step * step);
    double weight = 1, ratio = decay, sum = 0;
    for (int k = 0; k < 22; k++) {
        double rise = k * k * step * step / x; // cosh t - 1
        double wave = order == 0   ? 1
                      : order == 1 ? 1 + rise
                                   : mt_cosh(2 * order * mt_asinh(mt_sqrt(rise / 2)));
        sum += (k ? 2 : 1) * weight * wave / mt_sqrt(2 + rise);
        weight *= ratio;
        ratio *= decay * decay;
    }
    return sum * step / mt_sqrt(x);
}

// K(order, x) for an order of 0 or 1, and with `scaled` times exp(x). Below 2 it is the series of
// K0, or minus its derivative.
RARE double bessel_k(int order, double x, bool scaled) {
    if (x == 0)
        return INFINITY;
    if (x >= 2)
        return bessel_k_integral(order, x) * (scaled ? 1 : mt_exp(-x));
    double term = 1, harmonic = M_LN2 - mt_log(x) - EULER_GAMMA, sum = 0;
    for (int k = 0; k < 14; k++) {
        sum += term * (order ? 1 - 2 * k * harmonic : harmonic);
        term *= x * x / (4 * (k + 1) * (k + 1));
        harmonic += 1.0 / (k + 1);
    }
    return sum / (order ? x : 1) * (scaled ? mt_exp(x) : 1);
}

// Ai(x) by Taylor steps of y'' = x y from 0. That is stable where Ai oscillates.
RARE double airy_by_steps(double x) {
    double y = 0.35502805388781724, slope = -0.25881940379280680; // Ai(0) and Ai'(0)
    int steps = x < 0 ? (int)-x + 1 : 1;
    double h = x / steps;
    for (int i = 0; i < steps && h != 0; i++) {
        double older = 0, old = y, term = slope * h, change = 0;
        for (int k = 1; k < 36; k++) {
            y += term;
            change += k * term;
            double next = (i * old + older) * (h * h * h / (k * (k + 1)));
            older = old;
            old = term;
            term = next;
        }
        slope = change / h;
    }
    return y;
}

RARE double airy_double(double x) {
    double size = mt_abs(x), zeta = 2 * size * mt_sqrt(size) / 3;
    if (!(size < INFINITY))
        return NAN;
    if (x > 2.1)
        return mt_sqrt(x / 3) / M_PI * bessel_k_integral(1.0 / 3, zeta) * mt_exp(-zeta);
    if (x > -10)
        return airy_by_steps(x);
    double term = 1, sums[2] = {1, 0}; // the asymptotic series' even and odd terms
    for (int k = 1; k < 30; k++) {
        term *= (6 * k - 5) * (6 * k - 1) / (72 * k * zeta);
        sums[k % 2] += k % 4 < 2 ? term : -term;
    }
    double wave = mt_cos(zeta) * (sums[0] - sums[1]) + mt_sin(zeta) * (sums[0] + sums[1]);
    return wave / (SQRT_2_PI * mt_sqrt(mt_sqrt(size)));
}
