// The linear and bilinear layers.
#include "generated/ops/products/linear.h"

#include "ops/products/products.h"

static Tensor *linear_input_grad(Tensor *grad, Tensor *weight) {
    OWNED Tensor *conjugate = TRY(mt_conj(weight));
    if (weight->ndim == 2)
        return mt_matmul(grad, conjugate);
    OWNED Tensor *column = TRY(mt_unsqueeze(grad, -1));
    return mt_mul(column, conjugate);
}

static Tensor *linear_weight_grad(Tensor *grad, Tensor *input, Tensor *weight) {
    if (weight->ndim == 1)
        return right_factor_grad(grad, input, weight);
    OWNED Tensor *grad_rows = TRY(as_rows(grad));
    OWNED Tensor *by_feature = TRY(mt_t(grad_rows));
    OWNED Tensor *rows = TRY(as_rows(input));
    OWNED Tensor *columns = TRY(mt_t(rows));
    return left_factor_grad(by_feature, weight, columns);
}

/* op linear(Tensor self, Tensor weight, Tensor? bias=None) -> Tensor
 *   input @ weight.T + bias, for an input with any number of leading dimensions.
 *   module:   nn
 *   forms:    function out
 *   autocast: lower
 *   node:     AddmmBackward0
 *   d self:   linear_input_grad(grad, weight)
 *   d weight: linear_weight_grad(grad, self, outline(weight))
 *   d bias:   grad
 */
static Tensor *linear(Tensor *self, Tensor *weight, Tensor *bias) {
    if (self->ndim == 0 || weight->ndim == 0 || weight->ndim > 2)
        return fail(PyExc_RuntimeError,
                    "linear: the input needs to be at least 1D and the weight 1D or 2D, but their "
                    "shapes are %s and %s",
                    SHAPE_TEXT(self), SHAPE_TEXT(weight));
    OWNED Tensor *columns = TRY(mt_t(weight));
    return matrix_product("linear", self, columns, &(Blend){.addend = bias}, INTO_NEW);
}

/* op bilinear(Tensor input1, Tensor input2, Tensor weight, Tensor? bias=None) -> Tensor
 *   For each output feature o, input1 @ weight[o] @ input2 + bias[o].
 *   autocast: cuda=promote
 */
static Tensor *bilinear(Tensor *input1, Tensor *input2, Tensor *weight, Tensor *bias) {
    int last = input1->ndim - 1;
    if (last < 0 || input2->ndim != input1->ndim ||
        !ints_equal((IntList){input1->sizes, last}, (IntList){input2->sizes, last}))
        return fail(PyExc_RuntimeError,
                    "bilinear(): input batch dimensions do not match: got shapes %s and %s",
                    SHAPE_TEXT(input1), SHAPE_TEXT(input2));
    if (weight->ndim != 3 || weight->sizes[1] != input1->sizes[last] ||
        weight->sizes[2] != input2->sizes[last])
        return fail(PyExc_RuntimeError,
                    "bilinear(): input size does not match weight size: the inputs have %ld and "
                    "%ld features, and the weight has shape %s",
                    input1->sizes[last], input2->sizes[last], SHAPE_TEXT(weight));
    int64_t features = weight->sizes[0];
    if (bias && !ints_equal(shape_of(bias), INTS(features)))
        return fail(PyExc_RuntimeError,
                    "bilinear(): bias size does not match weight size: got %s but expected [%ld]",
                    SHAPE_TEXT(bias), features);
    SCOPED_SET(thread_state.autocast_enabled, 0); // the inner products keep the operands' precision
    OWNED Tensor *left = TRY(as_rows(input1));
    OWNED Tensor *right = TRY(as_rows(input2));
    OWNED Tensor *stacked = TRY(mt_flatten(weight, 0, 1));
    OWNED Tensor *partial = TRY(mt_linear(right, stacked, NULL));
    REPLACE(partial, TRY(mt_view(partial, INTS(left->sizes[0], features, left->sizes[1]))));
    REPLACE(left, TRY(mt_unsqueeze(left, -1)));
    OWNED Tensor *result = TRY(mt_bmm(partial, left));
    Shape shape;
    shape_assign(&shape, shape_of(input1));
    shape.sizes[last] = features;
    REPLACE(result, TRY(mt_view(result, shape_list(&shape))));
    return bias ? mt_add(result, bias) : RETAIN(result);
}

#include "generated/ops/products/linear.inc"
