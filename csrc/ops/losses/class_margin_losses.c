// Hinge losses over classes.
#include "generated/ops/losses/class_margin_losses.h"

#include "ops/losses/loss_reduction.h"
#include "ops/reductions/reduction.h"

// Checks the scores and the target's dtype. Returns a row of scores for each sample, widened.
static Tensor *score_rows(const char *name, Tensor *self, const Tensor *target) {
    if (self->ndim > 2 || size_at(self, self->ndim - 1) == 0)
        return fail(PyExc_RuntimeError,
                    "%s: Expected non-empty vector or matrix with optional 0-dim batch size, but "
                    "got: %s",
                    name, SHAPE_TEXT(self));
    TRY(check_kind(name, self, KIND_FLOATING));
    if (target->dtype != DTYPE_INT64)
        return fail(PyExc_RuntimeError, "%s: expected scalar type Long for target but found %s",
                    name, dtype_info[target->dtype].legacy_name);
    OWNED Tensor *wide = TRY(widened(self));
    return mt_atleast_2d(wide);
}

static Tensor *finish(Tensor *losses, IntList shape, int reduction, DType dtype) {
    OWNED Tensor *shaped = TRY(mt_reshape(losses, shape));
    OWNED Tensor *reduced = TRY(apply_reduction(shaped, reduction));
    return mt_to_dtype(reduced, dtype, false, false, FORMAT_NONE);
}

/* op _class_shortfalls(Tensor scores, Tensor target, bool squared, float margin, Tensor? weight)
 *       -> Tensor
 *   forms:      none
 *   let labels: reshape(target, [target.numel, 1])
 *   let gaps:   relu(scatter(margin - gather(scores, 1, labels) + scores, 1, labels, 0))
 *   let losses: mean(gaps * gaps if squared else gaps, [1], True)
 *   is:         losses if weight is None else losses * take(weight, labels)
 */

/* op multi_margin_loss(Tensor self, Tensor target, float p=1, float margin=1.0,
 *       Tensor? weight=None, bool? size_average=None, bool? reduce=None, str reduction="mean")
 *       -> Tensor
 *   How far the target's score is from leading each other class by the margin, on average.
 *   module:   nn
 *   autocast: float32
 */
static Tensor *multi_margin_loss(Tensor *self, Tensor *target, double p, double margin,
                                 Tensor *weight, OptionalInt size_average, OptionalInt reduce,
                                 const char *reduction) {
    const char *name = "multi_margin_loss";
    int mode = TRY_INT(parse_reduction(name, size_average, reduce, reduction));
    if (p != 1 && p != 2)
        return fail(PyExc_ValueError, "%s: only p == 1 and p == 2 supported, but got %g", name, p);
    if (weight && weight->ndim != 1)
        return fail(PyExc_ValueError, "%s: weight must be one-dimensional, but its shape is %s",
                    name, SHAPE_TEXT(weight));
    OWNED Tensor *scores = TRY(score_rows(name, self, target));
    if (target->ndim > 1 || target->numel != scores->sizes[0])
        return fail(
            PyExc_RuntimeError,
            "%s: target tensor should be 1-D with size equal to the number of input samples "
            "(batch size). Expected target size [%ld], but got %s",
            name, scores->sizes[0], SHAPE_TEXT(target));
    if (weight && weight->numel != scores->sizes[1])
        return fail(PyExc_RuntimeError, "%s: inconsistent weight size, expected %ld but got %s",
                    name, scores->sizes[1], SHAPE_TEXT(weight));
    TRY(!weight || check_same_dtype(name, "input", self, "weight", weight));
    OWNED Tensor *losses = TRY(mt__class_shortfalls(scores, target, p == 2, margin, weight));
    return finish(losses, shape_of(target), mode, self->dtype);
}

#include "generated/ops/losses/class_margin_losses.inc"
