// The implicit reparameterisation gradients of gamma and Dirichlet samples.
#include "math/scalar/quantile_slopes.h"

/* op _standard_gamma_grad(Tensor self, Tensor output) -> Tensor
 *   The derivative of the gamma sample `output` by its shape.
 *   dtypes:   floating
 *   forms:    function
 *   vector:   no
 *   d self:   missing_derivative("_standard_gamma_grad")
 *   d output: missing_derivative("_standard_gamma_grad")
 */
POINTWISE(_standard_gamma_grad, real a, real x) { return gamma_quantile_slope(a, x); }

/* op _dirichlet_grad(Tensor x, Tensor alpha, Tensor total) -> Tensor
 *   The derivative by alpha of a sample x of Beta(alpha, total - alpha), divided by 1 - x.
 *   dtypes:  floating
 *   forms:   function
 *   vector:  no
 *   d x:     missing_derivative("_dirichlet_grad")
 *   d alpha: missing_derivative("_dirichlet_grad")
 *   d total: missing_derivative("_dirichlet_grad")
 */
POINTWISE(_dirichlet_grad, real x, real a, real total) { return beta_quantile_slope(x, a, total); }
