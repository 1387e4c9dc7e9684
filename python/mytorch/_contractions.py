"""The argument forms of `einsum` and `tensordot`."""

from collections.abc import Sequence
from typing import Any

from . import _C
from ._tensor import Tensor

_LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"


def _spell(subscripts: Sequence[Any]) -> str:
    for item in subscripts:
        if item is not ... and not 0 <= item < len(_LETTERS):
            raise ValueError(f"einsum(): subscript {item} is not within the valid range [0, 52)")
    return "".join("..." if item is ... else _LETTERS[item] for item in subscripts)


def einsum(*args: Any) -> Tensor:
    """Sums products of the operands' elements, as in `einsum("ij,jk->ik", a, b)`.

    Letters name dimensions, `...` stands for dimensions that broadcast, and letters that the output
    lacks are summed over. Without `->`, the output has the letters that occur once, in order.
    The subscripts may also be lists of numbers: `einsum(a, [0, 1], b, [1, 2], [0, 2])`.
    """
    if len(args) > 1 and isinstance(args[0], Tensor):
        operands, output = args[:-1:2], f"->{_spell(args[-1])}" if len(args) % 2 else ""
        equation = ",".join(map(_spell, args[1::2])) + output
    else:
        listed = len(args) == 2 and isinstance(args[1], (list, tuple))
        operands = tuple(args[1]) if listed else args[1:]
        if not operands:
            raise ValueError("einsum(): must specify the equation string and at least one operand")
        equation = args[0]
    if _C._has_torch_function(operands):
        result: Tensor = _C._handle_torch_function(einsum, operands, (equation, *operands), {})
        return result
    return _C.einsum(equation, operands)


def tensordot(a: Tensor, b: Tensor, dims: Any = 2, out: Tensor | None = None) -> Tensor:
    """Contracts the last `dims` dimensions of `a` with the first `dims` of `b`.

    `dims` may also be a pair of lists, which name the dimensions of each.
    """
    if _C._has_torch_function((a, b)):
        result: Tensor = _C._handle_torch_function(
            tensordot, (a, b), (a, b), {"dims": dims, "out": out}
        )
        return result
    if isinstance(dims, Tensor):
        dims = int(dims.item()) if dims.numel() == 1 else dims.tolist()
    if isinstance(dims, int):
        most = min(a.ndim, b.ndim)
        if not 0 <= dims <= most:
            raise RuntimeError(f"tensordot expects dims >= 0 and <= {most}, but got dims={dims}")
        dims = (tuple(range(-dims, 0)), tuple(range(dims)))
    if not isinstance(dims, (list, tuple)) or len(dims) != 2:
        raise RuntimeError(f"tensordot expects dims to be int or two lists, but got dims={dims}")
    return _C.tensordot(a, b, dims[0], dims[1], out=out)
