"""The chunked form of `linear_cross_entropy`.

A reduced loss finds its gradients in the forward pass, while each chunk's logits are at hand, and
the backward pass only scales them. Otherwise the backward pass computes the logits again.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import mytorch
from mytorch import Tensor
from mytorch.autograd import Function
from mytorch.nn import functional as F
from mytorch.nn.modules.linear_cross_entropy_options import LinearCrossEntropyOptions

Gradients = list[Tensor | None]


@dataclass
class _Plan:
    """What a pass over the chunks needs beside the tensors."""

    scores: tuple[int, ...]  # the shape of one sample's logits
    settings: dict[str, Any]  # for cross_entropy
    reduced: bool
    chunk: int
    product_dtype: mytorch.dtype
    loss_dtype: mytorch.dtype
    total_dtype: mytorch.dtype  # of the weight's gradient, while it is summed over the chunks

    def losses(self, logits: Tensor, target: Tensor) -> Tensor:
        scores = logits.to(self.loss_dtype).unflatten(-1, self.scores)
        target = target.to(self.loss_dtype) if target.is_floating_point() else target
        return F.cross_entropy(scores, target, reduction="none", **self.settings)

    def sweep(
        self, tensors: Sequence[Any], seeds: Tensor | None, needs: Sequence[bool]
    ) -> tuple[Tensor, Gradients]:
        """The losses, and those gradients of their sum, weighted by `seeds`, that are needed."""
        input, matrix, bias, target = (None if t is None else t.detach() for t in tensors)
        assert input is not None and matrix is not None and target is not None
        input, matrix = input.to(self.product_dtype), matrix.to(self.product_dtype)
        bias = None if bias is None else bias.to(self.product_dtype)
        by_input = mytorch.empty_like(input) if needs[0] else None
        by_matrix = mytorch.zeros_like(matrix, dtype=self.total_dtype) if needs[1] else None
        by_bias = matrix.new_zeros(len(matrix), dtype=self.loss_dtype) if needs[2] else None
        losses = []
        for start in range(0, len(input), self.chunk):
            rows = slice(start, start + self.chunk)
            logits = F.linear(input[rows], matrix, bias).requires_grad_(any(needs))
            with mytorch.enable_grad():
                part = self.losses(logits, target[rows])
            losses.append(part.detach())
            if not any(needs):
                continue
            assert seeds is not None
            (slopes,) = mytorch.autograd.grad(part, logits, seeds[rows].to(part.dtype))
            if by_input is not None:
                by_input[rows] = slopes @ matrix
            if by_matrix is not None and by_matrix.dtype == slopes.dtype:
                by_matrix.addmm_(slopes.T, input[rows])
            elif by_matrix is not None:
                by_matrix += slopes.T @ input[rows]
            if by_bias is not None:
                by_bias += slopes.sum(0, dtype=self.loss_dtype)
        return mytorch.cat(losses), [by_input, by_matrix, by_bias]


class _ChunkedLoss(Function):
    @staticmethod
    def forward(ctx: Any, plan: _Plan, share: Tensor, recording: bool, *tensors: Any) -> Tensor:
        """Each loss counts `share` times. The tensors are the input, matrix, bias and target."""
        needs = [plan.reduced and recording and need for need in ctx.needs_input_grad[3:6]]
        seeds = share.expand(len(tensors[0]), *plan.scores[1:])
        losses, gradients = plan.sweep(tensors, seeds, needs)
        ctx.plan = plan
        ctx.save_for_backward(share, *tensors, *gradients)
        return losses.sum() * share if plan.reduced else losses

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        plan, needs = ctx.plan, ctx.needs_input_grad[3:6]
        share, tensors, found = ctx.saved_tensors[0], ctx.saved_tensors[1:5], ctx.saved_tensors[5:]
        with mytorch.autocast(grad.device.type, enabled=False):
            if (
                mytorch.is_grad_enabled()
            ):  # the graph of the gradients would hold every chunk anyway
                operands: Any = (t if t is None else t.to(plan.product_dtype) for t in tensors[:3])
                losses = plan.losses(F.linear(*operands), tensors[3])
                wanted = [tensor for tensor, need in zip(tensors, needs) if need]
                seeds = (grad * share).expand_as(losses)
                given = iter(mytorch.autograd.grad(losses, wanted, seeds, create_graph=True))
                found = [next(given) if need else None for need in needs]
            elif plan.reduced:
                found = [None if gradient is None else gradient * grad for gradient in found]
            else:
                found = plan.sweep(tensors, grad, needs)[1]
        return None, None, None, *found, None


def _total_weight(target: Tensor, plan: _Plan) -> Tensor:
    """What a mean divides by."""
    if target.is_floating_point():
        return target.new_full((), target.numel() // plan.scores[0], dtype=plan.loss_dtype)
    counted, weight = target != plan.settings["ignore_index"], plan.settings["weight"]
    if weight is None:
        return counted.sum(dtype=plan.loss_dtype)
    return weight[target.long().clamp(0, len(weight) - 1)].where(counted, 0).sum()


def chunked_cross_entropy(
    input: Tensor,
    matrix: Tensor,
    bias: Tensor | None,
    target: Tensor,
    scores: tuple[int, ...],
    reduction: str,
    settings: dict[str, Any],
    options: LinearCrossEntropyOptions,
) -> Tensor:
    if reduction not in ("none", "mean", "sum"):
        raise ValueError(f"linear_cross_entropy: {reduction} is not a valid value for reduction")
    if not isinstance(options, LinearCrossEntropyOptions):
        raise TypeError(
            f"linear_cross_entropy: options must be LinearCrossEntropyOptions: {options!r}"
        )
    # An empty product checks the dtypes, and shows which one autocast chooses.
    dtype = F.linear(input[:0].detach(), matrix.detach(), bias).dtype
    wide = options._accumulation_dtype(dtype)
    weight = settings["weight"]
    plan = _Plan(
        scores,
        settings | {"weight": None if weight is None else weight.to(wide)},
        reduced=reduction != "none",
        chunk=options._chunk_size(len(input), *matrix.shape),
        product_dtype=wide if options.acc_policy == "accurate" else dtype,
        loss_dtype=wide,
        total_dtype=dtype if options.acc_policy == "compact" else wide,
    )
    recording, device = mytorch.is_grad_enabled(), input.device.type
    if recording and any(t is not None and t.requires_grad for t in (target, weight)):
        # Their gradients need all the logits at once.
        logits = F.linear(input, matrix, bias).unflatten(-1, scores)
        return F.cross_entropy(logits, target, reduction=reduction, **settings)
    with mytorch.autocast(device, enabled=False):
        total = (
            _total_weight(target, plan) if reduction == "mean" else input.new_ones((), dtype=wide)
        )
        share = total.reciprocal().where(total != 0, 0)
        loss = _ChunkedLoss.apply(plan, share, recording, input, matrix, bias, target)
        loss = loss + total.new_zeros(()) / total  # the mean of nothing is NaN, with no gradient
    return loss if mytorch.is_autocast_enabled(device) else loss.to(dtype)
