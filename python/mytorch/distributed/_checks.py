"""Checks of an operation's tensors, made before anything is sent."""

from collections.abc import Sequence
from typing import Any

import mytorch
from mytorch import Tensor


def one(name: str, parameter: str, value: Any) -> Tensor:
    if not isinstance(value, Tensor):
        raise TypeError(
            f"{name}: Invalid function argument. Expected parameter `{parameter}` of type "
            f"torch.Tensor but got {type(value)} instead."
        )
    return value


def several(name: str, parameter: str, values: Any, count: int | None = None) -> list[Tensor]:
    """`count` is the size of the group, for a list with a tensor for each rank."""
    if not isinstance(values, list | tuple) or not all(isinstance(x, Tensor) for x in values):
        raise TypeError(
            f"{name}: Invalid function argument. Expected parameter `{parameter}` of type "
            f"List[torch.Tensor] but got {type(values)} with other contents instead."
        )
    if not values or count not in (None, len(values)):
        raise RuntimeError(
            f"{name}: `{parameter}` must have {count or 'some'} tensors, not {len(values)}"
        )
    return list(values)


def alike(name: str, first: Tensor, *others: Tensor) -> mytorch.device:
    """The device of tensors that must have it, and their dtype, in common."""
    for other in others:
        if other.dtype is not first.dtype:
            raise ValueError(
                f"{name}: Invalid usage of tensors with different dtypes. Found {first.dtype} and "
                f"{other.dtype}"
            )
        if other.device != first.device:
            raise ValueError(f"{name}: tensors are on both {first.device} and {other.device}")
    return first.device


def fit(name: str, parts: Sequence[Tensor], like: Tensor) -> None:
    for part in parts:
        if part.shape != like.shape and part.squeeze().shape != like.squeeze().shape:
            raise RuntimeError(
                f"{name}: invalid tensor size: expected {list(like.shape)}, got {list(part.shape)}"
            )


def whole_of(name: str, whole: Tensor, part: Tensor, ranks: int) -> None:
    if whole.numel() != part.numel() * ranks:
        raise RuntimeError(
            f"{name}: invalid tensor size: {list(whole.shape)} is not {ranks} times "
            f"{list(part.shape)}"
        )
