// Losses over classes: nll_loss and cross_entropy.
#include "generated/ops/losses/class_losses.h"

#include "amp/autocast.h"
#include "ops/losses/loss_reduction.h"

static int class_dim(const Tensor *scores) { return scores->ndim > 1; }

// The scores' shape without the classes.
static IntList sample_shape(const Tensor *scores, int64_t *sizes) {
    for (int d = 0; d < scores->ndim - 1; d++)
        sizes[d] = scores->sizes[d + (d > 0)];
    return (IntList){sizes, scores->ndim - 1};
}

// Kernels take at most one dimension after the classes.
static Tensor *fold_positions(Tensor *scores) {
    return scores->ndim > 3 ? mt_flatten(scores, 2, -1) : RETAIN(scores);
}

static Tensor *packed(Tensor *t) {
    return t->contiguous ? RETAIN(t) : mt_contiguous(t, FORMAT_CONTIGUOUS);
}

/* op _nll_loss(Tensor self, Tensor target, Tensor? weight, int reduction, int ignore_index) -> Tensor
 *   forms:    none
 *   node:     NllLossBackward0
 *   d self:   _nll_loss_backward(grad, self.shape, target, weight, reduction, ignore_index)
 *   d target: none
 *   d weight: none
 */
static Tensor *pick_scores(Tensor *self, Tensor *target, Tensor *weight, int64_t reduction,
                           int64_t ignore_index) {
    int64_t sizes[MAX_DIMS];
    IntList shape = reduction == LOSS_NONE ? sample_shape(self, sizes) : EMPTY_INTS;
    OWNED Tensor *scores = TRY(fold_positions(self));
    OWNED Tensor *labels = TRY(packed(target));
    OWNED Tensor *shares = weight ? TRY(packed(weight)) : NULL;
    OWNED Tensor *out = TRY(tensor_empty(shape, self->dtype, self->device));
    return run_nll_loss(out, scores, labels, shares, reduction, ignore_index) ? RETAIN(out) : NULL;
}

/* op _nll_loss_backward(Tensor grad_output, int[] shape, Tensor target, Tensor? weight,
 *                       int reduction, int ignore_index) -> Tensor
 *   forms:         none
 *   d grad_output: _nll_loss(grad, target, weight, reduction, ignore_index)
 *   d target:      none
 *   d weight:      none
 */
static Tensor *spread_gradient(Tensor *grad, IntList shape, Tensor *target, Tensor *weight,
                               int64_t reduction, int64_t ignore_index) {
    OWNED Tensor *out = TRY(mt_zeros(shape, grad->dtype, grad->device));
    OWNED Tensor *folded = TRY(fold_positions(out));
    OWNED Tensor *values = TRY(packed(grad));
    OWNED Tensor *labels = TRY(packed(target));
    OWNED Tensor *shares = weight ? TRY(packed(weight)) : NULL;
    TRY(run_nll_loss_backward(folded, values, labels, shares, reduction, ignore_index));
    return RETAIN(out);
}

static bool check_weight(const char *name, const Tensor *scores, const Tensor *weight) {
    int64_t classes = size_at(scores, class_dim(scores));
    if (weight && (weight->ndim != 1 || weight->numel != classes))
        return fail(PyExc_RuntimeError,
                    "%s: weight tensor should be defined either for all %ld classes or no classes "
                    "but got weight tensor of shape: %s",
                    name, classes, SHAPE_TEXT(weight));
    return true;
}

static bool check_target_shape(const char *name, const Tensor *scores, const Tensor *target) {
    int64_t sizes[MAX_DIMS];
    if (scores->ndim == 0)
        return fail(PyExc_ValueError, "%s: Expected 1 or more dimensions (got 0)", name);
    IntList wanted = sample_shape(scores, sizes);
    if (LIKELY(ints_equal(wanted, shape_of(target))))
        return true;
    if (scores->ndim == 1 && target->ndim == 1)
        return target->numel == 1 ||
               fail(PyExc_ValueError,
                    "%s: For 1D input, 1D target must have size 1, but got target size: %ld", name,
                    target->numel);
    int64_t given = target->ndim ? target->sizes[0] : 0;
    if (scores->ndim > 1 && given != scores->sizes[0])
        return fail(PyExc_ValueError,
                    "%s: Expected input batch_size (%ld) to match target batch_size (%ld).", name,
                    scores->sizes[0], given);
    return fail(PyExc_RuntimeError, "%s: %sExpected target size %s, got %s", name,
                scores->ndim > 2 ? ""
                                 : "0D or 1D target tensor expected, multi-target not supported. ",
                INTS_TEXT(wanted), SHAPE_TEXT(target));
}

// Checks all arguments, and returns the target as int64.
static Tensor *class_indices(const char *name, Tensor *scores, Tensor *target, Tensor *weight) {
    TRY(check_target_shape(name, scores, target));
    TRY(check_kind(name, scores, KIND_FLOATING));
    TRY(check_weight(name, scores, weight));
    if (weight) {
        TRY(check_same_dtype(name, "input", scores, "weight", weight));
        if (is_recording() && needs_grad(weight))
            return fail(PyExc_RuntimeError,
                        "%s is not differentiable with respect to argument 'weight'", name);
    }
    if (target->dtype == DTYPE_UINT8)
        return mt_to_dtype(target, DTYPE_INT64, false, false, FORMAT_NONE);
    if (target->dtype != DTYPE_INT64)
        return fail(PyExc_RuntimeError, "%s: expected target dtype to be Long or Byte, but got %s",
                    name, dtype_info[target->dtype].legacy_name);
    return RETAIN(target);
}

/* op nll_loss(Tensor self, Tensor target, Tensor? weight=None, bool? size_average=None,
 *             int ignore_index=-100, bool? reduce=None, str reduction="mean") -> Tensor
 *   Minus the log-probability that `self` gives each target class.
 *   module:   nn
 *   autocast: float32
 */
static Tensor *nll_loss(Tensor *self, Tensor *target, Tensor *weight, OptionalInt size_average,
                        int64_t ignore_index, OptionalInt reduce, const char *reduction) {
    int mode = TRY_INT(parse_reduction("nll_loss", size_average, reduce, reduction));
    OWNED Tensor *labels = TRY(class_indices("nll_loss", self, target, weight));
    return mt__nll_loss(self, labels, weight, mode, ignore_index);
}

// Minus the weighted sum over the classes.
static Tensor *weigh_classes(Tensor *terms, Tensor *weight) {
    OWNED Tensor *weighted = RETAIN(terms);
    if (weight) {
        OWNED Tensor *column = RETAIN(weight);
        for (int d = 2; d < terms->ndim; d++)
            REPLACE(column, TRY(mt_unsqueeze(column, -1)));
        REPLACE(weighted, TRY(mt_mul(terms, column)));
    }
    OWNED Tensor *total = TRY(mt_sum(weighted, INTS(class_dim(terms)), DROP_DIM, DTYPE_NONE));
    return mt_neg(total);
}

/* op _smoothed_nll_loss(Tensor self, Tensor target, Tensor? weight, int reduction, int ignore_index,
 *                       float smoothing) -> Tensor
 *   Moves a share of each target's probability evenly to all classes.
 *   forms:       none
 *   let wide:    to(self, arithmetic_dtype(self.dtype))
 *   let spread:  weigh_classes(wide, weight)
 *   let uniform: masked_fill(spread, reshape(target == ignore_index, spread.shape), 0)
 *   let losses:  _nll_loss(wide, target, weight, LOSS_NONE, ignore_index) * (1 - smoothing)
 *                + uniform * (smoothing / self.shape[class_dim(self)])
 *   let total:   _nll_loss(expand(new_full(wide, [], -1), self.shape), target, weight, LOSS_SUM,
 *                          ignore_index)
 *   is:          to(sum(losses) / total if reduction == LOSS_MEAN
 *                   else apply_reduction(losses, reduction), self.dtype)
 */

/* op _soft_nll_loss(Tensor self, Tensor target, Tensor? weight, int reduction, float smoothing)
 *       -> Tensor
 *   For targets that are probabilities.
 *   forms:      none
 *   let shares: target * (1 - smoothing) + smoothing / self.shape[class_dim(self)] if smoothing > 0
 *               else target
 *   is:         apply_reduction(weigh_classes(self * shares, weight), reduction)
 */

static bool check_probabilities(Tensor *scores, Tensor *target, Tensor *weight,
                                int64_t ignore_index) {
    if (!is_floating(target->dtype))
        return fail(PyExc_RuntimeError,
                    "cross_entropy: Expected floating point type for target with class "
                    "probabilities, got %s",
                    dtype_info[target->dtype].legacy_name);
    if (ignore_index >= 0)
        return fail(PyExc_RuntimeError,
                    "cross_entropy: ignore_index is not supported for floating point target, but "
                    "got %ld",
                    ignore_index);
    return check_weight("cross_entropy", scores, weight);
}

/* op _cross_entropy(Tensor self, Tensor target, Tensor? weight, int mode, int ignore_index,
 *                   float smoothing) -> Tensor
 *   forms:    none
 *   autocast: float32
 */
static Tensor *composed_cross_entropy(Tensor *self, Tensor *target, Tensor *weight, int64_t mode,
                                      int64_t ignore_index, double smoothing) {
    OWNED Tensor *scores = TRY(mt_log_softmax(self, self->ndim != 1, DTYPE_NONE));
    if (same_shape(self, target)) {
        TRY(check_probabilities(self, target, weight, ignore_index));
        return mt__soft_nll_loss(scores, target, weight, mode, smoothing);
    }
    OWNED Tensor *labels = TRY(class_indices("cross_entropy", scores, target, weight));
    if (smoothing > 0)
        return mt__smoothed_nll_loss(scores, labels, weight, mode, ignore_index, smoothing);
    return mt__nll_loss(scores, labels, weight, mode, ignore_index);
}

static bool can_fuse(const Tensor *self, const Tensor *target, const Tensor *weight) {
    return self->device.type == DEVICE_CUDA && self->ndim == 2 && self->numel &&
           target->ndim == 1 && (!weight || weight->dtype == self->dtype);
}

/* op cross_entropy(Tensor self, Tensor target, Tensor? weight=None, bool? size_average=None,
 *                  int ignore_index=-100, bool? reduce=None, str reduction="mean",
 *                  float label_smoothing=0.0) -> Tensor
 *   nll_loss of log_softmax. A target with the shape of `self` holds probabilities.
 *   module: nn
 */
static Tensor *cross_entropy(Tensor *self, Tensor *target, Tensor *weight, OptionalInt size_average,
                             int64_t ignore_index, OptionalInt reduce, const char *reduction,
                             double smoothing) {
    int mode = TRY_INT(parse_reduction("cross_entropy", size_average, reduce, reduction));
    if (!(smoothing >= 0 && smoothing <= 1))
        return fail(PyExc_RuntimeError,
                    "cross_entropy: label_smoothing must be between 0.0 and 1.0. Got: %g",
                    smoothing);
    if (smoothing > 0 || !can_fuse(self, target, weight))
        return mt__cross_entropy(self, target, weight, mode, ignore_index, smoothing);
    // Autocast's float32 costs no copy of the scores here.
    OWNED Tensor *labels = TRY(class_indices("cross_entropy", self, target, weight));
    DType dtype = autocast_enabled(DEVICE_CUDA) ? arithmetic_dtype(self->dtype) : self->dtype;
    return mt__fused_cross_entropy(self, labels, weight, mode, ignore_index, dtype);
}

#include "generated/ops/losses/class_losses.inc"
