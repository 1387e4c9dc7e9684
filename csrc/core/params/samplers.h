// The distributions that are sampled by rejection, with parameters of their own for each element.
#pragma once

typedef enum {
    SAMPLE_GAMMA,    // the shape
    SAMPLE_POISSON,  // the rate
    SAMPLE_BINOMIAL, // the number of trials, and the chance of success
} Sampler;
