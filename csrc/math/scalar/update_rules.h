// The optimizers' rules for one element. Each device includes this once for each `real`.
#define Factors PASTE(Factors_, real)
#define RULE(name) PASTE(name##_, real)

// The settings of a step, rounded to the arithmetic type.
typedef struct {
    real sign, decay, eps;
    real size;                              // the learning rate, after any correction
    real momentum, share;                   // SGD, and Adam's first average
    real beta2, share2, correction, shrink; // Adam
    bool coupled, first, nesterov;          // coupled: the weights decay by way of the gradient
} Factors;

// `number` counts this step, from 1.
INLINE Factors RULE(factors)(const OptimizerStep *step, double lr, double number) {
    Factors f;
    f.sign = step->maximize ? -1 : 1, f.decay = (real)step->weight_decay, f.eps = (real)step->eps;
    f.coupled = !step->decoupled && f.decay != 0;
    f.first = step->first_step, f.nesterov = step->nesterov;
    f.momentum = (real)step->momentum;
    f.share = (real)(1 - (step->rule == UPDATE_ADAM ? step->beta1 : step->dampening));
    f.beta2 = (real)step->beta2, f.share2 = (real)(1 - step->beta2);
    f.shrink = (real)(step->decoupled ? 1 - lr * step->weight_decay : 1);
    f.correction = 1;
    if (step->rule == UPDATE_ADAM) {
        lr /= 1 - mt_pow(step->beta1, number);
        f.correction = (real)(1 / mt_sqrt(1 - mt_pow(step->beta2, number)));
    } else if (step->rule == UPDATE_ADAGRAD) {
        lr /= 1 + (number - 1) * step->lr_decay;
    }
    f.size = (real)lr;
    return f;
}

INLINE real RULE(uphill)(Factors f, real param, real grad) {
    return f.coupled ? mt_fma(f.decay, param, f.sign * grad) : f.sign * grad;
}

// Each returns the new parameter, and updates the states.
INLINE real RULE(descend)(Factors f, real param, real grad) {
    return mt_fma(-f.size, RULE(uphill)(f, param, grad), param);
}

INLINE real RULE(coast)(Factors f, real param, real grad, real *buffer) {
    real g = RULE(uphill)(f, param, grad), carried = mt_fma(f.share, g, f.momentum * *buffer);
    real velocity = *buffer = f.first ? g : carried;
    return mt_fma(-f.size, f.nesterov ? mt_fma(f.momentum, velocity, g) : velocity, param);
}

INLINE real RULE(adapt)(Factors f, real param, real grad, real *average, real *square,
                        real *largest, bool amsgrad) {
    real g = RULE(uphill)(f, param, grad);
    real m = *average = mt_fma(f.share, g - *average, *average);
    real v = *square = mt_fma(f.share2 * g, g, f.beta2 * *square);
    if (amsgrad)
        v = *largest = *largest > v ? *largest : v;
    return mt_fma(-f.size, m / mt_fma(mt_sqrt(v), f.correction, f.eps), param * f.shrink);
}

INLINE real RULE(damp)(Factors f, real param, real grad, real *sum) {
    real g = RULE(uphill)(f, param, grad);
    *sum = mt_fma(g, g, *sum);
    return mt_fma(-f.size, g / (mt_sqrt(*sum) + f.eps), param);
}
