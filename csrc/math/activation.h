// Activation functions with their fused derivatives.
#include "math/scalar/complex.h"

/* op relu(Tensor self) -> Tensor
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
