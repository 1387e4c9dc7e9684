// The update rules. optimizer.c includes this once for each `real`.
// `data` holds the parameter, the gradient, and then the states.

#define RULE(name)                                                                                 \
    static void PASTE(name##_, real)(void *const *data, int64_t count, const OptimizerStep *step,  \
                                     double number UNUSED)

RULE(sgd) {
    real *param = data[0], *buffer = data[2];
    const real *grad = data[1];
    real sign = step->maximize ? -1 : 1, lr = step->lr, decay = step->weight_decay;
    real momentum = step->momentum, share = 1 - step->dampening;
    bool decays = decay != 0, first = step->first_step, nesterov = step->nesterov;
    if (!step->n_states) {
        SIMD for (int64_t i = 0; i < count; i++) {
            real g = sign * grad[i];
            param[i] = mt_fma(-lr, decays ? mt_fma(decay, param[i], g) : g, param[i]);
        }
        return;
    }
    SIMD for (int64_t i = 0; i < count; i++) {
        real g = sign * grad[i];
        g = decays ? mt_fma(decay, param[i], g) : g;
        real carried = mt_fma(share, g, momentum * buffer[i]);
        real velocity = buffer[i] = first ? g : carried;
        param[i] = mt_fma(-lr, nesterov ? mt_fma(momentum, velocity, g) : velocity, param[i]);
    }
}

INLINE void PASTE(adam_loop_, real)(void *const *data, int64_t count, const OptimizerStep *step,
                                    double number, bool amsgrad, bool coupled) {
    real *param = data[0], *average = data[2], *square = data[3], *largest = data[4];
    const real *grad = data[1];
    real sign = step->maximize ? -1 : 1, decay = step->weight_decay, eps = step->eps;
    real shrink = step->decoupled ? 1 - step->lr * step->weight_decay : 1;
    real share1 = 1 - step->beta1, beta2 = step->beta2, share2 = 1 - step->beta2;
    real size = step->lr / (1 - pow(step->beta1, number));
    real correction = 1 / sqrt(1 - pow(step->beta2, number));
    SIMD for (int64_t i = 0; i < count; i++) {
        real g = coupled ? mt_fma(decay, param[i], sign * grad[i]) : sign * grad[i];
        real m = average[i] = mt_fma(share1, g - average[i], average[i]);
        real v = square[i] = mt_fma(share2 * g, g, beta2 * square[i]);
        if (amsgrad)
            v = largest[i] = largest[i] > v ? largest[i] : v;
        param[i] = mt_fma(-size, m / mt_fma(mt_sqrt(v), correction, eps), param[i] * shrink);
    }
}

RULE(adam) {
    bool coupled = !step->decoupled && step->weight_decay != 0;
    if (step->n_states == 3)
        PASTE(adam_loop_, real)(data, count, step, number, true, coupled);
    else
        PASTE(adam_loop_, real)(data, count, step, number, false, coupled);
}

RULE(adagrad) {
    real *param = data[0], *sum = data[2];
    const real *grad = data[1];
    real sign = step->maximize ? -1 : 1, decay = step->weight_decay, eps = step->eps;
    real size = step->lr / (1 + (number - 1) * step->lr_decay);
    bool decays = decay != 0;
    SIMD for (int64_t i = 0; i < count; i++) {
        real g = decays ? mt_fma(decay, param[i], sign * grad[i]) : sign * grad[i];
        sum[i] = mt_fma(g, g, sum[i]);
        param[i] = mt_fma(-size, g / (mt_sqrt(sum[i]) + eps), param[i]);
    }
}

#undef RULE
