// The activation functions of nn.functional: their arguments, and the choice of a loop.
#include "generated/ops/pointwise/activations.h"

// Programs pass any truthy value as `inplace`.
#define DESTINATION(otherwise)                                                                     \
    (TRY_INT(PyObject_IsTrue(inplace)) ? (Into){FORM_IN_PLACE, self} : (otherwise))

/* op relu.nn(Tensor self, object inplace=False) -> Tensor
 *   max(self, 0).
 *   module: nn
 */
static Tensor *relu_nn(Tensor *self, PyObject *inplace) {
    return mt_relu_into(self, DESTINATION(INTO_NEW));
}

/* op relu6(Tensor self, object inplace=False) -> Tensor
 *   Clamps to [0, 6].
 *   module: nn
 */
static Tensor *relu6(Tensor *self, PyObject *inplace) {
    return mt__hardtanh_into(self, scalar_int(0), scalar_int(6), DESTINATION(INTO_NEW));
}

/* op hardtanh(Tensor self, Scalar min_val=-1.0, Scalar max_val=1.0, object inplace=False)
 *       -> Tensor
 *   Clamps to [min_val, max_val].
 *   module: nn
 *   forms:  function inplace_function
 */
static Tensor *hardtanh(Tensor *self, Scalar low, Scalar high, PyObject *inplace, Into into) {
    if (scalar_as_double(low) > scalar_as_double(high))
        return fail(PyExc_ValueError,
                    "hardtanh: min_val cannot be greater than max_val, but got %s and %s",
                    scalar_text(low).text, scalar_text(high).text);
    return mt__hardtanh_into(self, low, high, DESTINATION(into));
}

/* op threshold(Tensor self, Scalar threshold, Scalar value, object inplace=False) -> Tensor
 *   `value` in place of whatever does not exceed the threshold.
 *   module: mytorch nn
 *   forms:  function inplace_function
 */
static Tensor *apply_threshold(Tensor *self, Scalar threshold, Scalar value, PyObject *inplace,
                               Into into) {
    return mt__threshold_into(self, threshold, value, DESTINATION(into));
}

/* op leaky_relu(Tensor self, float negative_slope=0.01, object inplace=False) -> Tensor
 *   Scales negative values by the slope.
 *   module: nn
 *   forms:  function inplace_function
 */
static Tensor *leaky_relu(Tensor *self, double negative_slope, PyObject *inplace, Into into) {
    TRY(check_kind("leaky_relu", self, KIND_FLOATING));
    OWNED Tensor *slope = TRY(wrap_number(scalar_float(negative_slope)));
    return mt__leaky_relu_into(self, slope, DESTINATION(into));
}

/* op elu(Tensor self, float alpha=1.0, object inplace=False) -> Tensor
 *   alpha * expm1(self) in place of negative values.
 *   module: nn
 *   forms:  function inplace_function
 */
static Tensor *elu(Tensor *self, double alpha, PyObject *inplace, Into into) {
    return mt__elu_into(self, alpha, 1, 1, DESTINATION(into));
}

/* op celu(Tensor self, float alpha=1.0, object inplace=False) -> Tensor
 *   alpha * expm1(self / alpha) in place of negative values.
 *   module: mytorch nn
 *   forms:  function inplace_function
 */
static Tensor *celu(Tensor *self, double alpha, PyObject *inplace, Into into) {
    if (alpha == 0)
        return fail(PyExc_RuntimeError, "ZeroDivisionError: alpha cannot be 0 for CELU");
    return mt__elu_into(self, alpha, 1, 1 / alpha, DESTINATION(into));
}

/* op selu(Tensor self, object inplace=False) -> Tensor
 *   elu, scaled to keep a mean of 0 and a variance of 1.
 *   module: mytorch nn
 *   forms:  function inplace_function
 */
static Tensor *selu(Tensor *self, PyObject *inplace, Into into) {
    const double alpha = 1.6732632423543772, scale = 1.0507009873554805;
    return mt__elu_into(self, alpha * scale, scale, 1, DESTINATION(into));
}

/* op silu(Tensor self, object inplace=False) -> Tensor
 *   self * sigmoid(self).
 *   module: nn
 */
static Tensor *silu(Tensor *self, PyObject *inplace) {
    return mt__silu_into(self, DESTINATION(INTO_NEW));
}

/* op mish(Tensor self, object inplace=False) -> Tensor
 *   self * tanh(softplus(self)).
 *   module: nn
 */
static Tensor *mish(Tensor *self, PyObject *inplace) {
    return mt__mish_into(self, DESTINATION(INTO_NEW));
}

/* op hardsigmoid(Tensor self, object inplace=False) -> Tensor
 *   relu6(self + 3) / 6.
 *   module: nn
 */
static Tensor *hardsigmoid(Tensor *self, PyObject *inplace) {
    return mt__hardsigmoid_into(self, DESTINATION(INTO_NEW));
}

/* op hardswish(Tensor self, object inplace=False) -> Tensor
 *   self * hardsigmoid(self).
 *   module: nn
 */
static Tensor *hardswish(Tensor *self, PyObject *inplace) {
    return mt__hardswish_into(self, DESTINATION(INTO_NEW));
}

/* op gelu(Tensor self, *, str approximate="none") -> Tensor
 *   self times the normal distribution function, or the "tanh" estimate of it.
 *   module: nn
 */
static Tensor *gelu(Tensor *self, const char *approximate) {
    const double linear = 2 * M_2_SQRTPI * M_SQRT1_2;
    if (strcmp(approximate, "none") == 0)
        return mt__gelu(self);
    if (strcmp(approximate, "tanh") == 0)
        return mt__gelu_tanh(self, linear, 0.044715 * linear);
    return fail(PyExc_RuntimeError,
                "gelu: approximate argument must be either none or tanh, but got '%s'",
                approximate);
}

/* op prelu(Tensor self, Tensor weight) -> Tensor
 *   leaky_relu with learned slopes: one, or one per channel.
 *   module:   mytorch nn
 *   forms:    function method
 *   autocast: lower
 */
static Tensor *prelu(Tensor *self, Tensor *weight) {
    TRY(check_same_dtype("prelu", "input", self, "weight", weight));
    int64_t channels = self->ndim > 1 ? self->sizes[1] : 1, sizes[MAX_DIMS];
    if (weight->ndim > 1)
        return fail(PyExc_RuntimeError,
                    "prelu: Expected `weight` to be a scalar or 1D tensor, but got: ndim = %d",
                    weight->ndim);
    if (weight->numel != 1 && weight->numel != channels)
        return fail(PyExc_RuntimeError,
                    "prelu: Mismatch of parameter numbers and input channel size. Found weight of "
                    "shape %s and channel size = %ld.",
                    SHAPE_TEXT(weight), channels);
    for (int d = 0; d < self->ndim; d++)
        sizes[d] = d == 1 ? weight->numel : 1;
    OWNED Tensor *slopes = TRY(mt_reshape(weight, (IntList){sizes, self->ndim}));
    return mt__leaky_relu(self, slopes);
}

/* op hardshrink(Tensor self, float lambd=0.5) -> Tensor
 *   0 in place of values within `lambd` of zero.
 *   module: mytorch nn
 *   forms:  function method
 *   is:     _shrink(self, lambd, 0)
 */

/* op softshrink(Tensor self, float lambd=0.5) -> Tensor
 *   Moves values towards zero by `lambd`, and no further than zero.
 *   module: nn
 */
static Tensor *softshrink(Tensor *self, double lambd) {
    if (!(lambd >= 0) || !scalar_fits(scalar_float(lambd), self->dtype))
        return fail(PyExc_RuntimeError,
                    "softshrink: lambda must be in range [0, max] for input dtype %s, but found %g",
                    dtype_name(self->dtype), lambd);
    return mt__shrink(self, lambd, lambd);
}

/* op softsign(Tensor self) -> Tensor
 *   self / (1 + abs(self)).
 *   module: nn
 *   is:     self / (abs(self) + 1)
 */

/* op tanhshrink(Tensor self) -> Tensor
 *   self - tanh(self).
 *   module: nn
 *   is:     self - tanh(self)
 */

/* op glu(Tensor self, int dim=-1) -> Tensor
 *   The first half along a dimension, times the sigmoid of the second.
 *   module: nn
 */
static Tensor *glu(Tensor *self, int64_t dim) {
    if (self->ndim == 0)
        return fail(PyExc_RuntimeError, "glu does not support scalars: they cannot be halved");
    int at = TRY_INT(wrap_dim(dim, self->ndim));
    int64_t size = self->sizes[at];
    if (size % 2)
        return fail(PyExc_RuntimeError,
                    "glu: Halving dimension must be even, but dimension %d is size %ld", at, size);
    TRY(check_kind("glu", self, KIND_FLOATING));
    OWNED Tensor *values = TRY(mt_narrow(self, at, 0, size / 2));
    OWNED Tensor *logits = TRY(mt_narrow(self, at, size / 2, size / 2));
    OWNED Tensor *gates = TRY(mt_sigmoid(logits));
    return mt_mul(values, gates);
}

#include "generated/ops/pointwise/activations.inc"
