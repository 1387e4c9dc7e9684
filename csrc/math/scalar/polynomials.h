// Orthogonal polynomials by their three-term recurrences. A recurrence that overflows soon meets
// inf - inf, and ends there with NaN.
#pragma once

#include "math/scalar/rare.h"

// For a recurrence that need not overflow, and that Ctrl-C could not stop.
#define MOST_STEPS 16777216

// The degree is truncated. Where that gives no natural number, it is -1, whose polynomial is 0.
INLINE int64_t degree_of(double n) { return n > -1 && n < 9e18 ? (int64_t)n : -1; }

// The four kinds share p(k + 1) = 2 x p(k) - p(k - 1), and differ in p(1), which is `first`.
RARE double chebyshev_double(double x, double first, double n) {
    int64_t degree = degree_of(n);
    if (degree > 32 && mt_abs(x) <= 1) { // p(n) = T(n) + (first - x) U(n - 1)
        double side = x < 0 ? -1 : 1, angle = mt_acos(side * x), turned = degree * angle;
        double second_kind = angle == 0 ? degree : mt_sin(turned) / mt_sin(angle);
        return (degree % 2 ? side : 1) * (mt_cos(turned) + side * (first - x) * second_kind);
    }
    double before = 1, value = first;
    for (int64_t k = 1; k < degree && !mt_isnan(value); k++) {
        double next = 2 * x * value - before;
        before = value;
        value = next;
    }
    return degree > 0 ? value : degree + 1;
}

// `scale` is 2 for the physicists' polynomials, and 1 for the probabilists'.
RARE double hermite_double(double x, double scale, double n) {
    int64_t degree = degree_of(n);
    double before = 0, value = degree >= 0;
    for (int64_t k = 0; k < degree && !mt_isnan(value); k++) {
        double next = scale * (x * value - k * before);
        before = value;
        value = next;
    }
    return value;
}

RARE double laguerre_double(double x, double n) {
    int64_t degree = degree_of(n);
    double before = 0, value = degree >= 0;
    for (int64_t k = 0; k < degree && x != 0 && !mt_isnan(value); k++) {
        double next = ((2 * k + 1 - x) * value - k * before) / (k + 1);
        before = value;
        value = next;
    }
    return value;
}

RARE double legendre_double(double x, double n) {
    int64_t degree = degree_of(n);
    if (degree >= 0 && mt_abs(x) == 1)
        return degree % 2 ? x : 1;
    double before = 0, value = degree >= 0;
    for (int64_t k = 0; k < degree && !mt_isnan(value); k++) {
        double next = ((2 * k + 1) * x * value - k * before) / (k + 1);
        before = value;
        value = next;
    }
    return value;
}
