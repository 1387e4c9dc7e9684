"""Marks on functions and tensors."""

import functools
import operator
from collections.abc import Callable
from typing import Any, TypeVar

from mytorch import Tensor, _registry
from mytorch.compiler import _opaque, _session, _traits, allow_in_graph, is_compiling

_T = TypeVar("_T")

_PYTHON_OPERATORS = {"truediv": "div", "floordiv": "floor_divide", "mod": "remainder"}


def _operator_name(fn: Any) -> str | None:
    name = getattr(fn, "__name__", "")
    home = getattr(fn, "__module__", None) or getattr(fn, "__objclass__", type(fn)).__module__
    if getattr(operator, name, None) is fn:
        name = _PYTHON_OPERATORS.get(name, name)
    elif home.partition(".")[0] not in ("mytorch", "torch"):
        return None
    names = {
        alias: main for main, entry in _registry.OPERATORS.items() for alias in entry["aliases"]
    }
    names.update({main: main for main in _registry.OPERATORS})
    return names.get(name) or names.get(name.removesuffix("_"))


def set_disallowed(fn: Any, disallowed: bool) -> bool:
    """False if the function is not an operator."""
    name = _operator_name(fn)
    if name:
        (_traits.disallowed.add if disallowed else _traits.disallowed.discard)(name)
        _session.configure()
    return name is not None


def disallow_in_graph(fn: _T) -> _T:
    """Has an operator, in any of its forms, run eagerly between two graphs.

    For a Python function, it undoes `allow_in_graph`.
    """
    if isinstance(fn, (list, tuple)):
        return [disallow_in_graph(each) for each in fn]  # type: ignore[return-value]
    if not callable(fn) or not (set_disallowed(fn, True) or _opaque.set_opaque(fn, False)):
        raise RuntimeError(
            "disallow_in_graph is expected to be used on an already allowed callable, which is an "
            f"operator of mytorch or was given to allow_in_graph, but got {fn!r}. For other "
            "functions, use compiler.disable."
        )
    return fn


def forbid_in_graph(fn: Callable[..., Any]) -> Callable[..., Any]:
    """Makes a call from compiled code an error."""

    @functools.wraps(fn)
    def forbidden(*args: Any, **kwargs: Any) -> Any:
        if is_compiling():
            raise AssertionError(f"Attempt to trace forbidden callable {fn!r}")
        return fn(*args, **kwargs)

    return forbidden


def graph_break(msg: str = "") -> None:
    """Ends the graph here."""
    _session.call_eagerly(tuple, (), {}, f"Call to graph_break({msg and repr(msg)})")


def mark_dynamic(t: Tensor, index: Any = None, **bounds: Any) -> None:
    """Checks its arguments and no more: sizes are always known here, and may always change."""
    if not isinstance(t, Tensor):
        raise TypeError(f"expected a tensor to mark, but got {type(t).__name__}")
    for dim in () if index is None else index if isinstance(index, (list, tuple)) else (index,):
        t.size(dim)


def mark_static(t: _T, index: Any = None) -> _T:
    return t


def mark_static_address(t: Tensor, guard: bool = False) -> None:
    """No graph depends on an address."""
    mark_dynamic(t)


maybe_mark_dynamic = mark_dynamic
nonstrict_trace = dont_skip_tracing = allow_in_graph
