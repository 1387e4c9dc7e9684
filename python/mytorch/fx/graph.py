"""A program as a sequence of nodes, each of which uses only earlier ones."""

from __future__ import annotations

import contextlib
import copy
import inspect
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from mytorch.nn import Module

from ._codegen import CodeGen, PythonCode
from ._naming import Namespace, fetch, name_for_target, qualified_name
from .node import KINDS, Argument, Node, Target, map_aggregate, map_arg

__all__ = ["CodeGen", "Graph", "PythonCode"]

Args = tuple[Argument, ...] | None
Kwargs = dict[str, Argument] | None


class _node_list:
    """A live view of a graph's nodes. A loop over it may insert and erase nodes."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    def _walk(self, link: str) -> Iterator[Node]:
        node = root = self.graph._root
        while (node := getattr(node, link)) is not root:
            if not node._erased:
                yield node

    def __iter__(self) -> Iterator[Node]:
        return self._walk("_next")

    def __reversed__(self) -> Iterator[Node]:
        return self._walk("_prev")

    def __len__(self) -> int:
        return self.graph._len


@dataclass
class _Reference:
    """Stands for a node in a pickle."""

    name: str


class Graph:
    """New nodes go to the end, unless `inserting_before` or `inserting_after` says otherwise."""

    def __init__(
        self, owning_module: Any = None, tracer_cls: Any = None, tracer_extras: Any = None
    ) -> None:
        self.owning_module = owning_module
        self._tracer_cls, self._tracer_extras = tracer_cls, tracer_extras
        self._root = Node(self, "", "root", "", (), {})  # closes the ring of nodes
        self._insert: Callable[[Node], None] = self._root.prepend
        self._len = 0
        self._names = Namespace()
        self._codegen = CodeGen()

    @property
    def nodes(self) -> _node_list:
        """The nodes in running order. The graph may be edited during a loop over them."""
        return _node_list(self)

    def find_nodes(self, *, op: str, target: Target | None = None, sort: bool = True) -> list[Node]:
        """The nodes of one kind, and of one target if given. They are always in order."""
        return [n for n in self.nodes if n.op == op and (target is None or n.target == target)]

    def output_node(self) -> Node:
        """The node that returns the result."""
        for node in reversed(self.nodes):
            if node.op == "output":
                return node
        raise RuntimeError("the graph has no output node")

    def create_node(
        self,
        op: str,
        target: Target,
        args: Args = None,
        kwargs: Kwargs = None,
        name: str | None = None,
        type_expr: Any = None,
    ) -> Node:
        """Adds a node of any kind at the insertion point, under a unique name."""
        _check_target(op, target)
        if not isinstance(args, (tuple, type(None))) or not isinstance(kwargs, (dict, type(None))):
            raise TypeError(f"args must be a tuple and kwargs a dict, not {args!r} and {kwargs!r}")
        name = self._names.claim(name or name_for_target(target))
        node = Node(self, name, op, target, (), {}, type_expr)
        self._insert(node)
        node._set_arguments(args or (), kwargs or {})
        self._len += 1
        return node

    def placeholder(
        self, name: str, type_expr: Any = None, default_value: Any = inspect.Signature.empty
    ) -> Node:
        """Adds a parameter of the program."""
        args = () if default_value is inspect.Signature.empty else (default_value,)
        return self.create_node("placeholder", name, args, type_expr=type_expr)

    def get_attr(self, qualified_name: str, type_expr: Any = None) -> Node:
        """Adds a node that reads the attribute of this dotted name."""
        return self.create_node("get_attr", qualified_name, type_expr=type_expr)

    def call_module(
        self, module_name: str, args: Args = None, kwargs: Kwargs = None, type_expr: Any = None
    ) -> Node:
        """Adds a node that calls the submodule of this dotted name."""
        return self.create_node("call_module", module_name, args, kwargs, None, type_expr)

    def call_method(
        self, method_name: str, args: Args = None, kwargs: Kwargs = None, type_expr: Any = None
    ) -> Node:
        """Adds a call of a method of `args[0]`."""
        return self.create_node("call_method", method_name, args, kwargs, None, type_expr)

    def call_function(
        self,
        the_function: Callable[..., Any],
        args: Args = None,
        kwargs: Kwargs = None,
        type_expr: Any = None,
        name: str | None = None,
    ) -> Node:
        """Adds a node that calls a free function."""
        return self.create_node("call_function", the_function, args, kwargs, name, type_expr)

    def output(self, result: Argument, type_expr: Any = None) -> Node:
        """Adds the node that returns this result."""
        return self.create_node("output", "output", (result,), type_expr=type_expr)

    def node_copy(
        self, node: Node, arg_transform: Callable[[Node], Argument] = lambda x: x
    ) -> Node:
        """Adds a copy of a node. `arg_transform` gives this graph's value for each input."""
        args, kwargs = map_arg((node.args, node.kwargs), arg_transform)
        twin = self.create_node(node.op, node.target, args, kwargs, node.name, node.type)
        twin.meta = dict(node.meta)
        return twin

    def graph_copy(
        self, g: Graph, val_map: dict[Node, Any], return_output_node: bool = False
    ) -> Argument:
        """Adds the nodes of `g` that `val_map` lacks, notes them there, and returns its result."""
        for node in list(g.nodes):
            if node.op == "output":
                result = map_arg(node.args[0], val_map.__getitem__)
                return (result, node) if return_output_node else result
            if node not in val_map:
                val_map[node] = self.node_copy(node, val_map.__getitem__)
        return None

    def erase_node(self, to_erase: Node) -> None:
        """Removes a node. It raises if another still uses it."""
        if to_erase.graph is not self:
            raise RuntimeError(f"Attempting to remove {to_erase} from wrong graph!")
        if to_erase.users:
            raise RuntimeError(
                f"Tried to erase Node {to_erase} but it still had {len(to_erase.users)} users in "
                f"the graph: {list(to_erase.users)}"
            )
        if to_erase._erased:
            warnings.warn(f"erase_node({to_erase}) on an already erased node", stacklevel=2)
            return
        to_erase._unlink()
        to_erase._erased = True
        to_erase._set_arguments(*map_arg((to_erase.args, to_erase.kwargs), lambda node: None))
        self._len -= 1

    def inserting_before(self, n: Node | None = None) -> contextlib.ExitStack:
        """Puts new nodes before `n`, or first: for good, or until the end of a `with` block."""
        return self._insert_with(self._root.append if n is None else self._own(n).prepend)

    def inserting_after(self, n: Node | None = None) -> contextlib.ExitStack:
        """Puts each new node directly after `n`, or last."""
        return self._insert_with(self._root.prepend if n is None else self._own(n).append)

    def _own(self, node: Node) -> Node:
        if node.graph is not self:
            raise RuntimeError(f"cannot insert next to node {node}, which is in another graph")
        return node

    def _insert_with(self, insert: Callable[[Node], None]) -> contextlib.ExitStack:
        undo = contextlib.ExitStack()
        undo.callback(setattr, self, "_insert", self._insert)
        self._insert = insert
        return undo

    def eliminate_dead_code(self, is_impure_node: Callable[[Node], bool] | None = None) -> bool:
        """Erases the pure nodes that nothing uses, and says whether there were any.

        A method or function that writes in place counts as pure, except in graphs from `compile`.
        """
        self.lint()
        before = self._len
        for node in reversed(self.nodes):
            if not node.users and not (is_impure_node or Node.is_impure)(node):
                self.erase_node(node)
        return self._len != before

    def lint(self) -> None:
        """Raises unless the nodes are in order, their names distinct and their targets there."""
        defined: dict[str, Node] = {}
        for node in self.nodes:
            _check_target(node.op, node.target)
            for used in node._input_nodes:
                if defined.get(used.name) is not used:
                    fault = "was used before it has been defined"
                    fault = fault if used.graph is self else "does not belong to this Graph"
                    raise RuntimeError(f"Argument '{used}' of Node '{node}' {fault}")
            if defined.setdefault(node.name, node) is not node:
                raise RuntimeError(f"Node redefined name {node.name}!")
            if self.owning_module is not None and node.op in ("get_attr", "call_module"):
                _check_attribute(self.owning_module, node)

    def python_code(self, root_module: str, *, verbose: bool = False) -> PythonCode:
        """The source of `forward`, which calls its module `root_module`.

        `verbose` adds the shapes and stack traces that the nodes know, as comments.
        """
        return self._codegen.generate(list(self.nodes), root_module, verbose)

    def set_codegen(self, codegen: CodeGen) -> None:
        """Replaces the object that writes this graph as Python."""
        self._codegen = codegen

    def on_generate_code(self, make_transformer: Callable[[Any], Any]) -> contextlib.ExitStack:
        """Installs `make_transformer(current one)`, which rewrites the list of the body's lines."""
        undo, current = contextlib.ExitStack(), self._codegen._body_transformer
        undo.callback(setattr, self._codegen, "_body_transformer", current)
        self._codegen._body_transformer = make_transformer(current)
        return undo

    def process_inputs(self, *args: Any) -> Any:
        """Turns a caller's arguments into the values of the placeholders."""
        return self._codegen.process_inputs(*args)

    def process_outputs(self, out: Any) -> Any:
        """Turns the output node's value into what a caller gets."""
        return self._codegen.process_outputs(out)

    def print_tabular(self) -> None:
        """Prints a row for each node: its kind, name, target and arguments."""
        rows = [("opcode", "name", "target", "args", "kwargs")]
        for node in self.nodes:
            target = node.target if isinstance(node.target, str) else qualified_name(node.target)
            rows.append((node.op, node.name, target, str(node.args), str(node.kwargs)))
        widths = [max(map(len, column)) for column in zip(*rows)]
        for row in (rows[0], ["-" * width for width in widths], *rows[1:]):
            print("  ".join(map(str.ljust, row, widths)).rstrip())

    def __str__(self) -> str:
        return "\n    ".join(["graph():", *(node.format_node() for node in self.nodes)])

    def __deepcopy__(self, memo: dict[int, Any]) -> Graph:
        owner = memo.get(id(self.owning_module))  # only if the module is being copied too
        twin = memo[id(self)] = Graph(owner, self._tracer_cls, self._tracer_extras)
        twin._codegen = copy.copy(self._codegen)
        for node in self.nodes:
            memo[id(node)] = twin.node_copy(node, lambda used: memo[id(used)])
        return twin

    def __getstate__(self) -> dict[str, Any]:
        """A flat list. Of `meta`, only what tracing the graph again needs is kept."""
        records = []
        for node in self.nodes:
            arguments = map_arg((node.args, node.kwargs), lambda used: _Reference(used.name))
            meta = {key: node.meta[key] for key in node.meta.keys() & {"is_wrapped"}}
            records.append((node.name, node.op, node.target, arguments, node.type, meta))
        return {"nodes": records, "codegen": self._codegen}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Graph.__init__(self)
        self._codegen = state["codegen"]
        made: dict[str, Node] = {}
        for name, op, target, arguments, annotation, meta in state["nodes"]:
            args, kwargs = map_aggregate(
                arguments, lambda leaf: made[leaf.name] if isinstance(leaf, _Reference) else leaf
            )
            made[name] = self.create_node(op, target, args, kwargs, name, annotation)
            made[name].meta.update(meta)


def _check_target(op: str, target: Any) -> None:
    if op not in KINDS:
        raise ValueError(f"unknown kind of node {op!r}: expected one of {', '.join(KINDS)}")
    if not (callable(target) if op == "call_function" else isinstance(target, str)):
        expected = "a Callable" if op == "call_function" else "a str"
        raise ValueError(f"the target of a {op} node must be {expected}, not {target!r}")


def _check_attribute(module: Module, node: Node) -> None:
    try:
        value = fetch(module, node.target)
    except AttributeError as error:
        raise RuntimeError(
            f"Node {node} target {node.target} references nonexistent attribute: {error}"
        ) from None
    if node.op == "call_module" and not isinstance(value, Module):
        raise RuntimeError(f"Node {node} target {node.target} does not reference an nn.Module")
