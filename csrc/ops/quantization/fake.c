// Fake quantization: rounding to a grid in floats, with a gradient that passes straight through.
#include "generated/ops/quantization/fake.h"

#include "ops/op.h"

/* op _pass_inside(Tensor self, Tensor snapped, Tensor inside) -> Tensor
 *   Gives `snapped`, and passes the gradient to `self` where `inside` holds.
 *   forms:     none
 *   node:      FakeQuantizeBackward0
 *   d self:    grad * inside
 *   d snapped: none
 *   d inside:  none
 */
static Tensor *pass_inside(Tensor *self, Tensor *snapped, Tensor *inside UNUSED) {
    return tensor_on_storage(snapped->storage, self->dtype, snapped->offset, shape_of(snapped),
                             snapped->strides);
}

// As in PyTorch, a single grid is computed in float32 whatever the dtype.
static Tensor *fake_quantize(const char *name, Tensor *self, Tensor *scale, Tensor *zero_point,
                             bool fractional, int64_t low, int64_t high) {
    TRY(check_kind(name, self, KIND_FLOATING));
    DType dtype = scale->ndim ? arithmetic_dtype(self->dtype) : DTYPE_FLOAT32;
    Tensor *operands[] = {self, scale, zero_point};
    OWNED Tensor *values = NULL, *step = NULL, *zero = NULL;
    Tensor **floats[] = {&values, &step, &zero};
    for (int i = 0; i < 3; i++) {
        OWNED Tensor *constant = TRY(mt_detach(operands[i]));
        *floats[i] = TRY(mt_to_dtype(constant, dtype, false, false, FORMAT_NONE));
    }
    Scalar early = scalar_int(fractional), least = scalar_int(low), most = scalar_int(high);
    OWNED Tensor *snapped = TRY(mt__snap_to_grid(values, step, zero, early, least, most));
    REPLACE(snapped, TRY(mt_to_dtype(snapped, self->dtype, false, false, FORMAT_NONE)));
    if (!is_differentiated(self))
        return RETAIN(snapped);
    OWNED Tensor *inside = TRY(mt__within_grid(values, step, zero, early, least, most));
    return mt__pass_inside(self, snapped, inside);
}

static bool check_range(const char *name, int64_t low, int64_t high) {
    return low <= high ||
           fail(PyExc_RuntimeError,
                "%s: `quant_min` should be less than or equal to `quant_max`, but got %ld and %ld",
                name, low, high);
}

static bool check_zero_point(const char *name, int64_t zero_point, int64_t low, int64_t high) {
    return (low <= zero_point && zero_point <= high) ||
           fail(PyExc_RuntimeError,
                "%s: `zero_point` must be between `quant_min` and `quant_max`, but %ld is not "
                "between %ld and %ld",
                name, zero_point, low, high);
}

static bool check_zero_points(const char *name, Tensor *zero_points, int64_t low, int64_t high) {
    if (is_meta(zero_points) || !zero_points->numel || is_floating(zero_points->dtype))
        return true;
    OWNED Tensor *least = TRY(mt_amin(zero_points, EMPTY_INTS, DROP_DIM));
    OWNED Tensor *most = TRY(mt_amax(zero_points, EMPTY_INTS, DROP_DIM));
    Scalar ends[2];
    TRY(read_scalar(least, &ends[0]) && read_scalar(most, &ends[1]));
    return check_zero_point(name, scalar_as_int(ends[0]), low, high) &&
           check_zero_point(name, scalar_as_int(ends[1]), low, high);
}

/* op fake_quantize_per_tensor_affine.tensor_qparams(Tensor self, Tensor scale, Tensor zero_point,
 *                                                   int quant_min, int quant_max) -> Tensor
 *   Rounds to the nearest (code - zero_point) * scale. Clamped elements get no gradient.
 *   forms: function
 */
static Tensor *per_tensor_from_tensors(Tensor *self, Tensor *scale, Tensor *zero_point,
                                       int64_t quant_min, int64_t quant_max) {
    const char *name = "fake_quantize_per_tensor_affine";
    TRY(check_range(name, quant_min, quant_max));
    if (scale->numel != 1 || zero_point->numel != 1)
        return fail(PyExc_RuntimeError,
                    "%s: expected one scale and one zero point, but got shapes %s and %s", name,
                    SHAPE_TEXT(scale), SHAPE_TEXT(zero_point));
    if (zero_point->device.type == DEVICE_CPU) // a GPU would have to wait for every activation
        TRY(check_zero_points(name, zero_point, quant_min, quant_max));
    OWNED Tensor *step = TRY(mt_reshape(scale, EMPTY_INTS));
    OWNED Tensor *zero = TRY(mt_reshape(zero_point, EMPTY_INTS));
    return fake_quantize(name, self, step, zero, false, quant_min, quant_max);
}

/* op fake_quantize_per_tensor_affine(Tensor self, float scale, int zero_point, int quant_min,
 *                                    int quant_max) -> Tensor
 *   The same, with the grid as numbers.
 *   forms:    function
 *   autocast: cpu=float32
 */
static Tensor *per_tensor(Tensor *self, double scale, int64_t zero_point, int64_t quant_min,
                          int64_t quant_max) {
    const char *name = "fake_quantize_per_tensor_affine";
    TRY(check_range(name, quant_min, quant_max));
    TRY(check_zero_point(name, zero_point, quant_min, quant_max));
    OWNED Tensor *step = TRY(tensor_from_scalar(scalar_float(scale), DTYPE_FLOAT32));
    OWNED Tensor *zero = TRY(tensor_from_scalar(scalar_int(zero_point), DTYPE_FLOAT32));
    return fake_quantize(name, self, step, zero, false, quant_min, quant_max);
}

/* op fake_quantize_per_channel_affine(Tensor self, Tensor scale, Tensor zero_point, int axis,
 *                                     int quant_min, int quant_max) -> Tensor
 *   Fake quantization with a scale and a zero point for each index of `axis`.
 *   forms: function
 */
static Tensor *per_channel(Tensor *self, Tensor *scale, Tensor *zero_point, int64_t axis,
                           int64_t quant_min, int64_t quant_max) {
    const char *name = "fake_quantize_per_channel_affine";
    TRY(check_range(name, quant_min, quant_max));
    int dim = TRY_INT(wrap_dim(axis, self->ndim));
    if (!self->ndim || !ints_equal(shape_of(scale), INTS(self->sizes[dim])) ||
        !same_shape(scale, zero_point))
        return fail(PyExc_RuntimeError,
                    "%s: dimensions of scale and zero-point are not consistent with input tensor: "
                    "got %s and %s for axis %ld of %s",
                    name, SHAPE_TEXT(scale), SHAPE_TEXT(zero_point), axis, SHAPE_TEXT(self));
    TRY(check_zero_points(name, zero_point, quant_min, quant_max));
    Shape column = {self->ndim - dim, {self->sizes[dim]}};
    for (int d = 1; d < column.ndim; d++)
        column.sizes[d] = 1;
    OWNED Tensor *steps = TRY(mt_reshape(scale, shape_list(&column)));
    OWNED Tensor *zeros = TRY(mt_reshape(zero_point, shape_list(&column)));
    return fake_quantize(name, self, steps, zeros, is_floating(zero_point->dtype), quant_min,
                         quant_max);
}

#include "generated/ops/quantization/fake.inc"
