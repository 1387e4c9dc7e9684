// Activation functions with their fused derivatives.
#include "math/scalar/complex.h"

/* op relu(Tensor self) -> Tensor
 *   Zero in place of each negative element. NaN stays.
 *   forms:  function method inplace inplace_function
 *   dtypes: integer floating
 *   d self: _threshold_backward(grad, result, 0)
 */
POINTWISE(relu, real x) { return x < 0 ? 0 : x; }

/* op _threshold_backward(Tensor grad_output, Tensor self, Scalar threshold) -> Tensor
 *   forms:         none
 *   dtypes:        floating
 *   d grad_output: _threshold_backward(grad, self, threshold)
 *   d self:        zeros_like(grad)
 */
POINTWISE(_threshold_backward, real grad, real x, real threshold) {
    return x <= threshold ? 0 : grad;
}

/* op sigmoid(Tensor self) -> Tensor
 *   The logistic function 1 / (1 + exp(-x)), between 0 and 1.
 *   dtypes:  floating complex
 *   promote: floating
 *   d self:  _sigmoid_backward(grad, conj(result))
 */
POINTWISE(sigmoid, real x) { return mt_sigmoid(x); }
POINTWISE(sigmoid, cplx z) { return c_inverse(c_add(CPLX(1, 0), c_exp(c_scale(z, -1)))); }

/* op _sigmoid_backward(Tensor grad_output, Tensor output) -> Tensor
 *   forms:         none
 *   dtypes:        floating complex
 *   d grad_output: _sigmoid_backward(grad, conj(output))
 *   d output:      grad * conj(grad_output * (1 - 2 * output))
 */
POINTWISE(_sigmoid_backward, real grad, real y) { return grad * (1 - y) * y; }
POINTWISE(_sigmoid_backward, cplx grad, cplx y) {
    return c_mul(c_mul(grad, CPLX(1 - y.re, -y.im)), y);
}

/* op _threshold(Tensor self, Scalar threshold, Scalar value) -> Tensor
 *   forms:  none
 *   dtypes: integer floating
 *   d self: _threshold_backward(grad, self, threshold)
 */
POINTWISE(_threshold, real x, real threshold, real value) { return x <= threshold ? value : x; }

/* op _leaky_relu(Tensor self, Operand slope) -> Tensor
 *   forms:   none
 *   dtypes:  floating
 *   d self:  _leaky_relu_backward(grad, self, slope)
 *   d slope: where(self > 0, 0, grad * self)
 */
POINTWISE(_leaky_relu, real x, real slope) { return x > 0 ? x : x * slope; }

/* op _leaky_relu_backward(Tensor grad_output, Tensor self, Tensor slope) -> Tensor
 *   forms:         none
 *   dtypes:        floating
 *   d grad_output: _leaky_relu_backward(grad, self, slope)
 *   d self:        zeros_like(grad)
 *   d slope:       where(self > 0, 0, grad * grad_output)
 */
POINTWISE(_leaky_relu_backward, real grad, real x, real slope) {
    return x > 0 ? grad : grad * slope;
}

/* op _hardtanh(Tensor self, Scalar low, Scalar high) -> Tensor
 *   forms:  none
 *   dtypes: integer floating
 *   check:  check_scalar_bounds
 *   d self: _between(grad, self, low, high, 1)
 */
POINTWISE(_hardtanh, real x, real low, real high) {
    real raised = x < low ? low : x;
    return raised > high ? high : raised;
}

/* op _between(Tensor grad_output, Tensor self, Scalar low, Scalar high, float scale) -> Tensor
 *   The gradient of a ramp that is flat outside (low, high).
 *   forms:         none
 *   dtypes:        floating
 *   d grad_output: _between(grad, self, low, high, scale)
 *   d self:        zeros_like(grad)
 */
POINTWISE(_between, real grad, real x, real low, real high, real scale) {
    return x <= low || x >= high ? 0 : grad * scale;
}

/* op _hardsigmoid(Tensor self) -> Tensor
 *   forms:  none
 *   dtypes: floating
 *   d self: _between(grad, self, -3, 3, 1 / 6)
 */
POINTWISE(_hardsigmoid, real x) { return x <= -3 ? 0 : x >= 3 ? 1 : (x + 3) / 6; }

/* op _hardswish(Tensor self) -> Tensor
 *   forms:  none
 *   dtypes: floating
 *   d self: _hardswish_backward(grad, self)
 */
POINTWISE(_hardswish, real x) { return x * (x <= -3 ? 0 : x >= 3 ? 6 : x + 3) / 6; }

/* op _hardswish_backward(Tensor grad_output, Tensor self) -> Tensor
 *   forms:         none
 *   dtypes:        floating
 *   d grad_output: _hardswish_backward(grad, self)
 *   d self:        _between(grad * grad_output, self, -3, 3, 1 / 3)
 */
POINTWISE(_hardswish_backward, real grad, real x) {
    return x <= -3 ? 0 : x >= 3 ? grad : grad * (x / 3 + REAL(0.5));
}

/* op _shrink(Tensor self, float width, float shift) -> Tensor
 *   0 within `width` of zero. The rest moves towards zero by `shift`.
 *   forms:  none
 *   dtypes: floating
 *   d self: _threshold_backward(grad, abs(self), width)
 */
POINTWISE(_shrink, real x, real width, real shift) {
    return mt_abs(x) <= width ? 0 : x > 0 ? x - shift : x + shift;
}
