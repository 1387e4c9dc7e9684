// Cross-entropy on CUDA, for a matrix of scores and class indices. Each direction reads one matrix and
// writes one, in the scores' own dtype; the log-probabilities of the targets, from which the loss and
// the largest gradients come, stay in the arithmetic type. The scores are not saved, so programs may
// overwrite them before the backward pass.
#include "generated/ops/losses/fused_cross_entropy.h"

/* op _softmax_picking(Tensor self, Tensor target) -> (Tensor probabilities, Tensor picked)
 *   The softmax of each row, and a column with its logarithm at the target.
 *   forms:    none
 *   constant: picked
 *   d self:   probabilities * (grad - sum(grad * probabilities, [1], True))
 *   d target: none
 */
static Tensors *softmax_picking(Tensor *self, Tensor *target) {
    OWNED Tensor *probabilities = TRY(tensor_empty(shape_of(self), self->dtype, self->device));
    OWNED Tensor *picked =
        TRY(tensor_empty(INTS(self->sizes[0], 1), arithmetic_dtype(self->dtype), self->device));
    TRY(run_softmax_picking(probabilities, picked, self, target));
    return PACK(probabilities, picked);
}

static Tensor *fused_grad(Tensor *grad, Tensor *probabilities, Tensor *picked, Tensor *target,
                          Tensor *weight, int64_t reduction, int64_t ignore_index) {
    Tensor *given[] = {grad, probabilities, picked, target,
                       weight}; // a hook may have repacked them
    OWNED Tensors *packed = TRY(tensors_new(COUNT_OF(given)));
    for (int i = 0; i < COUNT_OF(given) && given[i]; i++) {
        OWNED Tensor *plain = TRY(mt_resolve_neg(given[i]));
        TRY(tensors_put(packed, i, mt_contiguous(plain, FORMAT_CONTIGUOUS)));
        given[i] = tensors_at(packed, i);
    }
    OWNED Tensor *out = TRY(tensor_empty_like(given[1]));
    TRY(run_cross_entropy_backward(out, given[0], given[1], given[2], given[3], given[4], reduction,
                                   ignore_index));
    return RETAIN(out);
}

/* op _picked_loss(Tensor self, Tensor probabilities, Tensor picked, Tensor target, Tensor? weight,
 *                 int reduction, int ignore_index) -> Tensor
 *   The gradient goes straight to `self`. Only the second derivative passes through `probabilities`.
 *   forms:           none
 *   node:            NllLossBackward0
 *   let spread:      _nll_loss_backward(grad, self.shape, target, weight, reduction, ignore_index)
 *   is:              _nll_loss(expand(picked, self.shape), target, weight, reduction, ignore_index)
 *   d self:          spread - probabilities * sum(spread, [1], True) if recording
 *                    else fused_grad(grad, probabilities, picked, target, weight, reduction,
 *                                    ignore_index)
 *   d probabilities: none
 *   d picked:        none
 *   d target:        none
 *   d weight:        none
 */

/* op _fused_cross_entropy(Tensor self, Tensor target, Tensor? weight, int reduction,
 *                         int ignore_index, DType dtype) -> Tensor
 *   forms: none
 */
static Tensor *fused_cross_entropy(Tensor *self, Tensor *target, Tensor *weight, int64_t reduction,
                                   int64_t ignore_index, DType dtype) {
    OWNED Tensor *scores = TRY(mt_contiguous(self, FORMAT_CONTIGUOUS));
    OWNED Tensor *labels = TRY(mt_contiguous(target, FORMAT_CONTIGUOUS));
    OWNED Tensors *both = TRY(mt__softmax_picking(scores, labels));
    OWNED Tensor *loss = TRY(mt__picked_loss(scores, tensors_at(both, 0), tensors_at(both, 1),
                                             labels, weight, reduction, ignore_index));
    return mt_to_dtype(loss, dtype, false, false, FORMAT_NONE);
}

#include "generated/ops/losses/fused_cross_entropy.inc"
