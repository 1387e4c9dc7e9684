// The derivatives of log(gamma), in doubles.
#pragma once

#include "math/scalar/real.h"

// The Hurwitz zeta function: the sum over k >= 0 of (x + k)^-s, for a whole s >= 2. For s = 1 it
// is -digamma(x). The first terms are added directly, and the rest by the Euler-Maclaurin formula.
static inline double zeta_sum(double s, double x) {
    const double bernoulli_over_factorial[] = {
        1.0 / 12,         -1.0 / 720,     1.0 / 30240,
        -1.0 / 1209600,   1.0 / 47900160, -691 / 1307674368000.,
        1 / 74724249600.,
    };
    double sum = 0;
    for (int k = 0; k < 4096 && x < 12 + s; k++) {
        sum += s == 1 ? 1 / x : pow(x, -s);
        x += 1;
    }
    double power = pow(x, -s), term = s * power / x;
    sum += (s == 1 ? -log(x) : pow(x, 1 - s) / (s - 1)) + power / 2;
    for (int j = 0; j < 7; j++) {
        sum += bernoulli_over_factorial[j] * term;
        term *= (s + 2 * j + 1) * (s + 2 * j + 2) / (x * x);
    }
    return sum;
}

// For negative x, the terms far below zero mirror a sum that starts at 1 - x.
static inline double polygamma_double(double n, double x) {
    double s = n + 1, sign = fmod(n, 2) == 0 ? -1 : 1;
    if (x >= 0)
        return sign * tgamma(s) * zeta_sum(s, x);
    double part = x - floor(x);
    if (part == 0)
        return n == 0 ? NAN : sign * INFINITY;
    return tgamma(s) * (sign * zeta_sum(s, part) + zeta_sum(s, 1 - part) - zeta_sum(s, 1 - x));
}
