// Activation functions made of exponentials, with their fused derivatives.
#include "math/scalar/complex.h"

/* op _elu(Tensor self, float below, float above, float rate) -> Tensor
 *   above * self for positive values, and below * expm1(rate * self) for the rest.
 *   forms:  none
 *   dtypes: floating
 *   d self: _elu_backward(grad, self, below * rate, above, rate)
 */
POINTWISE(_elu, real x, real below, real above, real rate) {
    real curve = below * mt_expm1(rate * x);
    return x > 0 ? above * x : curve;
}

/* op _elu_backward(Tensor grad_output, Tensor self, float below, float above, float rate) -> Tensor
 *   forms:         none
 *   dtypes:        floating
 *   d grad_output: _elu_backward(grad, self, below, above, rate)
 *   d self:        where(self < 0, _elu_backward(grad * grad_output, self, below * rate, 0, rate), 0)
 */
POINTWISE(_elu_backward, real grad, real x, real below, real above, real rate) {
    real curve = below * mt_exp(rate * x);
    return grad * (x > 0 ? above : curve);
}

/* op _gelu(Tensor self) -> Tensor
 *   forms:  none
 *   dtypes: floating
 *   d self: _gelu_backward(grad, self)
 */
POINTWISE(_gelu, real x) { return mt_gelu(x); }

/* op _gelu_backward(Tensor grad_output, Tensor self) -> Tensor
 *   forms:         none
 *   dtypes:        floating
 *   let density:   exp(-0.5 * self * self) * (M_2_SQRTPI * M_SQRT1_2 / 2)
 *   d grad_output: _gelu_backward(grad, self)
 *   d self:        grad * grad_output * density * (2 - self * self)
 */
POINTWISE(_gelu_backward, real grad, real x) {
    real density = mt_bell(x) * REAL(M_2_SQRTPI * M_SQRT1_2 / 2);
    return grad * mt_fma(x, density, mt_normal_cdf(x));
}

/* op _gelu_tanh(Tensor self, float a, float b) -> Tensor
 *   self * sigmoid(a * self + b * self ** 3), since (1 + tanh(u)) / 2 = sigmoid(2 * u).
 *   forms:  none
 *   dtypes: floating
 *   node:   GeluBackward0
 *   d self: _gelu_tanh_backward(grad, self, a, b)
 */
POINTWISE(_gelu_tanh, real x, real a, real b) { return x / (1 + mt_exp(-x * mt_fma(b * x, x, a))); }

/* op _gelu_tanh_backward(Tensor grad_output, Tensor self, float a, float b) -> Tensor
 *   forms:         none
 *   dtypes:        floating
 *   let gate:      sigmoid(self * (a + b * self * self))
 *   let rise:      a + 3 * b * self * self
 *   let bend:      2 * rise + self * (rise * rise * (1 - 2 * gate) + 6 * b * self)
 *   d grad_output: _gelu_tanh_backward(grad, self, a, b)
 *   d self:        _sigmoid_backward(grad * grad_output * bend, gate)
 */
POINTWISE(_gelu_tanh_backward, real grad, real x, real a, real b) {
    real gate = mt_sigmoid(x * mt_fma(b * x, x, a));
    return grad * mt_fma(gate * (1 - gate) * x, mt_fma(3 * b * x, x, a), gate);
}

/* op _silu(Tensor self) -> Tensor
 *   forms:    none
 *   dtypes:   floating complex
 *   let gate: sigmoid(self)
 *   d self:   grad * conj(gate * (1 + self * (1 - gate))) if is_complex(self.dtype)
 *             else _silu_backward(grad, self)
 */
POINTWISE(_silu, real x) { return x / (1 + mt_exp(-x)); }
POINTWISE(_silu, cplx z) { return c_div(z, c_add(CPLX(1, 0), c_exp(CPLX(-z.re, -z.im)))); }

/* op _silu_backward(Tensor grad_output, Tensor self) -> Tensor
 *   forms:         none
 *   dtypes:        floating
 *   let gate:      sigmoid(self)
 *   d grad_output: _silu_backward(grad, self)
 *   d self:        _sigmoid_backward(grad * grad_output * (2 + self * (1 - 2 * gate)), gate)
 */
POINTWISE(_silu_backward, real grad, real x) {
    real gate = mt_sigmoid(x);
    return grad * gate * mt_fma(x, 1 - gate, REAL(1));
}

/* op _mish(Tensor self) -> Tensor
 *   forms:    none
 *   dtypes:   floating
 *   let wide: to(self, arithmetic_dtype(self.dtype))
 *   let gate: tanh(softplus(wide, 1, 40))
 *   d self:   grad * (gate + _tanh_backward(wide * sigmoid(wide), gate))
 */
// tanh(log(1 + e)) = e (e + 2) / (e (e + 2) + 2).
POINTWISE(_mish, real x) {
    real e = mt_exp(x), grown = e * (e + 2);
    return x > 20 ? x : x * (grown / (grown + 2));
}

/* op softplus(Tensor self, float beta=1.0, float threshold=20.0) -> Tensor
 *   log(1 + exp(beta * self)) / beta, taken as self where beta * self exceeds the threshold.
 *   module:   nn
 *   dtypes:   floating
 *   autocast: cuda=float32
 *   d self:   where(self * beta > threshold, grad, grad * sigmoid(self * beta))
 */
POINTWISE(softplus, real x, real beta, real threshold) {
    real scaled = x * beta, curve = (scaled > 0 ? scaled : 0) + mt_log1p(mt_exp(-mt_abs(scaled)));
    return scaled > threshold ? x : curve / beta;
}

/* op logsigmoid(Tensor self) -> Tensor
 *   log(sigmoid(x)), which stays finite for large negative elements.
 *   module: nn
 *   dtypes: floating
 *   node:   LogSigmoidBackward0
 *   d self: grad * sigmoid(-self)
 */
POINTWISE(logsigmoid, real x) { return (x < 0 ? x : 0) - mt_log1p(mt_exp(-mt_abs(x))); }
