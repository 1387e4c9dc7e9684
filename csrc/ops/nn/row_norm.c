// Layer, group and RMS normalisation, which are one primitive that normalises rows.
#include "generated/ops/nn/row_norm.h"

#include <float.h>

#include "core/params/normalize.h"
#include "ops/reductions/reduction.h"

static Tensor *packed(Tensor *t) {
    OWNED Tensor *plain = TRY(mt_resolve_neg(t));
    return mt_contiguous(plain, FORMAT_CONTIGUOUS);
}

static Tensor *empty_packed(const Tensor *like, const Tensor *beside) {
    return tensor_empty(shape_of(like), like->dtype, beside->device);
}

static Tensors *fused_grads(Tensor *grad, Tensor *self, Tensor *weight, Tensor *bias,
                            Tensor *statistics, int64_t groups, int64_t channels, int64_t repeat,
                            bool centered, int64_t needs) {
    OWNED Tensor *self_grad = has_bit(needs, 0) ? TRY(empty_packed(self, self)) : NULL;
    OWNED Tensor *weight_grad = has_bit(needs, 1) ? TRY(empty_packed(weight, self)) : NULL;
    OWNED Tensor *bias_grad = has_bit(needs, 2) ? TRY(empty_packed(bias, self)) : NULL;
    OWNED Tensor *g = TRY(packed(grad));
    OWNED Tensor *x = TRY(packed(self));
    OWNED Tensor *measures = TRY(packed(statistics));
    OWNED Tensor *w = weight ? TRY(packed(weight)) : NULL;
    TRY(run_normalize_rows_backward(self_grad, weight_grad, bias_grad, g, x, measures, w,
                                    (RowNorm){groups, channels, repeat, 0, centered}));
    return PACK(self_grad, weight_grad, bias_grad);
}

static Tensor *as_rows(Tensor *t, int64_t groups, int64_t channels, int64_t repeat) {
    OWNED Tensor *wide = TRY(widened(t));
    int64_t batch = t->numel ? t->numel / (groups * channels * repeat) : 0;
    return mt_reshape(wide, INTS(batch, groups, channels, repeat));
}

/* op _normalize_rows(Tensor self, Tensor? weight, Tensor? bias, int groups, int channels,
 *                    int repeat, float eps, bool centered) -> (Tensor output, Tensor statistics)
 *   See RowNorm.
 *   forms:       none
 *   constant:    statistics
 *   let x:       as_rows(self, groups, channels, repeat)
 *   let dy:      as_rows(grad_output, groups, channels, repeat)
 *   let g:       dy if weight is None else dy * reshape(weight, [groups, channels, 1])
 *   let moved:   x - mean(x, [2, 3], True) if centered else x
 *   let scale:   rsqrt(mean(moved * moved, [2, 3], True) + eps)
 *   let y:       moved * scale
 *   let level:   g - mean(g, [2, 3], True) if centered else g
 *   d self, weight, bias:
 *       (reshape(scale * (level - y * mean(g * y, [2, 3], True)), self.shape),
 *        None if weight is None else reshape(sum(dy * y, [0, 3]), weight.shape),
 *        None if bias is None else reshape(sum(dy, [0, 3]), bias.shape)) if recording
 *       else fused_grads(grad_output, self, weight, outline(bias), statistics, groups, channels,
 *                        repeat, centered, needs)
 */
static Tensors *normalize_rows(Tensor *self, Tensor *weight, Tensor *bias, int64_t groups,
                               int64_t channels, int64_t repeat, double eps, bool centered) {
    int64_t rows = self->numel ? self->numel / (channels * repeat) : 0;
    OWNED Tensor *x = TRY(packed(self));
    OWNED Tensor *w = weight ? TRY(packed(weight)) : NULL;
    OWNED Tensor *b = bias ? TRY(packed(bias)) : NULL;
    OWNED Tensor *output = TRY(empty_packed(self, self));
    OWNED Tensor *statistics =
        TRY(tensor_empty(INTS(rows, 2), arithmetic_dtype(self->dtype), self->device));
    TRY(run_normalize_rows(output, statistics, x, w, b,
                           (RowNorm){groups, channels, repeat, eps, centered}));
    return PACK(output, statistics);
}

static Tensor *normalized(Tensor *self, Tensor *weight, Tensor *bias, RowNorm norm,
                          MemoryFormat format) {
    OWNED Tensors *results = TRY(mt__normalize_rows(self, weight, bias, norm.groups, norm.channels,
                                                    norm.repeat, norm.eps, norm.centered));
    return mt_contiguous(tensors_at(results, 0), format);
}

// The output, and each row's mean and inverse deviation in the parameters' dtype and this shape.
static Tensors *with_statistics(Tensor *self, Tensor *weight, Tensor *bias, RowNorm norm,
                                MemoryFormat format, IntList shape) {
    OWNED Tensors *found = TRY(mt__normalize_rows(self, weight, bias, norm.groups, norm.channels,
                                                  norm.repeat, norm.eps, norm.centered));
    DType dtype = (weight ? weight : bias ? bias : self)->dtype;
    OWNED Tensors *results = TRY(tensors_new(3));
    TRY(tensors_put(results, 0, mt_contiguous(tensors_at(found, 0), format)));
    for (int i = 0; i < 2; i++) {
        OWNED Tensor *column =
            TRY(self->numel ? mt_select(tensors_at(found, 1), 1, i)
                            : mt_full(shape, scalar_float(i ? NAN : 0), dtype, self->device));
        OWNED Tensor *shaped = TRY(mt_reshape(column, shape));
        TRY(tensors_put(results, 1 + i,
                        mt_to_dtype(shaped, dtype, false, true, FORMAT_CONTIGUOUS)));
    }
    return RETAIN(results);
}

static bool check_trailing_shape(const char *name, const Tensor *self, IntList shape,
                                 const Tensor *weight, const Tensor *bias) {
    if (shape.count == 0)
        return fail(PyExc_RuntimeError,
                    "%s: Expected normalized_shape to be at least 1-dimensional, but got []", name);
    for (int i = 0; i < 2; i++) {
        const Tensor *parameter = i ? bias : weight;
        if (parameter && !ints_equal(shape_of(parameter), shape))
            return fail(PyExc_RuntimeError,
                        "%s: Expected %s to be of same shape as normalized_shape, but got shape %s "
                        "and normalized_shape = %s",
                        name, i ? "bias" : "weight", SHAPE_TEXT(parameter), INTS_TEXT(shape));
    }
    if (shape.count > self->ndim ||
        !ints_equal(shape, (IntList){self->sizes + self->ndim - shape.count, shape.count}))
        return fail(PyExc_RuntimeError,
                    "%s: Given normalized_shape=%s, expected input with shape [*, %s, but got "
                    "input of size%s",
                    name, INTS_TEXT(shape), &INTS_TEXT(shape)[1], SHAPE_TEXT(self));
    return true;
}

static bool check_dtypes(const char *name, const Tensor *self, const Tensor *weight,
                         const Tensor *bias) {
    TRY(check_kind(name, self, KIND_FLOATING));
    const Tensor *parameter = weight ? weight : bias;
    if (parameter && parameter->dtype != self->dtype &&
        parameter->dtype != arithmetic_dtype(self->dtype))
        return fail(PyExc_RuntimeError,
                    "%s: mixed dtype: the parameters must have the input's dtype, or float32 with "
                    "a 16-bit input, but got %s with an input of %s",
                    name, dtype_name(parameter->dtype), dtype_name(self->dtype));
    return !weight || !bias || check_same_dtype(name, "weight", weight, "bias", bias);
}

/* op layer_norm(Tensor self, int[] normalized_shape, Tensor? weight=None, Tensor? bias=None,
 *               float eps=1e-05, bool cudnn_enable=True) -> Tensor
 *   Gives the trailing dimensions mean 0 and variance 1, then scales and shifts each element.
 *   forms:    function
 *   autocast: cuda=float32
 */
static Tensor *layer_norm(Tensor *self, IntList shape, Tensor *weight, Tensor *bias, double eps,
                          bool cudnn_enable UNUSED) {
    TRY(check_trailing_shape("layer_norm", self, shape, weight, bias));
    TRY(check_dtypes("layer_norm", self, weight, bias));
    RowNorm norm = {1, product(shape.items, 0, shape.count), 1, eps, true};
    return normalized(self, weight, bias, norm, FORMAT_CONTIGUOUS);
}

/* op native_layer_norm(Tensor input, int[] normalized_shape, Tensor? weight, Tensor? bias,
 *                      float eps) -> Tensor[]
 *   layer_norm, and the means and inverse deviations that it used.
 *   autocast: cuda=float32
 */
static Tensors *native_layer_norm(Tensor *input, IntList shape, Tensor *weight, Tensor *bias,
                                  double eps) {
    TRY(check_trailing_shape("native_layer_norm", input, shape, weight, bias));
    TRY(check_dtypes("native_layer_norm", input, weight, bias));
    int64_t sizes[MAX_DIMS];
    for (int d = 0; d < input->ndim; d++)
        sizes[d] = d < input->ndim - shape.count ? input->sizes[d] : 1;
    RowNorm norm = {1, product(shape.items, 0, shape.count), 1, eps, true};
    return with_statistics(input, weight, bias, norm, FORMAT_CONTIGUOUS,
                           (IntList){sizes, input->ndim});
}

/* op _complex_rms_norm(Tensor self, int[] dims, Tensor? weight, float eps) -> Tensor
 *   forms: none
 *   let y: self * rsqrt(mean(self * self, dims, True) + eps)
 *   is:    y if weight is None else to(y * weight, self.dtype)
 */

/* op rms_norm(Tensor self, int[] normalized_shape, Tensor? weight=None, float? eps=None) -> Tensor
 *   Divides by the root mean square of the trailing dimensions, then scales each element.
 *   forms:    function
 *   autocast: cuda=float32
 */
static Tensor *rms_norm(Tensor *self, IntList shape, Tensor *weight, OptionalFloat given_eps) {
    if (shape.count > self->ndim)
        return fail(PyExc_ValueError,
                    "rms_norm: Input tensor must have at least %ld dimensions, but got %d",
                    shape.count, self->ndim);
    TRY(check_trailing_shape("rms_norm", self, shape, weight, NULL));
    TRY(check_kind("rms_norm", self, KINDS_INEXACT));
    double eps =
        float_or(given_eps, real_dtype(self->dtype) == DTYPE_FLOAT64 ? DBL_EPSILON : FLT_EPSILON);
    if (is_complex(self->dtype)) {
        int64_t dims[MAX_DIMS];
        for (int64_t i = 0; i < shape.count; i++)
            dims[i] = -1 - i;
        return mt__complex_rms_norm(self, (IntList){dims, shape.count}, weight, eps);
    }
    TRY(!weight || check_kind("rms_norm", weight, KINDS_REAL));
    RowNorm norm = {1, product(shape.items, 0, shape.count), 1, eps, false};
    return normalized(self, weight, NULL, norm, format_of(self));
}

static bool check_groups(const Tensor *self, int64_t groups, const Tensor *weight,
                         const Tensor *bias) {
    if (self->ndim < 2)
        return fail(PyExc_RuntimeError,
                    "group_norm: Expected at least 2 dimensions for input tensor but received %d",
                    self->ndim);
    if (groups <= 0)
        return fail(PyExc_RuntimeError,
                    "group_norm: Expected num groups to be greater than 0, got %ld", groups);
    int64_t channels = self->sizes[1];
    if (channels % groups)
        return fail(PyExc_RuntimeError,
                    "group_norm: Expected number of channels in input to be divisible by "
                    "num_groups, but got input of shape %s and num_groups=%ld",
                    SHAPE_TEXT(self), groups);
    for (int i = 0; i < 2; i++) {
        const Tensor *parameter = i ? bias : weight;
        if (parameter && !ints_equal(shape_of(parameter), INTS(channels)))
            return fail(PyExc_RuntimeError,
                        "group_norm: Expected %s to be a vector of size equal to the number of "
                        "channels in input, but got shape %s and input of shape %s",
                        i ? "bias" : "weight", SHAPE_TEXT(parameter), SHAPE_TEXT(self));
    }
    return check_dtypes("group_norm", self, weight, bias);
}

/* op group_norm(Tensor self, int num_groups, Tensor? weight=None, Tensor? bias=None,
 *               float eps=1e-05, bool cudnn_enabled=True) -> Tensor
 *   Gives each sample's groups of channels mean 0 and variance 1, then scales and shifts each channel.
 *   forms:    function
 *   autocast: cuda=float32
 */
static Tensor *group_norm(Tensor *self, int64_t groups, Tensor *weight, Tensor *bias, double eps,
                          bool cudnn_enabled UNUSED) {
    TRY(check_groups(self, groups, weight, bias));
    RowNorm norm = {groups, self->sizes[1] / groups, product(self->sizes, 2, self->ndim), eps,
                    true};
    return normalized(self, weight, bias, norm, format_of(self));
}

/* op _group_statistics(Tensor rows, float eps, DType dtype) -> Tensor[]
 *   forms: none
 *   is:    (to(mean(rows, [2, 3]), dtype), to(rsqrt(var(rows, [2, 3], False) + eps), dtype))
 */

/* op native_group_norm(Tensor input, Tensor? weight, Tensor? bias, int N, int C, int HxW,
 *                      int group, float eps) -> Tensor[]
 *   group_norm, and the means and inverse deviations that it used.
 */
static Tensors *native_group_norm(Tensor *input, Tensor *weight, Tensor *bias, int64_t batch,
                                  int64_t channels, int64_t area, int64_t groups, double eps) {
    TRY(check_groups(input, groups, weight, bias));
    if (batch != input->sizes[0] || channels != input->sizes[1] ||
        area != product(input->sizes, 2, input->ndim))
        return fail(
            PyExc_RuntimeError,
            "native_group_norm: N=%ld, C=%ld and HxW=%ld do not describe an input of shape %s",
            batch, channels, area, SHAPE_TEXT(input));
    RowNorm norm = {groups, channels / groups, area, eps, true};
    OWNED Tensors *results =
        TRY(with_statistics(input, weight, bias, norm, format_of(input), INTS(batch, groups)));
    if (!is_differentiated(input))
        return RETAIN(results);
    // Unlike those of the other norms, these statistics have gradients in PyTorch.
    OWNED Tensor *rows = TRY(as_rows(input, groups, norm.channels, area));
    OWNED Tensors *tracked = TRY(mt__group_statistics(rows, eps, tensors_at(results, 1)->dtype));
    return PACK(tensors_at(results, 0), tensors_at(tracked, 0), tensors_at(tracked, 1));
}

/* op group_norm.nn(Tensor self, int num_groups, Tensor? weight=None, Tensor? bias=None,
 *                  float eps=1e-05) -> Tensor
 *   Gives each sample's groups of channels mean 0 and variance 1, then scales and shifts each channel.
 *   module: nn
 */
static Tensor *group_norm_nn(Tensor *self, int64_t groups, Tensor *weight, Tensor *bias,
                             double eps) {
    if (self->ndim >= 2 && self->numel == groups && self->sizes[1] == groups && groups)
        return fail(PyExc_ValueError,
                    "group_norm: Expected more than 1 value per channel when training, got input "
                    "size %s",
                    SHAPE_TEXT(self));
    return mt_group_norm(self, groups, weight, bias, eps, true);
}

#include "generated/ops/nn/row_norm.inc"
