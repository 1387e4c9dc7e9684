// How a gamma or beta sample moves with its parameter while its quantile stays: -(dF/da) / (dF/dx).
// F is the density times a series or continued fraction, so the density cancels, and nothing
// underflows in the tails.
#pragma once

#include "math/scalar/gamma.h"

// Lentz's method for 1 / (b0 + a1 / (b1 + ...)), carrying derivatives by one parameter.
typedef struct {
    double c, dc, d, dd, value, log_slope;
} Fraction;

INLINE Fraction begin_fraction(double b, double db) {
    Fraction f = {INFINITY, 0, 1 / b, -db / (b * b), 1 / b, -db / b};
    return f;
}

// Returns whether the new term still mattered.
INLINE bool extend_fraction(Fraction *f, double a, double da, double b, double db) {
    double d = 1 / (b + a * f->d), shrink = (db + da * f->d + a * f->dd) * d;
    f->dc = db + (da - a * f->dc / f->c) / f->c;
    f->c = b + a / f->c;
    f->d = d;
    f->dd = -shrink * d;
    double change = f->dc / f->c - shrink;
    f->value *= f->c * d;
    f->log_slope += change;
    return mt_abs(f->c * d - 1) > 1e-14 || mt_abs(change) > 1e-14 * mt_abs(f->log_slope);
}

RARE double gamma_quantile_slope(double a, double x) {
    if (!(a > 0 && x > 0))
        return x == 0 ? 0 : NAN;
    if (a > 1e4) { // the saddle point and its first correction, good to 1e-7
        double ratio = x / a;
        return (ratio == 1 ? 1 : ratio * mt_log(ratio) / (ratio - 1)) + 1 / (6 * a);
    }
    if (x < a + 1) {
        double term = 1, factor = mt_log(x) + zeta_sum(1, a + 1), sum = factor;
        for (int k = 1; term > NEGLIGIBLE; k++) {
            term *= x / (a + k);
            factor -= 1 / (a + k);
            sum += term * factor;
        }
        return -x / a * sum;
    }
    Fraction f = begin_fraction(x + 1 - a, -1);
    for (int k = 1; k < 2000; k++)
        if (!extend_fraction(&f, k * (a - k), k, x + 1 - a + 2 * k, -1))
            break;
    return x * f.value * (mt_log(x) + zeta_sum(1, a) + f.log_slope);
}

// The fraction of the incomplete beta function I_y(p, q) (DLMF 8.17.22). `dp` and `dq` choose the
// parameter of the derivative.
RARE Fraction beta_fraction(double y, double p, double q, double dp, double dq) {
    Fraction f = begin_fraction(1, 0);
    bool moving = true;
    for (int step = 0; moving && step < 20000; step++) {
        double m = step, r = p + 2 * m, s = p + q + m;
        double odd = -y * (p + m) * s / (r * (r + 1));
        double log_slope = dp * (1 / (p + m) - 1 / r - 1 / (r + 1)) + (dp + dq) / s;
        moving = extend_fraction(&f, odd, odd * log_slope, 1, 0);
        double scale = y * (m + 1) / ((r + 1) * (r + 2)), even = scale * (q - m - 1);
        double slope = scale * dq - even * dp * (1 / (r + 1) + 1 / (r + 2));
        moving = extend_fraction(&f, even, slope, 1, 0) || moving;
    }
    return f;
}

// The slope by `a` of a sample of Beta(a, total - a), divided by 1 - x.
RARE double beta_quantile_slope(double x, double a, double total) {
    double b = total - a;
    if (!(a > 0 && b > 0 && x > 0 && x < 1))
        return a > 0 && b >= 0 && x >= 0 && x <= 1 ? 0 : NAN;
    bool lower = x < (a + 1) / (total + 2);
    Fraction f = lower ? beta_fraction(x, a, b, 1, 0) : beta_fraction(1 - x, b, a, 0, 1);
    double log_slope = mt_log(x) + zeta_sum(1, a + lower) - zeta_sum(1, total) + f.log_slope;
    return x / (lower ? -a : b) * f.value * log_slope;
}
