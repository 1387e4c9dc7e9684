"""Stand-ins for values, which record in a graph what is done to them."""

from __future__ import annotations

import dataclasses
import dis
import enum
import operator
import os
import sys
import traceback
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import mytorch

from ._codegen import BINARY_OPERATORS, COMPARISONS, UNARY_OPERATORS
from .graph import Graph
from .node import Argument, Node, Target, map_aggregate

__all__ = ["Attribute", "GraphAppendingTracer", "Proxy", "TraceError", "TracerBase"]

_CONSTANTS = (
    *(Node, type(None), type(...), bool, int, float, complex, str, bytes, enum.Enum, type),
    *(mytorch.Tensor, mytorch.dtype, mytorch.device, mytorch.layout, mytorch.memory_format),
    *(mytorch.Generator, mytorch._ops.OpOverload, mytorch._ops.OpOverloadPacket),
)


class TraceError(ValueError):
    """The program needs a value that is not known while it is traced."""


class TracerBase:
    """Turns operations on proxies into nodes of `graph`."""

    graph: Graph
    record_stack_traces = False

    def create_node(
        self,
        kind: str,
        target: Target,
        args: tuple[Argument, ...],
        kwargs: dict[str, Argument],
        name: str | None = None,
        type_expr: Any = None,
    ) -> Node:
        """Adds a node to the graph. Override it to check or annotate each one."""
        node = self.graph.create_node(kind, target, args, kwargs, name, type_expr)
        if self.record_stack_traces:
            here = os.path.dirname(__file__)
            frames = [f for f in traceback.extract_stack() if not f.filename.startswith(here)]
            node.stack_trace = "".join(traceback.format_list(frames))
        return node

    def proxy(self, node: Node) -> Proxy:
        """Wraps a node. Override it to trace with a subclass of Proxy."""
        return Proxy(node, self)

    def create_proxy(
        self,
        kind: str,
        target: Target,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        name: str | None = None,
        type_expr: Any = None,
        proxy_factory_fn: Callable[[Node], Proxy] | None = None,
    ) -> Proxy:
        """Records one operation, and returns the proxy of its result."""
        args, kwargs = self.create_arg(args), self.create_arg(kwargs)
        node = self.create_node(kind, target, args, kwargs, name, type_expr)
        return (proxy_factory_fn or self.proxy)(node)

    def create_arg(self, a: Any) -> Argument:
        """What stands for a Python value among a node's arguments."""
        if isinstance(a, Proxy):
            return a.node
        if hasattr(type(a), "__fx_create_arg__"):
            return a.__fx_create_arg__(self)
        if isinstance(a, (tuple, list)):
            items = [self.create_arg(item) for item in a]
            if hasattr(a, "_fields"):
                return self.create_node("call_function", type(a), tuple(items), {})
            return items if isinstance(a, list) else tuple(items)
        if isinstance(a, dict):
            if find_proxy(tuple(a)) is not None:
                raise RuntimeError(f"Keys for dictionaries cannot contain a Node, but got {a}")
            return {key: self.create_arg(item) for key, item in a.items()}
        if isinstance(a, slice):
            return slice(*self.create_arg((a.start, a.stop, a.step)))
        if isinstance(a, (*_CONSTANTS, range)):
            return a
        if dataclasses.is_dataclass(a):
            fields = {f.name: getattr(a, f.name) for f in dataclasses.fields(a) if f.init}
            return self.create_node("call_function", type(a), (), self.create_arg(fields))
        raise NotImplementedError(f"a graph cannot hold an argument of type: {type(a)}")

    def to_bool(self, obj: Proxy) -> bool:
        """Serves `if proxy`. It raises, since a graph has no branches."""
        raise TraceError(
            f"symbolically traced variables cannot be used as inputs to control flow, as {obj} "
            "is here. Fix the input with concrete_args, or move the branch into an fx.wrap function"
        )

    def iter(self, obj: Proxy) -> Iterator[Any]:
        """Serves a loop over a proxy. It raises, since the length is unknown."""
        raise TraceError(
            f"Proxy object cannot be iterated: the length of {obj} is unknown, so it cannot be "
            "looped over, or spread with * or **"
        )

    def keys(self, obj: Proxy) -> Any:
        """Serves `**proxy`, by recording a call of `keys`."""
        return Attribute(obj, "keys")()


class GraphAppendingTracer(TracerBase):
    """Lets proxies add to a graph that exists."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph


class Proxy:
    """The value of a node. Each operation on it adds a node, and gives that node's proxy."""

    __array_ufunc__ = None  # makes a NumPy number on the left defer to the proxy
    __hash__ = object.__hash__

    def __init__(self, node: Node, tracer: TracerBase | None = None) -> None:
        self.node = node
        self.tracer = tracer or GraphAppendingTracer(node.graph)

    def __repr__(self) -> str:
        return f"Proxy({self.node.name})"

    def __getattr__(self, name: str) -> Attribute:
        if name.startswith("__") and not hasattr(operator, name):  # a probe for some protocol
            raise AttributeError(f"'{type(self).__name__}' object has no attribute '{name}'")
        return Attribute(self, name)

    def __deepcopy__(self, memo: dict[int, Any]) -> Proxy:
        return self

    def __call__(self, *args: Any, **kwargs: Any) -> Proxy:
        return self.tracer.create_proxy("call_method", "__call__", (self, *args), kwargs)

    def __getitem__(self, index: Any) -> Proxy:
        return self.tracer.create_proxy("call_function", operator.getitem, (self, index), {})

    def __iter__(self) -> Iterator[Any]:
        # In `a, b = proxy`, the instruction that is running tells the length.
        frame = sys._getframe(1)
        opcode, count = frame.f_code.co_code[frame.f_lasti : frame.f_lasti + 2]
        if opcode == dis.opmap["UNPACK_SEQUENCE"]:
            return iter([self[i] for i in range(count)])
        return self.tracer.iter(self)

    def __bool__(self) -> bool:
        return self.tracer.to_bool(self)

    def __len__(self) -> NoReturn:
        raise RuntimeError(
            "'len' is not supported in symbolic tracing by default: to record it, call "
            "fx.wrap('len') at the top level of the module that uses it"
        )

    def keys(self) -> Any:
        """Serves `**proxy`, as the tracer decides."""
        return self.tracer.keys(self)

    @classmethod
    def __torch_function__(
        cls, func: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Proxy:
        proxy = find_proxy((args, kwargs))
        if proxy is None:
            return NotImplemented
        kind, name = "call_function", getattr(func, "__name__", "")
        if name in ("__getitem__", "__setitem__"):
            func = getattr(operator, name)
        elif getattr(mytorch.Tensor, name, None) is func:
            kind, func = "call_method", name
        return proxy.tracer.create_proxy(kind, func, tuple(args), kwargs or {})


class Attribute(Proxy):
    """`proxy.name`. It becomes a node only when used as a value, since most are methods."""

    def __init__(self, root: Proxy, attr: str) -> None:
        self.root, self.attr, self.tracer = root, attr, root.tracer
        self._node: Node | None = None

    @property
    def node(self) -> Node:  # type: ignore[override]
        """The `getattr` node. It is made at first use, as a method call needs none."""
        if self._node is None:
            args = (self.root, self.attr)
            self._node = self.tracer.create_proxy("call_function", getattr, args, {}).node
        return self._node

    def __call__(self, *args: Any, **kwargs: Any) -> Proxy:
        return self.tracer.create_proxy("call_method", self.attr, (self.root, *args), kwargs)


def find_proxy(arguments: Any) -> Proxy | None:
    """One of the proxies in nested arguments."""
    found: list[Proxy] = []
    map_aggregate(arguments, lambda leaf: found.append(leaf) if isinstance(leaf, Proxy) else None)
    if len({id(proxy.tracer.graph) for proxy in found}) > 1:
        raise RuntimeError(f"one call got proxies of several graphs: {found}")
    return found[0] if found else None


def _recorder(function: Callable[..., Any], reflected: bool = False) -> Callable[..., Proxy]:
    def record(*args: Any) -> Proxy:
        operands = args[::-1] if reflected else args
        return args[0].tracer.create_proxy("call_function", function, operands, {})

    return record


for _name in (*BINARY_OPERATORS, *COMPARISONS, *UNARY_OPERATORS, "abs", "setitem"):
    setattr(Proxy, f"__{_name.rstrip('_')}__", _recorder(getattr(operator, _name)))
    if _name in BINARY_OPERATORS:
        setattr(Proxy, f"__r{_name.rstrip('_')}__", _recorder(getattr(operator, _name), True))
