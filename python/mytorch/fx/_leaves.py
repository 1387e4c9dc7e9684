"""Leaf functions, whose calls become nodes. They are swapped for recorders during a trace."""

import builtins
import contextlib
import functools
import sys
from collections.abc import Callable
from typing import Any, TypeVar

from ._codegen import LEAF_NAMES
from .proxy import find_proxy

Wrapped = TypeVar("Wrapped", bound=Callable[..., Any] | str)

_wrapped: dict[tuple[int, str], dict[str, Any]] = {}  # a module's globals, by their id and a name


def wrap(fn_or_name: Wrapped) -> Wrapped:
    """Makes tracing record the calling module's calls of a function, and not follow them."""
    name = fn_or_name if isinstance(fn_or_name, str) else getattr(fn_or_name, "__name__", None)
    if name is None:
        raise RuntimeError(f"wrap() takes a function or its name, not {fn_or_name!r}")
    caller = sys._getframe(1)
    if caller.f_code.co_name != "<module>":
        raise NotImplementedError("wrap must be called at the top level of a module")
    _wrapped[id(caller.f_globals), name] = caller.f_globals
    return fn_or_name


def _recorder(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def record(*args: Any, **kwargs: Any) -> Any:
        proxy = find_proxy((args, kwargs))
        if proxy is None:
            return function(*args, **kwargs)
        result = proxy.tracer.create_proxy("call_function", function, args, kwargs)
        result.node.meta["is_wrapped"] = True
        return result

    vars(record)["_records_calls"] = True
    return record


class LeafPatches(contextlib.ExitStack):
    """The swaps of one trace, undone when it ends. `leaf_ids` are leaves under any name."""

    def __init__(self, leaf_ids: set[int]) -> None:
        super().__init__()
        self.leaf_ids = leaf_ids
        self.searched: set[int] = set()

    def swap_wrapped(self) -> None:
        for (_, name), namespace in list(_wrapped.items()):
            self.swap(namespace, name)

    def search(self, namespace: dict[str, Any]) -> None:
        if id(namespace) not in self.searched:
            self.searched.add(id(namespace))
            listed = namespace.get(LEAF_NAMES, ())
            for name, value in list(namespace.items()):
                if name in listed or (id(value) in self.leaf_ids and not name.startswith("_")):
                    self.swap(namespace, name)

    def swap(self, namespace: dict[str, Any], name: str) -> None:
        function = namespace.get(name, getattr(builtins, name, None))
        if function is None or getattr(function, "_records_calls", False) is True:
            return
        if name in namespace:
            self.callback(namespace.__setitem__, name, function)
        else:
            self.callback(namespace.pop, name)
        namespace[name] = _recorder(function)
