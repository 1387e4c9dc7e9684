// The terms of losses that compare element with element. ops/losses/element_losses.c reduces them.
#include "math/scalar/complex.h"

/* op _squared_error(Tensor self, Tensor target) -> Tensor
 *   forms:  none
 *   dtypes: floating
 *   d:      none
 */
POINTWISE(_squared_error, real a, real b) { return (a - b) * (a - b); }

/* op _scaled_error(Tensor factor, Tensor self, Tensor target, float scale) -> Tensor
 *   forms:    none
 *   dtypes:   floating
 *   d factor: _scaled_error(grad, self, target, scale)
 *   d self:   grad * factor * scale
 *   d target: grad * factor * -scale
 */
POINTWISE(_scaled_error, real factor, real a, real b, real scale) {
    return scale * (a - b) * factor;
}

/* op _smooth_l1(Tensor self, Tensor target, float beta, float scale) -> Tensor
 *   forms:     none
 *   dtypes:    floating
 *   d self:    _smooth_l1_backward(grad, self, target, beta, scale)
 *   d target:  _smooth_l1_backward(grad, self, target, beta, -scale)
 */
POINTWISE(_smooth_l1, real a, real b, real beta, real scale) {
    real gap = mt_abs(a - b);
    return scale * (gap < beta ? gap * gap / (2 * beta) : gap - beta / 2);
}

/* op _smooth_l1_backward(Tensor factor, Tensor self, Tensor target, float beta, float scale)
 *       -> Tensor
 *   forms:     none
 *   dtypes:    floating
 *   let curve: where(abs(self - target) <= beta, grad * factor * (scale / beta), 0)
 *   d factor:  _smooth_l1_backward(grad, self, target, beta, scale)
 *   d self:    curve
 *   d target:  -curve
 */
POINTWISE(_smooth_l1_backward, real factor, real a, real b, real beta, real scale) {
    real slope = (a - b) / beta;
    slope = slope < -1 ? -1 : slope;
    return (slope > 1 ? 1 : slope) * (factor * scale);
}

/* op _binary_cross_entropy(Tensor self, Tensor target) -> Tensor
 *   Each logarithm stops at -100, so that a certain, wrong answer costs a finite amount.
 *   forms:    none
 *   dtypes:   floating
 *   fault:    all elements of input and target should be between 0 and 1
 *   d self:   grad * (self - target) / clamp_min((1 - self) * self, 1e-12)
 *   d target: -grad * logit(self)
 */
POINTWISE(_binary_cross_entropy, real p, real target) {
    bool valid = (p >= 0) & (p <= 1) & (target >= 0) & (target <= 1);
    real yes = mt_log(p), no = mt_log1p(-p);
    real loss = (target - 1) * (no < -100 ? -100 : no) - target * (yes < -100 ? -100 : yes);
    SHORTCUT(valid, loss);
    FAULT_IF(!valid);
    return loss;
}

/* op _logistic_loss(Tensor self, Tensor target) -> Tensor
 *   forms:    none
 *   dtypes:   floating
 *   d self:   grad * (sigmoid(self) - target)
 *   d target: -grad * self
 */
POINTWISE(_logistic_loss, real x, real target) {
    return (1 - target) * x - (x < 0 ? x : 0) + mt_log1p(mt_exp(-mt_abs(x)));
}
