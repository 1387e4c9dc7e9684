// Losses that compare a prediction with a target, element by element.
#include "generated/ops/losses/element_losses.h"

#include "ops/losses/loss_reduction.h"

// Broadcasting here is nearly always a slip, such as [n, 1] against [n].
static bool warn_if_broadcast(const char *name, const Tensor *self, const Tensor *target) {
    return same_shape(self, target) ||
           warn(PyExc_UserWarning,
                "%s: Using a target size (%s) that is different to the input size (%s). They will "
                "be broadcast, which is seldom intended.",
                name, SHAPE_TEXT(target), SHAPE_TEXT(self));
}

static Tensor *weigh(const char *name, Tensor *losses, Tensor *weight) {
    if (!same_shape(losses, weight))
        return fail(PyExc_ValueError,
                    "%s: Weights and input must have the same size: got %s and %s", name,
                    SHAPE_TEXT(weight), SHAPE_TEXT(losses));
    return mt_mul(losses, weight);
}

// A weighted mean divides by the total weight.
static Tensor *reduce_weighted(const char *name, Tensor *losses, Tensor *weight, int reduction) {
    if (!weight)
        return apply_reduction(losses, reduction);
    OWNED Tensor *weighted = TRY(weigh(name, losses, weight));
    if (reduction != LOSS_MEAN)
        return apply_reduction(weighted, reduction);
    OWNED Tensor *total = TRY(apply_reduction(weighted, LOSS_SUM));
    OWNED Tensor *total_weight = TRY(apply_reduction(weight, LOSS_SUM));
    return mt_div(total, total_weight);
}

/* op _mse_loss(Tensor self, Tensor target, int reduction, float slope) -> Tensor
 *   One node for the squares and their reduction. `slope` is 2, over the count for a mean.
 *   forms:    none
 *   node:     MseLossBackward0
 *   is:       apply_reduction(_squared_error(self, target), reduction)
 *   autocast: float32
 *   d self:   _scaled_error(grad, self, target, slope)
 *   d target: _scaled_error(grad, self, target, -slope)
 */

/* op mse_loss(Tensor self, Tensor target, bool? size_average=None, bool? reduce=None,
 *             str reduction="mean", Tensor? weight=None) -> Tensor
 *   The squared error.
 *   module: nn
 */
static Tensor *mse_loss(Tensor *self, Tensor *target, OptionalInt size_average, OptionalInt reduce,
                        const char *reduction, Tensor *weight) {
    int mode = TRY_INT(parse_reduction("mse_loss", size_average, reduce, reduction));
    TRY(warn_if_broadcast("mse_loss", self, target));
    if (weight) {
        // With a weight, PyTorch casts only on CUDA.
        SCOPED_SET(thread_state.autocast_enabled, thread_state.autocast_enabled & 1 << DEVICE_CUDA);
        OWNED Tensor *squares = TRY(mt__mse_loss(self, target, LOSS_NONE, 2));
        return reduce_weighted("mse_loss", squares, weight, mode);
    }
    Shape shape;
    TRY(broadcast_shape("mse_loss", TENSORS(self, target), &shape));
    int64_t count = mode == LOSS_MEAN ? product(shape.sizes, 0, shape.ndim) : 1;
    return mt__mse_loss(self, target, mode, 2.0 / (double)count);
}

static Tensor *absolute_error(Tensor *self, Tensor *target) {
    OWNED Tensor *error = TRY(mt_sub(self, target));
    return mt_abs(error);
}

/* op _l1_terms(Tensor self, Tensor target) -> Tensor
 *   forms:    none
 *   autocast: float32
 *   is:       absolute_error(self, target)
 */

/* op l1_loss(Tensor self, Tensor target, bool? size_average=None, bool? reduce=None,
 *            str reduction="mean", Tensor? weight=None) -> Tensor
 *   The absolute error.
 *   module: nn
 */
static Tensor *l1_loss(Tensor *self, Tensor *target, OptionalInt size_average, OptionalInt reduce,
                       const char *reduction, Tensor *weight) {
    int mode = TRY_INT(parse_reduction("l1_loss", size_average, reduce, reduction));
    TRY(warn_if_broadcast("l1_loss", self, target));
    OWNED Tensor *losses = TRY(weight ? absolute_error(self, target) : mt__l1_terms(self, target));
    return reduce_weighted("l1_loss", losses, weight, mode);
}

/* op smooth_l1_loss(Tensor self, Tensor target, bool? size_average=None, bool? reduce=None,
 *                   str reduction="mean", float beta=1.0) -> Tensor
 *   The absolute error, rounded into a parabola within `beta` of zero.
 *   module:   nn
 *   autocast: float32
 */
static Tensor *smooth_l1_loss(Tensor *self, Tensor *target, OptionalInt size_average,
                              OptionalInt reduce, const char *reduction, double beta) {
    if (!(beta >= 0))
        return fail(PyExc_RuntimeError,
                    "smooth_l1_loss does not support negative values for beta, but got %g", beta);
    TRY(warn_if_broadcast("smooth_l1_loss", self, target));
    OWNED Tensor *losses =
        TRY(beta == 0 ? absolute_error(self, target) : mt__smooth_l1(self, target, beta, 1));
    return reduce_loss("smooth_l1_loss", losses, size_average, reduce, reduction);
}

/* op huber_loss(Tensor self, Tensor target, str reduction="mean", float delta=1.0,
 *               Tensor? weight=None) -> Tensor
 *   Half the squared error, continued as a line beyond `delta`.
 *   module:   nn
 *   autocast: float32
 */
static Tensor *huber_loss(Tensor *self, Tensor *target, const char *reduction, double delta,
                          Tensor *weight) {
    if (!(delta > 0))
        return fail(PyExc_RuntimeError,
                    "huber_loss does not support non-positive values for delta, but got %g", delta);
    TRY(warn_if_broadcast("huber_loss", self, target));
    double bend = fmin(delta, 1e30); // an infinite delta would give infinity times zero
    OWNED Tensor *losses = TRY(mt__smooth_l1(self, target, bend, bend));
    if (weight)
        REPLACE(losses, TRY(weigh("huber_loss", losses, weight)));
    return reduce_loss("huber_loss", losses, NO_INT, NO_INT, reduction);
}

static Tensor *matching(const char *name, Tensor *target, const Tensor *self) {
    if (!same_shape(self, target))
        return fail(PyExc_ValueError, "%s: Target size (%s) must be the same as input size (%s)",
                    name, SHAPE_TEXT(target), SHAPE_TEXT(self));
    if (!is_floating(target->dtype))
        return fail(PyExc_RuntimeError, "%s: expected a floating point target, but found dtype %s",
                    name, dtype_info[target->dtype].legacy_name);
    return RETAIN(target);
}

// Multiplies by an optional weight that broadcasts to the losses, keeping their dtype.
static Tensor *rescale(Tensor *losses, Tensor *weight) {
    if (!weight)
        return RETAIN(losses);
    OWNED Tensor *spread = TRY(mt_expand(weight, shape_of(losses)));
    OWNED Tensor *weighted = TRY(mt_mul(losses, spread));
    return mt_to_dtype(weighted, losses->dtype, false, false, FORMAT_NONE);
}

/* op binary_cross_entropy(Tensor self, Tensor target, Tensor? weight=None, bool? size_average=None,
 *                         bool? reduce=None, str reduction="mean") -> Tensor
 *   The cross entropy between probabilities of yes or no.
 *   module:   nn
 *   autocast: cpu=float32
 */
static Tensor *binary_cross_entropy(Tensor *self, Tensor *target, Tensor *weight,
                                    OptionalInt size_average, OptionalInt reduce,
                                    const char *reduction) {
    const char *name = "binary_cross_entropy";
    if (self->device.type == DEVICE_CUDA && autocast_enabled(DEVICE_CUDA))
        return fail(PyExc_RuntimeError,
                    "binary_cross_entropy and BCELoss are unsafe to autocast: their gradients "
                    "overflow float16. Give the logits to binary_cross_entropy_with_logits.");
    DISCARD(matching(name, target, self));
    TRY(check_same_dtype(name, "input", self, "target", target));
    OWNED Tensor *losses = TRY(mt__binary_cross_entropy(self, target));
    OWNED Tensor *weighted = TRY(rescale(losses, weight));
    return reduce_loss(name, weighted, size_average, reduce, reduction);
}

/* op binary_cross_entropy_with_logits(Tensor self, Tensor target, Tensor? weight=None,
 *       bool? size_average=None, bool? reduce=None, str reduction="mean", Tensor? pos_weight=None)
 *       -> Tensor
 *   binary_cross_entropy of sigmoid(self), without its loss of precision.
 *   module:     nn
 *   autocast:   float32
 *   let plain:  _logistic_loss(self, matching("binary_cross_entropy_with_logits", target, self))
 *   let losses: plain if pos_weight is None
 *               else plain - rescale(target * logsigmoid(self), pos_weight - 1)
 *   is:         reduce_loss("binary_cross_entropy_with_logits",
 *                           rescale(to(losses, target.dtype), weight), size_average, reduce, reduction)
 */

/* op multilabel_soft_margin_loss(Tensor self, Tensor target, Tensor? weight=None,
 *       bool? size_average=None, bool? reduce=None, str reduction="mean") -> Tensor
 *   binary_cross_entropy_with_logits, averaged over the classes of each sample.
 *   module:    nn
 *   autocast:  cuda=float32
 *   let terms: _logistic_loss(to(self, arithmetic_dtype(self.dtype)), target)
 *   let means: mean(terms if weight is None else terms * weight, [-1])
 *   is:        to(reduce_loss("multilabel_soft_margin_loss", means, size_average, reduce, reduction),
 *                 common_dtype("multilabel_soft_margin_loss",
 *                              [self, target, target if weight is None else weight]))
 */

/* op _kl_terms(Tensor self, Tensor target, bool log_target) -> Tensor
 *   forms: none
 *   is:    exp(target) * (target - self) if log_target else xlogy(target, target) - target * self
 */

/* op kl_div(Tensor self, Tensor target, bool? size_average=None, bool? reduce=None,
 *           str reduction="mean", bool log_target=False) -> Tensor
 *   The Kullback-Leibler divergence of log-probabilities from `target`. "batchmean" averages it.
 *   module:   nn
 *   autocast: float32
 */
static Tensor *kl_div(Tensor *self, Tensor *target, OptionalInt size_average, OptionalInt reduce,
                      const char *reduction, bool log_target) {
    enum { BATCH_MEAN = LOSS_SUM + 1 };
    const char *settled = TRY(settle_reduction(size_average, reduce, reduction));
    int mode = TRY_INT(
        choose("kl_div", "reduction", settled, "none|mean|sum|batchmean", PyExc_ValueError));
    TRY(check_kind("kl_div", self, KIND_FLOATING) && check_kind("kl_div", target, KIND_FLOATING));
    if (mode == LOSS_MEAN && settled == reduction)
        TRY(warn(PyExc_UserWarning, "kl_div: reduction 'mean' divides by the number of elements. "
                                    "For the mean divergence of a batch, use 'batchmean'."));
    OWNED Tensor *terms = TRY(mt__kl_terms(self, target, log_target));
    if (mode != BATCH_MEAN)
        return apply_reduction(terms, mode);
    OWNED Tensor *total = TRY(apply_reduction(terms, LOSS_SUM));
    OWNED Tensor *batch = TRY(wrap_number(scalar_int(size_at(self, 0))));
    return mt_div(total, batch);
}

/* op poisson_nll_loss(Tensor self, Tensor target, bool log_input=True, bool full=False,
 *       bool? size_average=None, float eps=1e-08, bool? reduce=None, str reduction="mean") -> Tensor
 *   The negative log-likelihood of counts. `full` adds Stirling's estimate of log(target!).
 *   module:       nn
 *   autocast:     float32
 *   let plain:    exp(self) - target * self if log_input else self - target * log(self + eps)
 *   let stirling: target * log(target) - target + 0.5 * log(2 * M_PI * target)
 *   let losses:   plain + masked_fill(stirling, target <= 1, 0) if full else plain
 *   is:           reduce_loss("poisson_nll_loss", losses, size_average, reduce, reduction)
 */

#define LOG_TWO_PI 1.8378770664093453

/* op _gaussian_terms(Tensor self, Tensor target, Tensor var, bool full, float eps) -> Tensor
 *   The variance is raised to `eps` for the value, but keeps its gradient below that.
 *   forms:    none
 *   let kept: clamp_min(detach(var), eps) + (var - detach(var))
 *   is:       0.5 * (log(kept) + (self - target) ** 2 / kept + (LOG_TWO_PI if full else 0.0))
 */

// A variance may be shared along one dimension, or lack the last one.
static Tensor *aligned_variance(Tensor *self, Tensor *var) {
    if (var->wrapped)
        return mt_to_dtype(var, self->dtype, false, true, FORMAT_NONE);
    if (self->ndim && ints_equal(shape_of(var), (IntList){self->sizes, self->ndim - 1}))
        return mt_unsqueeze(var, -1);
    int shared = 0;
    for (int d = 0; var->ndim == self->ndim && d < var->ndim; d++)
        shared += var->sizes[d] == self->sizes[d] ? 0 : var->sizes[d] == 1 ? 1 : 2;
    if (var->ndim != self->ndim || shared > 1)
        return fail(PyExc_ValueError,
                    "gaussian_nll_loss: var is of incorrect size: %s for an input of %s",
                    SHAPE_TEXT(var), SHAPE_TEXT(self));
    return RETAIN(var);
}

static bool check_variance(Tensor *var) {
    OWNED Tensor *zero = TRY(wrap_number(scalar_int(0)));
    OWNED Tensor *negative = TRY(mt_lt(var, zero));
    OWNED Tensor *total = TRY(apply_reduction(negative, LOSS_SUM));
    Scalar count;
    TRY(read_scalar(total, &count));
    return count.integer == 0 ||
           fail(PyExc_ValueError, "gaussian_nll_loss: var has negative entry/entries (%ld of them)",
                count.integer);
}

/* op gaussian_nll_loss(Tensor self, Tensor target, Operand var, bool full=False, float eps=1e-06,
 *                      str reduction="mean") -> Tensor
 *   The negative log-likelihood of `target`, given a mean and a variance.
 *   module: nn
 */
static Tensor *gaussian_nll_loss(Tensor *self, Tensor *target, Tensor *var, bool full, double eps,
                                 const char *reduction) {
    TRY(is_meta(var) || check_variance(var));
    OWNED Tensor *aligned = TRY(aligned_variance(self, var));
    OWNED Tensor *terms = TRY(mt__gaussian_terms(self, target, aligned, full, eps));
    return reduce_loss("gaussian_nll_loss", terms, NO_INT, NO_INT, reduction);
}

#include "generated/ops/losses/element_losses.inc"
