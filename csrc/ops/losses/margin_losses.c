// Losses with a margin, and the distances that they measure.
#include "generated/ops/losses/margin_losses.h"

#include "ops/losses/loss_reduction.h"

/* op soft_margin_loss(Tensor self, Tensor target, bool? size_average=None, bool? reduce=None,
 *                     str reduction="mean") -> Tensor
 *   log(1 + exp(-target * self)), for targets of 1 or -1.
 *   module:   nn
 *   autocast: float32
 *   is:       reduce_loss("soft_margin_loss", -logsigmoid(self * expand_as(to(target, self.dtype), self)),
 *                         size_average, reduce, reduction)
 */

/* op hinge_embedding_loss(Tensor self, Tensor target, float margin=1.0, bool? size_average=None,
 *                         bool? reduce=None, str reduction="mean") -> Tensor
 *   A distance where the target is 1, and its shortfall from the margin where that is -1.
 *   module:     nn
 *   autocast:   float32
 *   let losses: where(target != 1, clamp_min(margin - self, 0), 0) + where(target != -1, self, 0)
 *   is:         reduce_loss("hinge_embedding_loss", losses, size_average, reduce, reduction)
 */

static Tensor *of_one_rank(const char *name, Tensor *a, const Tensor *b, const Tensor *c) {
    if (a->ndim != b->ndim || a->ndim != c->ndim)
        return fail(PyExc_RuntimeError,
                    "%s: All input tensors should have same dimension but got sizes: %s, %s and %s",
                    name, SHAPE_TEXT(a), SHAPE_TEXT(b), SHAPE_TEXT(c));
    return RETAIN(a);
}

/* op margin_ranking_loss(Tensor input1, Tensor input2, Tensor target, float margin=0,
 *       bool? size_average=None, bool? reduce=None, str reduction="mean") -> Tensor
 *   How far input1 is from leading (target 1) or trailing (target -1) input2 by the margin.
 *   module:   nn
 *   autocast: float32
 *   let lead: of_one_rank("margin_ranking_loss", input1, input2, target) - input2
 *   is:       reduce_loss("margin_ranking_loss", clamp_min(-target * lead + margin, 0), size_average,
 *                         reduce, reduction)
 */

static Tensor *label_per_pair(Tensor *target, const Tensor *a, const Tensor *b) {
    if (target->ndim > 1 || a->ndim != target->ndim + 1 || b->ndim != a->ndim)
        return fail(PyExc_RuntimeError,
                    "cosine_embedding_loss: expected a 0D target with 1D inputs, or a 1D target "
                    "with 2D inputs, but got target %s with inputs %s and %s",
                    SHAPE_TEXT(target), SHAPE_TEXT(a), SHAPE_TEXT(b));
    return RETAIN(target);
}

/* op cosine_embedding_loss(Tensor input1, Tensor input2, Tensor target, float margin=0,
 *       bool? size_average=None, bool? reduce=None, str reduction="mean") -> Tensor
 *   1 - cosine where the target is 1, and the cosine's excess over the margin where it is -1.
 *   module:      nn
 *   autocast:    float32
 *   let alike:   label_per_pair(target, input1, input2) == 1
 *   let squares: (sum(input1 * input1, [-1]) + 1e-12) * (sum(input2 * input2, [-1]) + 1e-12)
 *   let cosine:  sum(input1 * input2, [-1]) / sqrt(squares)
 *   let losses:  where(alike, 1 - cosine, where(target == -1, clamp_min(cosine - margin, 0), 0))
 *   is:          reduce_loss("cosine_embedding_loss", losses, size_average, reduce, reduction)
 */

/* op _direction(Tensor self, int dim, float eps) -> Tensor
 *   Unit vectors. A length is raised to `eps` for the value, but keeps its gradient below that.
 *   forms:      none
 *   let length: norm(self, 2, [dim], True)
 *   is:         self / (clamp_min(detach(length), eps) + (length - detach(length)))
 */

/* op _cosine_similarity(Tensor x1, Tensor x2, int dim, float eps) -> Tensor
 *   forms:    none
 *   let kind: common_dtype("cosine_similarity", [x1, x2])
 *   let wide: arithmetic_dtype(kind)
 *   let both: broadcast_tensors([to(x1, wide), to(x2, wide)])
 *   is:       to(sum(_direction(both[0], dim, eps) * _direction(both[1], dim, eps), [dim]), kind)
 */

/* op cosine_similarity(Tensor x1, Tensor x2, int dim=1, float eps=1e-08) -> Tensor
 *   The cosine of the angle between the vectors along a dimension.
 *   module:   mytorch nn
 *   autocast: cuda=float32
 */
static Tensor *cosine_similarity(Tensor *x1, Tensor *x2, int64_t dim, double eps) {
    DType dtype = TRY(common_dtype("cosine_similarity", TENSORS(x1, x2)));
    if (!is_floating(dtype))
        return fail(PyExc_RuntimeError,
                    "cosine_similarity: expected common dtype to be floating point, yet it is %s",
                    dtype_name(dtype));
    if (!(eps >= 0))
        return fail(PyExc_RuntimeError, "cosine_similarity: eps must be non-negative, got: %g",
                    eps);
    return mt__cosine_similarity(x1, x2, dim, eps);
}

/* op pairwise_distance(Tensor x1, Tensor x2, float p=2, float eps=1e-06, bool keepdim=False)
 *       -> Tensor
 *   The p-norm of x1 - x2 + eps along the last dimension.
 *   module: mytorch nn
 *   is:     norm(x1 - x2 + eps, p, [-1], keepdim)
 */

/* op _triplet_terms(Tensor anchor, Tensor positive, Tensor negative, float margin, float p,
 *                   float eps, bool swap) -> Tensor
 *   forms:     none
 *   let apart: pairwise_distance(anchor, negative, p, eps)
 *   let far:   minimum(apart, pairwise_distance(positive, negative, p, eps)) if swap else apart
 *   is:        clamp_min(margin + pairwise_distance(anchor, positive, p, eps) - far, 0)
 */

/* op triplet_margin_loss(Tensor anchor, Tensor positive, Tensor negative, float margin=1.0,
 *       float p=2, float eps=1e-06, bool swap=False, bool? size_average=None, bool? reduce=None,
 *       str reduction="mean") -> Tensor
 *   How far the positive is from being nearer to the anchor than the negative, by the margin.
 *   With `swap`, the negative's distance is to the nearer of the other two.
 *   module:   nn
 *   autocast: float32
 */
static Tensor *triplet_margin_loss(Tensor *anchor, Tensor *positive, Tensor *negative,
                                   double margin, double p, double eps, bool swap,
                                   OptionalInt size_average, OptionalInt reduce,
                                   const char *reduction) {
    const char *name = "triplet_margin_loss";
    if (!(margin > 0))
        return fail(PyExc_ValueError, "%s: margin must be greater than 0, got %g", name, margin);
    DISCARD(of_one_rank(name, anchor, positive, negative));
    OWNED Tensor *terms = TRY(mt__triplet_terms(anchor, positive, negative, margin, p, eps, swap));
    return reduce_loss(name, terms, size_average, reduce, reduction);
}

#include "generated/ops/losses/margin_losses.inc"
