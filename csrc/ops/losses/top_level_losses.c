// The losses that are also in the top-level namespace, where a reduction is a number.
#include "generated/ops/losses/top_level_losses.h"

#include "ops/losses/loss_reduction.h"

/* op hinge_embedding_loss.numbered(Tensor self, Tensor target, float margin=1.0, int reduction=0)
 *       -> Tensor
 *   nn.functional.hinge_embedding_loss, with a reduction of 0 (none), 1 (mean) or 2 (sum).
 *   forms: function
 *   is:    hinge_embedding_loss(self, target, margin,
 *                               reduction=reduction_name("hinge_embedding_loss", reduction))
 */

/* op margin_ranking_loss.numbered(Tensor input1, Tensor input2, Tensor target, float margin=0,
 *                                 int reduction=0) -> Tensor
 *   nn.functional.margin_ranking_loss, with a reduction of 0 (none), 1 (mean) or 2 (sum).
 *   is: margin_ranking_loss(input1, input2, target, margin,
 *                           reduction=reduction_name("margin_ranking_loss", reduction))
 */

/* op cosine_embedding_loss.numbered(Tensor input1, Tensor input2, Tensor target, float margin=0,
 *                                   int reduction=0) -> Tensor
 *   nn.functional.cosine_embedding_loss, with a reduction of 0 (none), 1 (mean) or 2 (sum).
 *   is: cosine_embedding_loss(input1, input2, target, margin,
 *                             reduction=reduction_name("cosine_embedding_loss", reduction))
 */

/* op triplet_margin_loss.numbered(Tensor anchor, Tensor positive, Tensor negative,
 *       float margin=1.0, float p=2, float eps=1e-06, bool swap=False, int reduction=0) -> Tensor
 *   nn.functional.triplet_margin_loss, with a reduction of 0 (none), 1 (mean) or 2 (sum).
 *   is: triplet_margin_loss(anchor, positive, negative, margin, p, eps, swap,
 *                           reduction=reduction_name("triplet_margin_loss", reduction))
 */

/* op binary_cross_entropy_with_logits.numbered(Tensor self, Tensor target, Tensor? weight=None,
 *                                              Tensor? pos_weight=None, int reduction=0) -> Tensor
 *   The loss of nn.functional, with a reduction of 0 (none), 1 (mean) or 2 (sum).
 *   forms: function
 *   is:    binary_cross_entropy_with_logits(self, target, weight, pos_weight=pos_weight,
 *              reduction=reduction_name("binary_cross_entropy_with_logits", reduction))
 */

/* op poisson_nll_loss.numbered(Tensor self, Tensor target, bool log_input, bool full, float eps,
 *                              int reduction) -> Tensor
 *   nn.functional.poisson_nll_loss, with a reduction of 0 (none), 1 (mean) or 2 (sum).
 *   forms: function
 *   is:    poisson_nll_loss(self, target, log_input, full, eps=eps,
 *                           reduction=reduction_name("poisson_nll_loss", reduction))
 */

/* op kl_div.numbered(Tensor self, Tensor target, int reduction=0, *, bool log_target=False)
 *       -> Tensor
 *   nn.functional.kl_div, with a reduction of 0 (none), 1 (mean) or 2 (sum).
 *   forms: function
 *   is:    reduce_loss("kl_div", kl_div(self, target, reduction="none", log_target=log_target),
 *                      None, None, reduction_name("kl_div", reduction))
 */

#include "generated/ops/losses/top_level_losses.inc"
