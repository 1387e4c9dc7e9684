// Rejection samplers, for both devices. The includer first defines `Source`, with `uniform_from`,
// in [0, 1), and `normal_from`. The order of their calls is part of the CPU's seeded streams.
#pragma once

#include "core/params/samplers.h"
#include "math/scalar/gamma.h"

#define SMALLEST_HAT_MEAN 10 // below it, counting events is quicker, and Hormann's hats do not hold

// Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).
RARE double gamma_sample(Source *source, double shape) {
    if (!(shape > 0))
        return shape == 0 ? 0 : NAN;
    double shrink = shape < 1 ? mt_pow(1 - uniform_from(source), 1 / shape) : 1;
    // A third in float, as in PyTorch's stream.
    double centre = shape + (shape < 1) - (double)(1.0f / 3), spread = 1 / mt_sqrt(9 * centre);
    while (true) {
        double z = normal_from(source), root = 1 + spread * z;
        if (root <= 0)
            continue;
        double cube = root * root * root, square = z * z, height = 1 - uniform_from(source);
        if (height < 1 - 0.0331 * square * square ||
            mt_log(height) < square / 2 + centre * (1 - cube + mt_log(cube)))
            return shrink * centre * cube;
    }
}

// A point under the hat of Hormann's transformed rejection. It is kept if `height` is below the
// probability of `count` times `slope`, or at once if it lies in the box that every such curve covers.
typedef struct {
    double count, height, slope;
    bool in_box;
} Candidate;

INLINE Candidate under_hat(Source *source, double a, double b, double centre, double box_height) {
    Candidate point;
    double offset = uniform_from(source) - 0.5, margin = 0.5 - mt_abs(offset);
    point.height = uniform_from(source);
    point.count = mt_floor((2 * a / margin + b) * offset + centre);
    point.slope = a / (margin * margin) + b;
    point.in_box = margin >= 0.07 && point.height <= box_height;
    return point;
}

// Hormann, "The transformed rejection method for generating Poisson random variables" (1993).
RARE double poisson_sample(Source *source, double rate) {
    if (!(rate > 0 && rate < 0x1p120)) // beyond that, a double cannot hold the deviation
        return rate;
    if (rate < SMALLEST_HAT_MEAN) {
        double none = mt_exp(-rate), product = uniform_from(source), events = 0;
        for (; product > none; events += 1)
            product *= uniform_from(source);
        return events;
    }
    double b = 0.931 + 2.53 * mt_sqrt(rate), a = 0.02483 * b - 0.059;
    double area = 1.1239 + 1.1328 / (b - 3.4), box_height = 0.9277 - 3.6224 / (b - 2);
    while (true) {
        Candidate point = under_hat(source, a, b, rate + 0.43, box_height);
        if (point.in_box || (point.count >= 0 &&
                             point.height * area <= point.slope * poisson_term(point.count, rate)))
            return point.count;
    }
}

// In proportion to the binomial probability, without the cancellation of large factorials.
INLINE double binomial_weight(double k, double trials, double chance) {
    return poisson_term(k, trials * chance) * poisson_term(trials - k, trials * (1 - chance));
}

// Hormann, "The generation of binomial random variates" (1993), for a chance of at most a half.
RARE double rare_successes(Source *source, double trials, double chance) {
    double mean = trials * chance;
    if (mean < SMALLEST_HAT_MEAN) { // the waits between successes are geometric
        double log_of_failure = mt_log1p(-chance), successes = -1;
        for (double waited = 0; waited <= trials; successes += 1)
            waited += mt_ceil(mt_log(uniform_from(source)) / log_of_failure);
        return successes;
    }
    if (mean >= 0x1p120)
        return mean;
    double deviation = mt_sqrt(mean * (1 - chance)), b = 1.15 + 2.53 * deviation;
    double a = 0.0248 * b - 0.0873 + 0.01 * chance, area = (2.83 + 5.1 / b) * deviation;
    while (true) {
        Candidate point = under_hat(source, a, b, mean + 0.5, 0.92 - 4.2 / b);
        if (point.count < 0 || point.count > trials)
            continue;
        if (point.in_box)
            return point.count;
        double peak = binomial_weight(mt_floor(mean + chance), trials, chance);
        if (point.height * area * peak <=
            point.slope * binomial_weight(point.count, trials, chance))
            return point.count;
    }
}

INLINE double binomial_sample(Source *source, double trials, double chance) {
    if (trials <= 0 || chance <= 0)
        return 0;
    if (mt_isnan(trials) || mt_isnan(chance))
        return NAN;
    if (chance >= 1 || trials == INFINITY)
        return trials;
    return chance <= 0.5 ? rare_successes(source, trials, chance)
                         : trials - rare_successes(source, trials, 1 - chance);
}

INLINE double sample_with(Source *source, Sampler sampler, double first, double second) {
    return sampler == SAMPLE_GAMMA     ? gamma_sample(source, first)
           : sampler == SAMPLE_POISSON ? poisson_sample(source, first)
                                       : binomial_sample(source, first, second);
}
