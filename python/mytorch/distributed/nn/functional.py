"""Collectives that return their results, and are differentiable any number of times.

Each is linear, so its backward is another of them. All the ranks must run backward together.
"""

from collections.abc import Callable, Sequence
from typing import Any

import mytorch
from mytorch import Tensor

from .. import distributed_c10d as dist
from .._reduce_op import ReduceOp, kind_of

__all__ = [
    "all_gather",
    "all_reduce",
    "all_to_all",
    "all_to_all_single",
    "broadcast",
    "gather",
    "reduce",
    "reduce_scatter",
    "scatter",
]


class _Collective(mytorch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, run: Callable, transpose: Callable, *inputs: Tensor) -> Any:
        ctx.transpose = transpose
        return run()

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> Any:
        back = ctx.transpose(*grads)
        return None, None, *([back] if isinstance(back, Tensor) else back)


def _apply(results: Any, run: Callable[[Any], object], transpose: Callable, *inputs: Tensor) -> Any:
    """`run` fills `results`, a tensor or a list of them."""

    def forward() -> Any:
        run(results)
        return results if isinstance(results, Tensor) else tuple(results)

    return _Collective.apply(forward, transpose, *inputs)


def _copy(tensor: Tensor) -> Tensor:
    return tensor.detach().clone(memory_format=mytorch.contiguous_format)


def _blanks(like: Tensor, group: Any) -> list[Tensor]:
    return [like.new_zeros(like.shape) for _ in range(dist.get_world_size(group))]


def _is_me(rank: int, group: Any) -> bool:
    return dist.get_group_rank(group, rank) == dist.get_rank(group)


def _scaled(grad: Tensor, op: Any, group: Any) -> Tensor:
    """The gradient of a sum's terms, from that of the reduction."""
    name = kind_of(op).name
    if name == "AVG":
        return grad / dist.get_world_size(group)
    if name == "PREMUL_SUM":
        return grad * op.factor
    if name != "SUM":
        raise NotImplementedError(f"this collective has no derivative for ReduceOp.{name}")
    return grad


def broadcast(tensor: Tensor, src: int, group: Any = None) -> Any:
    """The tensor of `src`, whose gradient is the sum of all ranks'."""

    def transpose(grad: Tensor) -> Tensor:
        return reduce(grad, src, group=group) * _is_me(src, group)

    return _apply(_copy(tensor), lambda out: dist.broadcast(out, src, group), transpose, tensor)


def reduce(tensor: Tensor, dst: int, op: Any = ReduceOp.SUM, group: Any = None) -> Any:
    """Only the result on `dst` has a meaning, and only its gradient counts."""
    return _apply(
        _copy(tensor),
        lambda out: dist.reduce(out, dst, op, group),
        lambda grad: _scaled(broadcast(grad, dst, group), op, group),
        tensor,
    )


def all_reduce(tensor: Tensor, op: Any = ReduceOp.SUM, group: Any = None) -> Any:
    """The combination of all ranks' tensors."""
    name = kind_of(op).name
    if name in ("MIN", "MAX", "PRODUCT") and tensor.requires_grad:
        everyone = mytorch.stack(all_gather(tensor, group))
        return getattr(everyone, {"MIN": "amin", "MAX": "amax", "PRODUCT": "prod"}[name])(0)
    return _apply(
        _copy(tensor),
        lambda out: dist.all_reduce(out, op, group),
        lambda grad: _scaled(all_reduce(grad, group=group), op, group),
        tensor,
    )


def gather(tensor: Tensor, dst: int = 0, group: Any = None) -> Any:
    """The other ranks get zeros."""
    return _apply(
        _blanks(tensor, group),
        lambda out: dist.gather(tensor, out if _is_me(dst, group) else None, dst, group),
        lambda *grads: scatter(grads, dst, group),
        tensor,
    )


def scatter(tensors: Sequence[Tensor], src: int = 0, group: Any = None) -> Any:
    """The other ranks give tensors too, for their shape."""
    return _apply(
        tensors[0].new_empty(tensors[0].shape),
        lambda out: dist.scatter(out, list(tensors) if _is_me(src, group) else None, src, group),
        lambda grad: gather(grad, src, group),
        *tensors,
    )


def all_gather(tensor: Tensor, group: Any = None) -> Any:
    """A tuple of all ranks' tensors."""
    return _apply(
        _blanks(tensor, group),
        lambda out: dist.all_gather(out, tensor, group),
        lambda *grads: reduce_scatter(grads[0].new_empty(grads[0].shape), grads, group=group),
        tensor,
    )


def _all_gather_base(output_tensor: Tensor, input_tensor: Tensor, group: Any = None) -> Any:
    shape, ranks = input_tensor.shape, dist.get_world_size(group)
    return _apply(
        output_tensor.detach(),
        lambda out: dist.all_gather_into_tensor(out, input_tensor, group),
        lambda grad: reduce_scatter(
            grad.new_empty(shape), grad.reshape(ranks, *shape).unbind(), group=group
        ),
        input_tensor,
    )


def reduce_scatter(
    output: Tensor, input_list: Sequence[Tensor], op: Any = ReduceOp.SUM, group: Any = None
) -> Any:
    """Fills `output` with the combination of all ranks' inputs for this rank."""
    return _apply(
        output.detach(),
        lambda out: dist.reduce_scatter(out, list(input_list), op, group),
        lambda grad: [_scaled(each, op, group) for each in all_gather(grad, group)],
        *input_list,
    )


def all_to_all(
    output_tensor_list: Sequence[Tensor], input_tensor_list: Sequence[Tensor], group: Any = None
) -> Any:
    """Fills the outputs with each rank's input for this rank."""
    shapes = [tensor.shape for tensor in input_tensor_list]
    return _apply(
        [tensor.detach() for tensor in output_tensor_list],
        lambda out: dist.all_to_all(out, list(input_tensor_list), group),
        lambda *grads: all_to_all([grads[0].new_empty(shape) for shape in shapes], grads, group),
        *input_tensor_list,
    )


def all_to_all_single(
    output: Tensor,
    input: Tensor,
    output_split_sizes: Sequence[int] | None = None,
    input_split_sizes: Sequence[int] | None = None,
    group: Any = None,
) -> Any:
    """Fills `output` with each rank's rows for this rank."""
    shape, received, sent = input.shape, output_split_sizes, input_split_sizes
    return _apply(
        output.detach(),
        lambda out: dist.all_to_all_single(out, input, received, sent, group),
        lambda grad: all_to_all_single(grad.new_empty(shape), grad, sent, received, group),
        input,
    )
