// Vector norms, scaling by them, and the smooth maximum logsumexp.
#include "generated/ops/reductions/norm.h"

#include "ops/reductions/reduction.h"

static bool check_norm_dtype(const Tensor *self, DType dtype) {
    if (!is_inexact(self->dtype))
        return fail(PyExc_RuntimeError,
                    "norm: Expected a floating point or complex tensor as input. Got %s",
                    dtype_info[self->dtype].legacy_name);
    TRY(check_kind("norm", self, KINDS_INEXACT));
    if (dtype_kind(dtype) != dtype_kind(self->dtype) || promote_dtypes(self->dtype, dtype) != dtype)
        return fail(PyExc_RuntimeError,
                    "norm: the dtype of the input (%s) should be convertible without narrowing to "
                    "the specified dtype (%s), and of the same kind",
                    dtype_name(self->dtype), dtype_name(dtype));
    return true;
}

/* op _power_norm(Tensor sizes, float p, int[]? dim, bool keepdim) -> Tensor
 *   The norm of absolute values, for a finite p.
 *   forms: none
 *   is:    sum(sizes != 0, dim, keepdim) if p == 0 else sum(sizes, dim, keepdim) if p == 1
 *          else sum(sizes ** p, dim, keepdim) ** (1 / p)
 */

/* op _norm_grad(Tensor grad, Tensor self, Tensor length, float p, int[]? dim) -> Tensor
 *   `grad` and `length` broadcast to `self`. The slope is taken to be 0 at each kink.
 *   forms:     none
 *   let size:  abs(self)
 *   let ratio: masked_fill(divide_unless_zero(size, length), (size == 0) | (length == 0), 1)
 *   is: self * divide_unless_zero(grad, length) if p == 2
 *       else zeros_like(self) if p == 0
 *       else sgn(self) * grad if p == 1
 *       else sgn(self) * share_among((size == length) | (size != size), grad, dim)
 *           if p == INFINITY or p == -INFINITY
 *       else sgn(self) * ratio ** (p - 1) * masked_fill(grad, length == 0, 0)
 */

static double order_of(OptionalFloat p) { return float_or(p, 2); }

/* op norm(Tensor self, float? p=2, int[1]? dim=None, bool keepdim=False, DType? dtype=None)
 *     -> Tensor
 *   The vector p-norm over some or all dimensions. 'fro' is the 2-norm.
 *   forms:    function method out
 *   autocast: cuda=float32
 *   node:     LinalgVectorNormBackward0
 *   d self:   _norm_grad(widened(restore_dims(grad, self.shape, dim)), widened(self),
 *                        restore_dims(result, self.shape, dim), order_of(p), dim)
 */
static Tensor *norm(Tensor *self, OptionalFloat order, IntList dim, bool keepdim, DType dtype) {
    double p = order_of(order);
    Reduction reduction;
    dtype = dtype_or(dtype, self->dtype);
    TRY(check_norm_dtype(self, dtype));
    TRY(plan_reduction("norm", shape_of(self), dim, keepdim, &reduction));
    if (p == 2)
        return reduce_squares(real_dtype(dtype), self, &reduction,
                              (ReduceParams){REDUCE_SQUARES, reduction.dims, 1, true});
    if (reduction.count == 0 && (p < 0 || isinf(p)))
        return fail(PyExc_RuntimeError,
                    "norm: cannot compute the %g norm over no elements, because the operation does "
                    "not have an identity (the shape is %s)",
                    p, SHAPE_TEXT(self));
    OWNED Tensor *wide = TRY(mt_to_dtype(self, arithmetic_dtype(dtype), false, false, FORMAT_NONE));
    OWNED Tensor *sizes = TRY(mt_abs(wide));
    if (isinf(p))
        return reduce_to(real_dtype(dtype), sizes, &reduction, p > 0 ? REDUCE_MAX : REDUCE_MIN);
    OWNED Tensor *result = TRY(mt__power_norm(sizes, p, dim, keepdim));
    return mt_to_dtype(result, real_dtype(dtype), false, false, FORMAT_NONE);
}

/* op norm.named(Tensor self, str p, int[1]? dim=None, bool keepdim=False, DType? dtype=None)
 *     -> Tensor
 *   forms: function method out
 */
static Tensor *named_norm(Tensor *self, const char *p, IntList dim, bool keepdim, DType dtype) {
    bool nuclear = TRY_INT(choose("norm", "p", p, "fro|nuc", PyExc_RuntimeError));
    return nuclear ? mt_linalg_norm_named(self, p, dim, keepdim, dtype)
                   : mt_norm(self, SOME_FLOAT(2), dim, keepdim, dtype);
}

/* op dist(Tensor self, Tensor other, float p=2) -> Tensor
 *   The p-norm of the difference.
 *   autocast: cuda=float32
 *   is:       norm(self - other, p)
 */

/* op normalize(Tensor self, float p=2.0, int[1]? dim=1, float eps=1e-12) -> Tensor
 *   Divides by the p-norm along `dim`, or by `eps` where that is larger.
 *   module: nn
 *   forms:  function out
 *   is:     self / clamp_min(norm(self, p, dim, True), eps)
 */

/* op _channel_window_mean(Tensor self, int size, int before) -> Tensor
 *   The mean over `size` channels, `before` of them earlier ones, with zeros beyond the ends.
 *   That of integers is rounded down.
 *   forms:     none
 *   let last:  transpose(self, 1, -1)
 *   let sums:  sum(unfold(constant_pad_nd(last, [before, size - 1 - before]), -1, size, 1), [-1])
 *   is:        transpose(sums / size if self.dtype != DTYPE_INT64 else floor_divide(sums, size), 1, -1)
 */

/* op _damp_by_neighbours(Tensor self, int size, int before, float alpha, float beta, float k)
 *     -> Tensor
 *   forms: none
 *   is:    self / (k + alpha * _channel_window_mean(self * self, size, before)) ** beta
 */

/* op local_response_norm(Tensor self, int size, float alpha=0.0001, float beta=0.75, float k=1.0)
 *     -> Tensor
 *   Divides by (k + alpha * m) ** beta, where m is the mean square of `size` neighbouring channels.
 *   module: nn
 */
static Tensor *local_response_norm(Tensor *self, int64_t size, double alpha, double beta,
                                   double k) {
    if (self->ndim < 3)
        return fail(PyExc_ValueError,
                    "local_response_norm: Expected 3D or higher dimensionality input, but got "
                    "shape %s",
                    SHAPE_TEXT(self));
    if (size < 1)
        return fail(PyExc_RuntimeError, "local_response_norm: size must be positive, but got %ld",
                    size);
    if (self->numel == 0)
        return RETAIN(self);
    TRY(self->dtype == DTYPE_INT64 || check_kind("local_response_norm", self, KIND_FLOATING));
    OWNED Tensor *wide = TRY(widened(self));
    OWNED Tensor *result = TRY(mt__damp_by_neighbours(wide, size, size / 2, alpha, beta, k));
    // PyTorch composes this of operators that autocast runs in float32, except in 3D on the CPU.
    DeviceType device = self->device.type;
    bool stays_wide = autocast_enabled(device) && (self->ndim > 3 || device != DEVICE_CPU);
    return is_floating(self->dtype) && !stays_wide ? mt_type_as(result, self) : RETAIN(result);
}

/* op _logsumexp(Tensor self, int[]? dim, bool keepdim) -> Tensor
 *   The largest value is taken out, so that no exponential overflows.
 *   forms:     none
 *   let top:   amax(real(self), dim, True)
 *   let shift: masked_fill(top, isinf(top), 0)
 *   let total: log(sum(exp(self - shift), dim, keepdim))
 *   is:        log(sum(exp(self), dim, keepdim)) if self.numel == 0
 *              else total + view(shift, total.shape)
 */

/* op logsumexp(Tensor self, int[1] dim, bool keepdim=False) -> Tensor
 *   The logarithm of the sum of the exponentials, without overflow.
 *   forms:    function method out
 *   autocast: cuda=float32
 *   d self:   restore_dims(grad, self.shape, dim)
 *             * conj(exp(widened(self) - restore_dims(result, self.shape, dim)))
 */
static Tensor *logsumexp(Tensor *self, IntList dim, bool keepdim) {
    DType dtype = is_inexact(self->dtype) ? self->dtype : default_dtype;
    OWNED Tensor *wide = TRY(mt_to_dtype(self, arithmetic_dtype(dtype), false, false, FORMAT_NONE));
    OWNED Tensor *result = TRY(mt__logsumexp(wide, dim, keepdim));
    return mt_to_dtype(result, dtype, false, false, FORMAT_NONE);
}

#include "generated/ops/reductions/norm.inc"
