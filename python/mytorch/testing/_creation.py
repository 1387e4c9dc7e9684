"""Random tensors for tests."""

import math
from typing import Any

import mytorch
from mytorch import Tensor


def _limits(dtype: mytorch.dtype) -> tuple[float, float]:
    if dtype == mytorch.bool:
        return 0, 2
    if dtype.is_floating_point or dtype.is_complex:
        return mytorch.finfo(dtype).min, mytorch.finfo(dtype).max
    whole = mytorch.iinfo(dtype)
    return whole.min, min(whole.max + 1, 2**63 - 1)


def _bounds(dtype: mytorch.dtype, low: float | None, high: float | None) -> tuple[float, float]:
    least, most = _limits(dtype)
    inexact = dtype.is_floating_point or dtype.is_complex
    low = -9 if low is None else low
    high = (9 if inexact else 10) if high is None else high
    if not (low < high or (inexact and low == high)):
        raise ValueError(f"`low` must be less than `high`, but got {low} and {high}")
    if high <= least or low >= most:
        raise ValueError(f"{dtype} has no values in [{low}, {high})")
    return max(low, least), min(high, most)


def _fill_uniform(tensor: Tensor, low: float, high: float) -> None:
    if high - low <= mytorch.finfo(tensor.dtype).max:
        tensor.uniform_(low, high)
    else:  # the width of the range would overflow
        tensor.uniform_(low / 2, high / 2).mul_(2)


def make_tensor(
    *shape: Any,
    dtype: mytorch.dtype,
    device: Any,
    low: float | None = None,
    high: float | None = None,
    requires_grad: bool = False,
    noncontiguous: bool = False,
    exclude_zero: bool = False,
    memory_format: mytorch.memory_format | None = None,
) -> Tensor:
    """A tensor drawn uniformly from [low, high): by default from -9 to 9, as the dtype allows."""
    sizes = [*(shape[0] if len(shape) == 1 and not isinstance(shape[0], int) else shape)]
    inexact = dtype.is_floating_point or dtype.is_complex
    if noncontiguous and memory_format is not None:
        raise ValueError("`noncontiguous` and `memory_format` are mutually exclusive")
    if requires_grad and not inexact:
        raise ValueError(f"`requires_grad=True` is not supported for {dtype}")
    low, high = _bounds(dtype, low, high)
    spread = noncontiguous and math.prod(sizes) > 1
    if spread:
        sizes[-1] *= 2
    if inexact:
        result = mytorch.empty(sizes, dtype=dtype, device=device)
        _fill_uniform(mytorch.view_as_real(result) if dtype.is_complex else result, low, high)
    else:
        result = mytorch.randint(math.ceil(low), math.ceil(high), sizes, dtype=dtype, device=device)
    if spread:
        result = result[..., 1::2]
    elif memory_format is not None:
        result = result.clone(memory_format=memory_format)
    if exclude_zero:
        result.masked_fill_(result == 0, mytorch.finfo(dtype).tiny if inexact else 1)
    return result.requires_grad_(requires_grad)
