"""Forward-mode differentiation: a dual tensor carries a tangent, which operators pass on."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

from mytorch import _C
from mytorch._tensor import Tensor

__all__ = [
    "UnpackedDualTensor",
    "dual_level",
    "enter_dual_level",
    "exit_dual_level",
    "make_dual",
    "unpack_dual",
]


class UnpackedDualTensor(NamedTuple):
    """A dual tensor's value and its tangent, which is None if it has none."""

    primal: Tensor
    tangent: Tensor | None


def _check_level(level: int | None) -> None:
    innermost = _C._tangent_levels() - 1
    if level not in (None, innermost):
        raise RuntimeError(f"forward AD is at level {innermost}, so level {level} cannot be used")


def enter_dual_level() -> int:
    """Starts a level, inside any that exist, and returns its number."""
    _C._enter_tangent_level()
    return _C._tangent_levels() - 1


def exit_dual_level(*, level: int | None = None) -> None:
    """Ends the innermost level, and drops its tangents."""
    _check_level(level)
    _C._exit_tangent_level()


@contextlib.contextmanager
def dual_level() -> Iterator[int]:
    """The block in which dual tensors have their tangents."""
    level = enter_dual_level()
    try:
        yield level
    finally:
        exit_dual_level(level=level)


def make_dual(tensor: Tensor, tangent: Tensor, *, level: int | None = None) -> Tensor:
    """A view of `tensor` that carries a copy of `tangent`."""
    _check_level(level)
    for role, value in (("primal", tensor), ("tangent", tangent)):
        if not (value.is_floating_point() or value.is_complex()):
            raise ValueError(
                f"Expected {role} to be floating point or complex, but got: {value.dtype}"
            )
    if _C._tangent(tensor) is not None:
        raise RuntimeError(
            "Making a dual Tensor based on a Tensor that already has a forward gradient at the "
            f"same level {_C._tangent_levels() - 1} is not supported."
        )
    # Elements that share an address could not each have a tangent of their own.
    reach = 1
    for stride, size in sorted(zip(tensor.stride(), tensor.shape)):
        if size > 1 and stride < reach:
            tensor = tensor.contiguous()
            break
        reach += stride * (size - 1)
    dual = _C._primal(tensor)
    _C._set_tangent(dual, tangent)
    return dual


def unpack_dual(tensor: Tensor, *, level: int | None = None) -> UnpackedDualTensor:
    """A view of the tensor without its tangent, and the tangent, which is None if it has none."""
    _check_level(level)
    tangent = _C._tangent(tensor)
    return UnpackedDualTensor(tensor if tangent is None else _C._primal(tensor), tangent)
