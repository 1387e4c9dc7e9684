"""Batch normalization by the statistics of all ranks' inputs."""

from typing import Any

import mytorch
from mytorch import Tensor
from mytorch import distributed as dist
from mytorch.autograd.function import Function, once_differentiable
from mytorch.nn import functional as F


def _other_dims(input: Tensor) -> list[int]:
    return [0, *range(2, input.dim())]


def _moments(x: Tensor, group: Any, world_size: int) -> tuple[Tensor, Tensor, Tensor]:
    """Each channel's mean, variance and count over all ranks.

    Ranks exchange variances about their own means, since sums of squares would cancel.
    """
    channels = x.shape[1]
    own = x.new_zeros(3, channels)
    if x.numel():
        own[1], own[0] = mytorch.var_mean(x, _other_dims(x), correction=0)
        own[2] = x.numel() // channels
    everyone = x.new_empty(world_size * 3, channels)
    dist.all_gather_into_tensor(everyone, own, group)
    means, variances, counts = everyone.view(world_size, 3, channels).unbind(1)
    count = counts.sum(0)
    shares = counts / count.clamp_min(1)
    mean = (shares * means).sum(0)
    gaps = (means - mean).masked_fill_(counts == 0, 0)
    return mean, (shares * (variances + gaps * gaps)).sum(0), count


class SyncBatchNorm(Function):
    """One collective forward and one backward. The gain's and shift's gradients stay local."""

    @staticmethod
    def forward(
        ctx: Any,
        input: Tensor,
        weight: Tensor | None,
        bias: Tensor | None,
        running_mean: Tensor | None,
        running_var: Tensor | None,
        eps: float,
        momentum: float,
        process_group: Any,
        world_size: int,
    ) -> Tensor:
        wide = mytorch.promote_types(input.dtype, mytorch.float32)
        # An empty batch finds the faults in the arguments, before any rank waits for another.
        F.batch_norm(input[:0], running_mean, running_var, weight, bias, True, momentum, eps)
        mean, variance, count = _moments(input.to(wide), process_group, world_size)
        gain, shift = (None if vector is None else vector.to(wide) for vector in (weight, bias))
        output = mytorch.batch_norm(input, gain, shift, mean, variance, False, 0.0, eps, False)
        if running_mean is not None and running_var is not None:
            unbiased = variance * count / (count - 1).clamp_min(1)
            for running, value, least in ((running_mean, mean, 1), (running_var, unbiased, 2)):
                moved = running.to(wide).lerp(value, momentum)
                running.data.copy_(moved.where(count >= least, running))
        ctx.save_for_backward(input, weight, mean, variance, count)
        ctx.eps, ctx.group = eps, process_group
        return output

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> Any:
        input, weight, mean, variance, count = ctx.saved_tensors
        x, grad, dims = input.to(mean.dtype), grad.to(mean.dtype), _other_dims(input)
        normal = mytorch.batch_norm(x, None, None, mean, variance, False, 0.0, ctx.eps, False)
        grad_weight, grad_bias, grad_input = (grad * normal).sum(dims), grad.sum(dims), None
        if ctx.needs_input_grad[0]:
            sums = mytorch.stack([grad_weight, grad_bias])
            dist.all_reduce(sums, group=ctx.group)
            scale = (variance + ctx.eps).rsqrt() * (1 if weight is None else weight)
            factors = mytorch.cat([sums * (-scale / count.clamp_min(1)), scale[None]])
            slope, shift, scale = factors.view(3, len(mean), *[1] * (input.dim() - 2))
            grad_input = normal.mul_(slope).add_(shift).addcmul_(grad, scale)
        grads = (grad_input, grad_weight, grad_bias)
        return *(g if wanted else None for g, wanted in zip(grads, ctx.needs_input_grad)), *[
            None
        ] * 6
