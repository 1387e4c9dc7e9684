"""From the tape that is being run to an `fx` graph."""

import contextlib
import operator
from collections.abc import Callable, Sequence, Set
from typing import Any, NamedTuple

import mytorch
from mytorch import _C, Tensor, _registry
from mytorch.fx import Graph, GraphModule, Node
from mytorch.nn import Module


class _Operand(int):
    """The index of a value, or for a negative i, number ~i."""


class _Argument(NamedTuple):
    name: str
    value: Any
    default: Any
    only_tensors: bool


class _Step(NamedTuple):
    handle: object
    name: str
    signature: str
    n_positional: int
    is_view: bool
    in_place: bool
    arguments: list[Any]
    results: tuple[int, ...]
    gives_tuple: bool


class Captured(NamedTuple):
    module: GraphModule  # takes the tape's inputs, and then the lifted numbers
    written: list[bool]  # for each input


def capture(numbers: Sequence[Any], lifted: Set[int]) -> Captured:
    """Numbers are literals of the graph, but for those whose positions are `lifted`."""
    values, steps, outputs = _C._compile.describe_tape(_Operand)
    builder = _Builder(values)
    inputs = [i for i, (_, _, is_input, _) in enumerate(values) if is_input]
    for position, i in enumerate(inputs):
        builder.define(i, builder.graph.placeholder(f"input_{position}"))
    for i, number in enumerate(numbers):
        builder.operands[~i] = number
        if i in lifted:
            node = builder.operands[~i] = builder.graph.placeholder(f"number_{i}")
            node.meta["val"] = node.meta["example_value"] = number
    for step in steps:
        builder.add(_Step(*step))
    builder.graph.output(tuple(builder.operands[i] for i in outputs))
    return Captured(GraphModule(Module(), builder.graph), [values[i][3] for i in inputs])


class _Builder:
    def __init__(self, values: list[tuple[Tensor, mytorch.device, bool, bool]]) -> None:
        self.graph = Graph()
        self.values = values
        self.operands: dict[int, Any] = {}
        self.written: set[Node] = set()  # by some step; the tape does not say by which

    def define(self, index: int, node: Node) -> None:
        outline, device, _, is_written = self.values[index]
        if is_written:
            self.written.add(node)
        node.meta.update(val=outline, example_value=outline, device=device)
        self.operands[index] = node

    def resolve(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self.resolve(item) for item in value]
        return self.operands[value] if isinstance(value, _Operand) else value

    def add(self, step: _Step) -> None:
        node = self._call(step)
        has_result = any(i >= 0 for i in step.results)  # not None, nor the tensor that it wrote
        if not has_result or (not step.is_view and self.written.intersection(node.all_input_nodes)):
            node.meta["impure"] = True
        if not has_result:
            return
        if not step.gives_tuple:
            self.define(step.results[0], node)
        else:
            node.meta["val"] = tuple(self.values[i][0] if i >= 0 else None for i in step.results)
            for position, i in enumerate(step.results):
                if i >= 0:
                    self.define(i, self.graph.call_function(operator.getitem, (node, position)))
        if step.name == "as_strided" and not step.in_place:  # whose offset the outline lacks
            base: Any = node.args[0]
            if not self.values[step.arguments[0][1]][2] and not base.meta["val"].storage_offset():
                with contextlib.suppress(RuntimeError):  # a view may reach past the one it is of
                    node.meta["val"] = base.meta["val"].as_strided(*node.args[1:])

    def _call(self, step: _Step) -> Node:
        arguments = [_Argument(*each) for each in step.arguments]
        form = _public_form(step, arguments)
        if form is None:
            values = tuple(self.resolve(each.value) for each in arguments)
            return self.graph.call_function(_private_form(step), values)
        positional = arguments[: step.n_positional]
        while positional and _is_default(positional[-1]):
            positional.pop()
        args = tuple(self.resolve(each.value) for each in positional)
        kwargs = {
            each.name: self.resolve(each.value)
            for each in arguments[step.n_positional :]
            if not _is_default(each)
        }
        if isinstance(form, str):
            return self.graph.call_method(form, args, kwargs)
        return self.graph.call_function(form, args, kwargs)


def _is_default(argument: _Argument) -> bool:
    value, default = argument.value, argument.default
    return type(value) is type(default) and not isinstance(value, list) and value == default


def _is_number(value: Any) -> bool:
    return isinstance(value, _Operand) and value < 0


def _public_form(step: _Step, arguments: list[_Argument]) -> Callable[..., Any] | str | None:
    """The function, or the name of the method, by which a program would make this call."""
    entry = _registry.OPERATORS.get(step.name)
    if not entry or not any(each.startswith(f"{step.signature} ") for each in entry["signatures"]):
        return None
    if any(each.only_tensors and _is_number(each.value) for each in arguments):
        return None
    on_tensor = bool(arguments) and arguments[0].name == "self" and not _is_number(arguments[0][1])
    if step.in_place:
        return f"{step.name}_" if on_tensor and "inplace" in entry["forms"] else None
    is_method = on_tensor and "method" in entry["forms"]
    if is_method and (step.is_view or step.name.endswith("_") or "function" not in entry["forms"]):
        return step.name
    # Two modules may have operators of one name, and the registry does not say whose this is.
    if "function" not in entry["forms"] or len(entry["modules"]) > 1 < len(entry["signatures"]):
        return step.name if is_method else None
    module = entry["modules"][0]
    space = _C._functions if module == "mytorch" else getattr(_C, f"_{module}", None)
    function: Callable[..., Any] | None = getattr(space, step.name, None)
    return function


_private_forms: dict[tuple[str, str, bool], Callable[..., Any]] = {}


def _private_form(step: _Step) -> Callable[..., Any]:
    handle, in_place = step.handle, bool(step.in_place)

    def primitive(*args: Any) -> Any:
        return _C._compile.call_primitive(handle, in_place, args)

    primitive.__name__ = primitive.__qualname__ = step.name.lstrip("_") + "_" * in_place
    return _private_forms.setdefault((step.name, step.signature, in_place), primitive)
