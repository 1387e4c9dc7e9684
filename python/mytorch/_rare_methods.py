"""The bodies of Tensor methods that few programs call, kept off the path of `import mytorch`."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import mytorch
from mytorch._tensor import Tensor


def map_in_place(name: str, function: Callable[..., Any], self: Tensor, *others: Tensor) -> Tensor:
    """Writes nothing until `function` has accepted every element."""
    for tensor in (self, *others):
        if not isinstance(tensor, Tensor):
            raise TypeError(f"{name}: expected a Tensor, but got {type(tensor).__name__}")
        if tensor.requires_grad:
            raise RuntimeError(
                f"Can't call {name}() on Variable that requires grad. Use var.detach() instead."
            )
        if (tensor.dtype, tensor.device) != (self.dtype, self.device):
            raise TypeError(f"{name}: expected {self.type()} (got {tensor.type()})")
    if self.is_meta:
        return self
    if not self.is_cpu:
        raise TypeError(f"{name} is only implemented on CPU tensors, not on {self.device}")
    columns = (tensor.expand_as(self).flatten().tolist() for tensor in (self, *others))
    return self.copy_(self.new_tensor(list(map(function, *columns))).view(self.shape))


def resized(self: Tensor, shape: Sequence[int]) -> Tensor:
    warnings.warn("non-inplace resize is deprecated: use reshape", UserWarning, 3)
    if any(size < 0 for size in shape):
        raise RuntimeError(f"resize: sizes must not be negative, but got {list(shape)}")
    return self.contiguous().view(shape)


def dim_order(self: Tensor, ambiguity_check: bool | list[Any]) -> tuple[int, ...]:
    formats = [] if isinstance(ambiguity_check, bool) else ambiguity_check
    if not isinstance(formats, list) or not all(
        isinstance(each, mytorch.memory_format) for each in formats
    ):
        raise TypeError(
            f"ambiguity_check must be a bool or a list of memory formats, not {ambiguity_check!r}"
        )
    shape, strides = self.shape, self.stride()
    plain, last = self.is_contiguous(), self.is_contiguous(memory_format=mytorch.channels_last)
    tied = len(set(strides)) < self.ndim or 0 in strides
    named = sum(self.is_contiguous(memory_format=each) for each in formats) == 1
    ambiguous = (tied and plain == last) or ((tied or 1 in shape) and not named)
    if ambiguous and ambiguity_check is not False:
        raise RuntimeError(
            f"The tensor does not have unique dim order: its shape is {list(shape)}, its strides "
            f"are {list(strides)}, and the memory formats {formats} do not settle it."
        )
    if plain != last:
        return tuple(range(self.ndim)) if plain else (0, 2, 3, 1)
    # A broadcast dimension has no place in memory, and keeps its own.
    placed = (dim for dim in range(self.ndim) if strides[dim])
    ranked = iter(sorted(placed, key=lambda dim: (-strides[dim], -shape[dim])))
    return tuple(next(ranked) if strides[dim] else dim for dim in range(self.ndim))
