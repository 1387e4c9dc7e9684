"""Resizing of signals, images and volumes."""

import operator
from collections.abc import Sequence
from typing import Any

import mytorch
from mytorch import _C, Tensor, _not_yet

__all__ = ["interpolate"]

_SAMPLE_POINTS = {
    "nearest": 0.0,
    "nearest-exact": 0.5,
}  # where in an output cell its source is read


def interpolate(
    input: Tensor,
    size: int | Sequence[int] | None = None,
    scale_factor: float | Sequence[float] | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Tensor:
    """Resizes the dimensions after batch and channel, to `size` or by `scale_factor`.

    The modes are `nearest`, and `nearest-exact`, which samples at the centres of the cells.
    """
    if _C._has_torch_function((input,)):
        options = {name: value for name, value in locals().items() if name != "input"}
        return mytorch.overrides.handle_torch_function(interpolate, (input,), input, **options)
    if mode not in _SAMPLE_POINTS:
        raise NotImplementedError(_not_yet.message(f"interpolate(mode={mode!r})"))
    if align_corners is not None or antialias:
        raise ValueError(f"interpolate: align_corners and antialias do not apply to mode {mode!r}")
    if not 3 <= input.ndim <= 5:
        raise NotImplementedError(f"interpolate: the input must be 3D, 4D or 5D, not {input.ndim}D")
    old = input.shape[2:]
    new, steps = _sizes_and_steps(old, size, scale_factor, bool(recompute_scale_factor))
    if min(*input.shape[1:], *new) <= 0:
        raise RuntimeError(
            f"interpolate: channels and sizes should be greater than 0, "
            f"but the input is {list(input.shape)} and the output size {new}"
        )
    if mode == "nearest" and input.ndim == 4:  # PyTorch's images ignore a factor close to 1 or 2
        steps = [a / b if b in (a, 2 * a) else s for a, b, s in zip(old, new, steps, strict=True)]
    result = input
    for axis in reversed(range(len(old))):  # the last is the slowest to gather, so do it when small
        points = mytorch.arange(new[axis], dtype=mytorch.float64, device=input.device)
        step = mytorch.tensor(steps[axis], dtype=mytorch.float32, device=input.device)
        sources = ((points + _SAMPLE_POINTS[mode]) * step).float().long()
        result = result.index_select(axis + 2, sources.clamp_(max=old[axis] - 1))
    if input.ndim > 3 and input.stride(1) == 1 < input.size(1) and not input.is_contiguous():
        channels_last = mytorch.channels_last if input.ndim == 4 else mytorch.channels_last_3d
        return result.contiguous(memory_format=channels_last)
    return result


def _sizes_and_steps(
    old: Sequence[int], size: Any, factor: Any, recompute: bool
) -> tuple[list[int], list[float]]:
    """The output's sizes, and the distances between its samples in the input."""
    if size is None and factor is None:
        raise ValueError("either size or scale_factor should be defined")
    if size is not None and factor is not None:
        raise ValueError("only one of size or scale_factor should be defined")
    if size is not None and recompute:
        raise ValueError("recompute_scale_factor is not meaningful with an explicit size")
    given = factor if size is None else size
    numbers = given if isinstance(given, (list, tuple)) else [given] * len(old)
    if len(numbers) != len(old):
        raise ValueError(
            f"Input and output must have the same number of spatial dimensions, "
            f"but the input has {list(old)}, and the size or scale_factor is {given}"
        )
    if size is None:
        new = [int(length * float(number)) for length, number in zip(old, numbers, strict=True)]
    else:
        new = [operator.index(number) for number in numbers]
    if size is None and not recompute and all(new):
        return new, [1 / float(number) for number in numbers]
    return new, [before / max(after, 1) for before, after in zip(old, new, strict=True)]
