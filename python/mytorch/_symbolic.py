"""What code that can be traced with symbolic shapes calls. Sizes here are always plain numbers."""

import math
from collections.abc import Sequence
from typing import Any, NoReturn, TypeVar

_T = TypeVar("_T")


class _Symbolic:
    def __new__(cls, *args: Any) -> NoReturn:
        raise NotImplementedError(f"{cls.__name__}: mytorch has no symbolic shapes")


class SymInt(_Symbolic):
    """For annotations and `isinstance`: no value has this class."""

    __module__ = "mytorch"


class SymFloat(_Symbolic):
    """For annotations and `isinstance`: no value has this class."""

    __module__ = "mytorch"


class SymBool(_Symbolic):
    """For annotations and `isinstance`: no value has this class."""

    __module__ = "mytorch"


def sym_int(a: Any) -> int:
    """As `int`, which rounds toward zero."""
    return int(a)


def sym_float(a: Any) -> float:
    """As `float`, since sizes here are plain numbers."""
    return float(a)


def sym_not(a: Any) -> bool:
    """As `not`, since conditions here are plain bools."""
    return not a


def sym_sqrt(a: float) -> float:
    """As `math.sqrt`, since sizes here are plain numbers."""
    return math.sqrt(a)


def _promoted(value: float, a: float, b: float) -> float:
    return float(value) if isinstance(a, float) or isinstance(b, float) else value


def sym_max(a: float, b: float) -> float:
    """The larger, as a float if either is one."""
    return _promoted(max(a, b), a, b)


def sym_min(a: float, b: float) -> float:
    """The smaller, as a float if either is one."""
    return _promoted(min(a, b), a, b)


def sym_ite(b: bool, t: _T, f: _T) -> _T:
    """The second argument if the first is true, or else the third."""
    return t if b else f


def sym_sum(*args: Any) -> Any:
    """The sum of the arguments, or of the items of one sequence."""
    return sum(args[0] if len(args) == 1 and isinstance(args[0], Sequence) else args)


def sym_fresh_size(expr: int) -> int:
    """The value itself, since nothing is symbolic here."""
    return expr


def sym_constrain_range(size: int, *, min: int | None = None, max: int | None = None) -> None:
    """Raises unless the number lies within the bounds, both included."""
    if (min is not None and size < min) or (max is not None and size > max):
        raise RuntimeError(f"Invalid value range for {size} between [{min}, {max}].")


def sym_constrain_range_for_size(
    size: int, *, min: int | None = None, max: int | None = None
) -> None:
    """Checks that a size lies within the bounds."""
    sym_constrain_range(size, min=min or 0, max=max)
