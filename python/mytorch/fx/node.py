"""One step of a graph, which knows its arguments and its users."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import mytorch

from ._naming import fetch, qualified_name, type_text
from .immutable_collections import immutable_dict, immutable_list

if TYPE_CHECKING:
    from .graph import Graph

__all__ = ["Node", "has_side_effect", "map_aggregate", "map_arg"]

Target = Callable[..., Any] | str
Argument = Any  # a Node, a constant, or a tuple, list, dict or slice of arguments
Function = TypeVar("Function", bound=Callable[..., Any])

KINDS = ("placeholder", "get_attr", "call_function", "call_method", "call_module", "output")

_get_qualified_name = qualified_name
_side_effectful_functions: set[Any] = {mytorch._assert, operator.setitem, setattr}
_RANDOM_FUNCTIONS = {
    getattr(mytorch, name)
    for name in """bernoulli multinomial normal poisson rand rand_like randint randint_like randn
        randn_like randperm""".split()
}


def has_side_effect(fn: Function) -> Function:
    """Makes `eliminate_dead_code` keep calls of this function."""
    _side_effectful_functions.add(fn)
    return fn


def map_aggregate(a: Argument, fn: Callable[[Any], Any]) -> Argument:
    """Applies `fn` to whatever is not a tuple, list, dict or slice, inside any of those."""
    if isinstance(a, tuple):
        items = [map_aggregate(item, fn) for item in a]
        return type(a)(*items) if hasattr(a, "_fields") else tuple(items)
    if isinstance(a, list):
        return immutable_list(map_aggregate(item, fn) for item in a)
    if isinstance(a, dict):
        return immutable_dict((key, map_aggregate(item, fn)) for key, item in a.items())
    if isinstance(a, slice):
        return slice(*map_aggregate((a.start, a.stop, a.step), fn))
    return fn(a)


def map_arg(a: Argument, fn: Callable[[Node], Any]) -> Argument:
    """Applies `fn` to each node in an argument."""
    return map_aggregate(a, lambda leaf: fn(leaf) if isinstance(leaf, Node) else leaf)


class Node:
    """A value of a graph. `op` is its kind, and `target` what it calls or reads."""

    def __init__(
        self,
        graph: Graph,
        name: str,
        op: str,
        target: Any,
        args: tuple[Argument, ...],
        kwargs: dict[str, Argument],
        return_type: Any = None,
    ) -> None:
        self.graph, self.name, self.op, self.target = graph, name, op, target
        self.type = return_type
        self.meta: dict[str, Any] = {}
        self.users: dict[Node, None] = {}  # an ordered set, as is `_input_nodes`
        self._input_nodes: dict[Node, None] = {}
        self._prev = self._next = self
        self._erased = False
        self._set_arguments(args, kwargs)

    def _set_arguments(self, args: Any, kwargs: Any) -> None:
        inputs: dict[Node, None] = {}
        self._args, self._kwargs = map_arg(
            (tuple(args), kwargs), lambda node: inputs.setdefault(node) or node
        )
        for node in self._input_nodes:
            del node.users[self]
        for node in inputs:
            node.users[self] = None
        self._input_nodes = inputs

    @property
    def args(self) -> tuple[Argument, ...]:
        """The positional arguments. Assigning them updates who uses whom."""
        return self._args

    @args.setter
    def args(self, args: tuple[Argument, ...]) -> None:
        self._set_arguments(args, self._kwargs)

    @property
    def kwargs(self) -> dict[str, Argument]:
        """The keyword arguments. Assigning them updates who uses whom."""
        return self._kwargs

    @kwargs.setter
    def kwargs(self, kwargs: dict[str, Argument]) -> None:
        self._set_arguments(self._args, kwargs)

    @property
    def all_input_nodes(self) -> list[Node]:
        """The nodes among its arguments, once each."""
        return list(self._input_nodes)

    @property
    def next(self) -> Node:
        """The node that runs after this one."""
        return self._next

    @property
    def prev(self) -> Node:
        """The node that runs before this one."""
        return self._prev

    @property
    def stack_trace(self) -> str | None:
        """Where the node was made, if its tracer had `record_stack_traces` set."""
        return self.meta.get("stack_trace")

    @stack_trace.setter
    def stack_trace(self, trace: str) -> None:
        self.meta["stack_trace"] = trace

    def update_arg(self, idx: int, arg: Argument) -> None:
        """Replaces one positional argument."""
        args = list(self.args)
        args[idx] = arg
        self.args = tuple(args)

    def insert_arg(self, idx: int, arg: Argument) -> None:
        """Puts a positional argument before that index."""
        if not 0 <= idx <= len(self.args):
            raise IndexError(f"insert_arg: index {idx} is not between 0 and {len(self.args)}")
        self.args = (*self.args[:idx], arg, *self.args[idx:])

    def update_kwarg(self, key: str, arg: Argument) -> None:
        """Adds or replaces one keyword argument."""
        self.kwargs = {**self.kwargs, key: arg}

    def prepend(self, x: Node) -> None:
        """Moves `x` to just before this node."""
        if x.graph is not self.graph:
            raise RuntimeError(f"cannot move node {x} next to {self}, which is in another graph")
        if x._erased or self._erased:
            raise RuntimeError(f"cannot move node {x} next to {self}: one of them was erased")
        if x is not self:
            x._unlink()
            x._prev, x._next = self._prev, self
            self._prev._next = self._prev = x

    def append(self, x: Node) -> None:
        """Moves `x` to just after this node."""
        self._next.prepend(x)

    def _unlink(self) -> None:
        """The node keeps its own links, so that a loop that stands on it can go on."""
        self._prev._next, self._next._prev = self._next, self._prev

    def replace_input_with(self, old_input: Node, new_input: Argument) -> None:
        """Uses another node wherever this one's arguments name the old one."""
        self._set_arguments(
            *map_arg((self.args, self.kwargs), lambda n: new_input if n is old_input else n)
        )

    def replace_all_uses_with(
        self,
        replace_with: Node,
        delete_user_cb: Callable[[Node], bool] | None = None,
        *,
        propagate_meta: bool = False,
    ) -> list[Node]:
        """Redirects the users that `delete_user_cb` accepts, or all, and returns them."""
        if propagate_meta:
            if replace_with.meta:
                raise RuntimeError(f"propagate_meta would overwrite the meta of {replace_with}")
            replace_with.meta.update(self.meta)
        changed = list(filter(delete_user_cb, self.users))
        for user in changed:
            user.replace_input_with(self, replace_with)
        return changed

    def is_impure(self, impure_random: bool = True) -> bool:
        """Whether the node must stay although nothing uses it."""
        if self.meta.get("impure"):  # `compile` marks the nodes that may write in place
            return True
        if self.op == "call_module" and self.graph.owning_module is not None:
            return getattr(fetch(self.graph.owning_module, self.target), "_is_impure", False)
        if self.op == "call_function":
            return (
                self.target in _side_effectful_functions
                or (impure_random and self.target in _RANDOM_FUNCTIONS)
                or getattr(getattr(self.target, "_schema", None), "is_mutable", False)
            )
        return self.op in ("placeholder", "output")

    def format_node(self) -> str:
        """The node's line in the text of its graph."""
        if self.op == "output":
            return f"return {self.args[0]}"
        target = self.target if isinstance(self.target, str) else qualified_name(self.target)
        kind = "" if self.type is None else f"{type_text(self.type)} "
        head = f"%{self.name} : {kind}[num_users={len(self.users)}] = {self.op}[target={target}]"
        if self.op == "placeholder" and self.args:
            return f"{head}(default={_shown(self.args[0])})"
        if self.op in ("placeholder", "get_attr"):
            return head
        return f"{head}(args = {_shown(self.args)}, kwargs = {_shown(self.kwargs)})"

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> Any:
        """A node is copied with its whole graph, which does so without recursion."""
        return _node_named, (self.graph, self.name)


def _node_named(graph: Graph, name: str) -> Node:
    return next(node for node in graph.nodes if node.name == name)


def _shown(value: Argument) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_shown(item)}" for key, item in value.items()) + "}"
    if isinstance(value, (tuple, list)):
        items = ", ".join(map(_shown, value))
        return f"[{items}]" if isinstance(value, list) else f"({items}{',' * (len(value) == 1)})"
    return f"%{value}" if isinstance(value, Node) else str(value)
