// The loops around the update rules. optimizer.c includes this once for each `real`.
// `data` holds the parameter, the gradient, and then the states.
#include "math/scalar/update_rules.h"

#define EACH_PARAM SIMD for (int64_t i = 0; i < count; i++) param[i] =

INLINE void RULE(apply)(void *const *data, int64_t count, const OptimizerStep *step, Factors f,
                        bool coupled) {
    real *param = data[0], *first = data[2], *second = data[3], *third = data[4];
    const real *grad = data[1];
    f.coupled = coupled;
    if (step->n_states == 0) {
        EACH_PARAM RULE(descend)(f, param[i], grad[i]);
    } else if (step->rule == UPDATE_SGD) {
        EACH_PARAM RULE(coast)(f, param[i], grad[i], first + i);
    } else if (step->rule == UPDATE_ADAGRAD) {
        EACH_PARAM RULE(damp)(f, param[i], grad[i], first + i);
    } else if (step->n_states == 2) {
        EACH_PARAM RULE(adapt)(f, param[i], grad[i], first + i, second + i, NULL, false);
    } else {
        EACH_PARAM RULE(adapt)(f, param[i], grad[i], first + i, second + i, third + i, true);
    }
}

// `coupled` goes in as a constant: gcc leaves the test in Adam's loops, which then stay scalar.
static void RULE(update)(void *const *data, int64_t count, const OptimizerStep *step,
                         double number) {
    Factors f = RULE(factors)(step, step->lr, number);
    if (f.coupled)
        RULE(apply)(data, count, step, f, true);
    else
        RULE(apply)(data, count, step, f, false);
}
