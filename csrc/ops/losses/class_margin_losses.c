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
        return fail(PyExc_RuntimeError, "%s: expected scalar type Long but found %s as the target",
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

/* op _label_shortfalls(Tensor scores, Tensor target) -> (Tensor losses, Tensor slopes)
 *   forms:    none
 *   constant: slopes
 *   d scores: unsqueeze(grad_losses, 1) / scores.shape[1] * slopes
 *   d target: none
 */
static Tensors *label_shortfalls(Tensor *scores, Tensor *target) {
    int64_t samples = scores->sizes[0], classes = scores->sizes[1];
    OWNED Tensor *marked = TRY(mt_zeros(shape_of(scores), DTYPE_BOOL, scores->device));
    OWNED Tensor *slopes = TRY(mt_zeros(shape_of(scores), scores->dtype, scores->device));
    OWNED Tensor *terms = TRY(tensor_empty_like(slopes));
    TRY(run_mark_labels(samples, 1, marked, target, classes));
    TRY(run_label_shortfalls(samples, classes, terms, slopes, scores, target, marked));
    OWNED Tensor *losses = TRY(mt_mean(terms, INTS(1), DROP_DIM, DTYPE_NONE));
    return PACK(losses, slopes);
}

/* op multilabel_margin_loss(Tensor self, Tensor target, bool? size_average=None,
 *                           bool? reduce=None, str reduction="mean") -> Tensor
 *   How far each label's score is from leading each other class by 1, summed and divided by the
 *   number of classes. A sample's labels are its row of `target`, up to the first -1.
 *   module:   nn
 *   autocast: float32
 */
static Tensor *multilabel_margin_loss(Tensor *self, Tensor *target, OptionalInt size_average,
                                      OptionalInt reduce, const char *reduction) {
    const char *name = "multilabel_margin_loss";
    int mode = TRY_INT(parse_reduction(name, size_average, reduce, reduction));
    OWNED Tensor *scores = TRY(score_rows(name, self, target));
    if (self->ndim == 2 ? !same_shape(self, target)
                        : target->ndim > 1 || target->numel != self->numel)
        return fail(PyExc_RuntimeError, "%s: inconsistent target size: %s for input of size: %s",
                    name, SHAPE_TEXT(target), SHAPE_TEXT(self));
    OWNED Tensors *found = TRY(mt__label_shortfalls(scores, target));
    return finish(tensors_at(found, 0), (IntList){self->sizes, self->ndim == 2}, mode, self->dtype);
}

#include "generated/ops/losses/class_margin_losses.inc"
