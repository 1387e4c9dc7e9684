"""Pooling that is composed of other operators: fractional, power-average, and unpooling."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import mytorch
from mytorch import Tensor
from mytorch.nn.functional import pooling
from mytorch.nn.functional._overriding import overridable

__all__ = [
    "fractional_max_pool2d",
    "fractional_max_pool2d_with_indices",
    "fractional_max_pool3d",
    "fractional_max_pool3d_with_indices",
    "lp_pool1d",
    "lp_pool2d",
    "lp_pool3d",
    "max_unpool1d",
    "max_unpool2d",
    "max_unpool3d",
]

Sizes = int | Sequence[int]


def _per_axis(name: str, value: Any, rank: int) -> list[Any]:
    values = list(value) if isinstance(value, Sequence) else [value]
    if len(values) not in (1, rank):
        raise ValueError(f"{name} must be one number or {rank}, but got {value}")
    return values * (rank // len(values))


def _check_rank(name: str, input: Tensor, rank: int) -> None:
    if input.dim() - rank not in (1, 2) or 0 in input.shape[-rank - 1 :]:
        raise RuntimeError(
            f"{name}{rank}d: Expected {rank + 1}D or {rank + 2}D (batch mode) tensor with non-zero "
            f"size for non-batch dimensions, but got shape {list(input.shape)}"
        )


def _window_starts(samples: Tensor, room: int, count: int) -> Tensor:
    """For each plane, `count` nearly even steps from 0 to `room`, shifted by the plane's sample."""
    last = mytorch.full_like(samples, room, dtype=mytorch.int64)
    step = mytorch.full_like(samples, room) / max(count - 1, 1)
    order = mytorch.arange(count - 1, dtype=samples.dtype, device=samples.device)
    starts = ((order + samples) * step).long() - (samples * step).long()
    return mytorch.cat([starts.clamp(0, room), last], -1)


def _fractional(rank: int) -> Callable[..., Any]:
    def pool(
        input: Tensor,
        kernel_size: Sizes,
        output_size: Sizes | None = None,
        output_ratio: float | Sequence[float] | None = None,
        return_indices: bool = False,
        _random_samples: Tensor | None = None,
    ) -> Any:
        """Max pooling to any smaller size, with windows at randomly rounded positions."""
        if output_size is None and output_ratio is None:
            raise ValueError(f"fractional_max_pool{rank}d needs an output_size or an output_ratio")
        _check_rank("fractional_max_pool", input, rank)
        planes, sizes = input.shape[:-rank], input.shape[-rank:]
        if output_size is None:
            ratios = _per_axis("output_ratio", output_ratio, rank)
            output_size = [int(size * ratio) for size, ratio in zip(sizes, ratios)]
        counts = _per_axis("output_size", output_size, rank)
        kernel = _per_axis("kernel_size", kernel_size, rank)
        if not all(n > 0 and 0 < k <= size - n + 1 for size, n, k in zip(sizes, counts, kernel)):
            raise RuntimeError(
                f"fractional_max_pool{rank}d: {counts} windows of size {kernel} do not fit into "
                f"input of size {list(sizes)}"
            )
        samples = _random_samples
        if samples is None:
            samples = mytorch.rand((*planes, rank), dtype=input.dtype, device=input.device)
        elif samples.dim() == 3:  # they may be enough for a larger batch
            samples = samples[: math.prod(planes[:-1])]
        samples = samples.detach().reshape(*planes, rank)
        if rank == 2:  # the width draws first
            samples = samples.flip(-1)
        places = input.new_zeros((), dtype=mytorch.int64)  # [planes..., windows..., taps...]
        for d, (size, count, taps) in enumerate(zip(sizes, counts, kernel)):
            starts = _window_starts(samples[..., d : d + 1], size - taps, count)
            along = starts[..., None] + mytorch.arange(taps, device=input.device)
            shape = [1] * (2 * rank)
            shape[d], shape[rank + d] = count, taps
            places = places * size + along.view(*planes, *shape)
        places = places.flatten(len(planes))
        windows = input.flatten(-rank).gather(-1, places)
        values, winners = pooling.max_pool1d(windows, math.prod(kernel), return_indices=True)
        values = values.view(*planes, *counts)
        return (values, places.gather(-1, winners).view_as(values)) if return_indices else values

    return _named(pool, f"fractional_max_pool{rank}d")


def _power_average(rank: int) -> Callable[..., Tensor]:
    def pool(
        input: Tensor,
        norm_type: float,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        ceil_mode: bool = False,
    ) -> Tensor:
        """The `norm_type`-th root of each window's sum of such powers."""
        window = kernel_size, stride, 0
        if norm_type == 0:
            raise ZeroDivisionError(f"lp_pool{rank}d: there is no root of norm_type 0")
        if math.isinf(norm_type):
            sign, largest = math.copysign(1, norm_type), getattr(pooling, f"max_pool{rank}d")
            return sign * largest(sign * input.abs(), *window, 1, ceil_mode)
        means = getattr(pooling, f"avg_pool{rank}d")(input**norm_type, *window, ceil_mode)
        means = means.masked_fill(means == 0, 0)  # cuts off the root's infinite slope there
        return (means * math.prod(_per_axis("kernel_size", kernel_size, rank))) ** (1 / norm_type)

    return _named(pool, f"lp_pool{rank}d")


def _unpooling(rank: int) -> Callable[..., Tensor]:
    def unpool(
        input: Tensor,
        indices: Tensor,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Sizes = 0,
        output_size: Sequence[int] | None = None,
    ) -> Tensor:
        """Puts the maxima back where `indices` says that they were, with zeros between them."""
        _check_rank("max_unpool", input, rank)
        if indices.shape != input.shape or indices.dtype != mytorch.int64:
            raise RuntimeError(
                f"max_unpool{rank}d: Expected shape of indices to be {list(input.shape)}, "
                f"in int64, but got {indices.dtype} of shape {list(indices.shape)}"
            )
        kernel = _per_axis("kernel_size", kernel_size, rank)
        steps = kernel if stride is None else _per_axis("stride", stride, rank)
        axes = zip(input.shape[-rank:], steps, kernel, _per_axis("padding", padding, rank))
        usual = [(count - 1) * step + taps - 2 * pad for count, step, taps, pad in axes]
        sizes = usual if output_size is None else list(output_size)
        sizes = sizes[2:] if len(sizes) == rank + 2 else sizes
        if len(sizes) != rank or any(abs(a - b) >= step for a, b, step in zip(sizes, usual, steps)):
            raise ValueError(
                f"invalid output_size {output_size}: it must differ from {usual} by less than the "
                f"stride {steps}"
            )
        narrow = input.dtype in (mytorch.bfloat16, mytorch.float16)
        if narrow and input.is_cpu and mytorch.is_autocast_enabled("cpu"):
            input = input.float()  # PyTorch's cast list has it
        planes = input.shape[:-rank]
        blank = input.new_zeros((*planes, math.prod(sizes)))
        filled = blank.scatter(-1, indices.flatten(-rank), input.flatten(-rank))
        return filled.view(*planes, *sizes)

    return _named(unpool, f"max_unpool{rank}d")


def _named(function: Callable[..., Any], name: str) -> Callable[..., Any]:
    function.__name__ = function.__qualname__ = name
    return overridable(function)


fractional_max_pool2d, fractional_max_pool3d = map(_fractional, (2, 3))
fractional_max_pool2d_with_indices = partial(fractional_max_pool2d, return_indices=True)
fractional_max_pool3d_with_indices = partial(fractional_max_pool3d, return_indices=True)
lp_pool1d, lp_pool2d, lp_pool3d = map(_power_average, (1, 2, 3))
max_unpool1d, max_unpool2d, max_unpool3d = map(_unpooling, (1, 2, 3))
