"""From a graph to the source of a Python function."""

import builtins
import keyword
import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import mytorch
from mytorch.utils import _pytree

from ._naming import Namespace, public_path, qualified_name
from .node import Node

BINARY_OPERATORS = dict(
    zip(
        "add sub mul truediv floordiv mod pow matmul lshift rshift and_ or_ xor".split(),
        "+ - * / // % ** @ << >> & | ^".split(),
    )
)
COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
UNARY_OPERATORS = {"neg": "-", "pos": "+", "invert": "~"}

# The global of generated code that lists which other globals are leaves when it is traced again.
LEAF_NAMES = "__fx_leaves__"

_TEMPLATES = {
    **{
        (getattr(operator, name), 2): f"{{}} {symbol} {{}}"
        for name, symbol in (BINARY_OPERATORS | COMPARISONS).items()
    },
    **{(getattr(operator, name), 1): f"{symbol}{{}}" for name, symbol in UNARY_OPERATORS.items()},
    (operator.getitem, 2): "{}[{}]",
}


@dataclass
class PythonCode:
    """Generated source, and the globals that it must run with."""

    src: str
    globals: dict[str, Any]


class CodeGen:
    """Writes `forward`. A subclass can change how it takes its inputs and returns its result."""

    _body_transformer: Callable[[list[str]], list[str]] | None = None

    def gen_fn_def(self, free_vars: list[str], maybe_return_annotation: str) -> str:
        """The `def` line of the generated function."""
        return f"def forward({', '.join(['self', *free_vars])}){maybe_return_annotation}:"

    def generate_output(self, output_args: Any) -> str:
        """The `return` statement of the generated function."""
        return f"return {output_args!r}"

    def process_inputs(self, *args: Any) -> Any:
        """The placeholders' values, given the arguments of `forward`."""
        return args

    def process_outputs(self, outputs: Any) -> Any:
        """What `forward` returns, given the output node's value."""
        return outputs

    def additional_globals(self) -> list[tuple[str, Any]]:
        """The (name, object) pairs that a subclass's code needs."""
        return []

    def generate(self, nodes: list[Node], root: str, verbose: bool) -> PythonCode:
        writer = _Writer(nodes, root, dict(self.additional_globals()))
        last_user = {used: node for node in nodes for used in node._input_nodes}
        body = writer.renamed_parameters()
        returns = ""
        for node in nodes:
            if verbose and node.stack_trace:
                body += [f"# {line}" for line in node.stack_trace.splitlines()[-2:]]
            if node.op == "output":
                returns = "" if node.type is None else f" -> {writer.annotation(node.type)}"
                body.append(self.generate_output(writer.spelled(node.args[0])))
            elif node.op != "placeholder":
                # Letting go of each value after its last use frees its memory.
                dead = [used for used in node._input_nodes if last_user[used] is node]
                dead += [] if node.users else [node]
                line = f"{node} = {writer.expression(node)}"
                line += f";  {' = '.join(map(str, dead))} = None" if dead else ""
                known: Any = verbose and node.meta.get("tensor_meta")
                if hasattr(known, "shape"):
                    line += f"  # {known.dtype}{list(known.shape)}"
                body.append(line)
        body = [f"{line}\n" for line in body or ["pass"]]
        text = "".join(self._body_transformer(body) if self._body_transformer else body)
        indented = "".join(f"    {line}\n" for line in text.splitlines())
        head = self.gen_fn_def(writer.parameters(), returns)
        return PythonCode(f"{head}\n{indented}", writer.globals)


class PyTreeCodeGen(CodeGen):
    """For a graph whose placeholders and outputs are the leaves of nested containers."""

    def __init__(self, names: list[str], in_spec: Any, out_spec: Any = None) -> None:
        self.names, self.in_spec, self.out_spec = names, in_spec, out_spec

    def gen_fn_def(self, free_vars: list[str], maybe_return_annotation: str) -> str:
        """The `def` line of the generated function."""
        head = super().gen_fn_def(self.names, maybe_return_annotation)
        return f"{head}\n    [{', '.join(free_vars)}] = _fx_flatten({', '.join(self.names)})"

    def generate_output(self, output_args: Any) -> str:
        """The `return` statement of the generated function."""
        return f"return _fx_unflatten({output_args!r})"

    def process_inputs(self, *args: Any) -> Any:
        return self.in_spec.flatten_up_to(list(args))

    def process_outputs(self, outputs: Any) -> Any:
        return _pytree.tree_unflatten(outputs, self.out_spec)

    def additional_globals(self) -> list[tuple[str, Any]]:
        """The (name, object) pairs that a subclass's code needs."""
        return [("_fx_flatten", self.process_inputs), ("_fx_unflatten", self.process_outputs)]


class _Source(str):
    """Text that a container's `repr` shows without quotes."""

    __repr__ = str.__str__


class _Writer:
    """Spells the parts of one function, and collects the globals that they need."""

    def __init__(self, nodes: list[Node], root: str, extra_globals: dict[str, Any]) -> None:
        self.root = root
        self.placeholders = [node for node in nodes if node.op == "placeholder"]
        self.globals = {"torch": mytorch, **extra_globals}
        self.globals[LEAF_NAMES] = set()
        self.bound: dict[int, str] = {}
        self.parameter_names = {node.target.lstrip("*") for node in self.placeholders}
        self.names = Namespace()
        self.names.taken |= {*self.globals, *self.parameter_names, *map(str, nodes)}

    def bind(self, value: Any, wish: str) -> str:
        if id(value) not in self.bound:
            self.bound[id(value)] = self.names.claim(wish)
            self.globals[self.bound[id(value)]] = value
        return self.bound[id(value)]

    def builtin(self, name: str) -> str:
        """A builtin or a fixed global, under another name if a parameter hides it."""
        if name not in self.parameter_names:
            return name
        return self.bind(self.globals.get(name) or getattr(builtins, name), name)

    def function(self, target: Any) -> str:
        if path := public_path(target):
            return self.builtin("torch") + path.removeprefix("torch")
        return self.bind(target, qualified_name(target).removeprefix("builtins."))

    def annotation(self, annotation: Any) -> str:
        if isinstance(annotation, str):
            return repr(annotation)
        plain = annotation in (int, float, bool, str)
        return annotation.__name__ if plain else self.function(annotation)

    def spelled(self, value: Any) -> Any:
        """The value in a form whose `repr` is its source."""
        if isinstance(value, dict):
            return {self.spelled(key): self.spelled(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.spelled(item) for item in value]
        if isinstance(value, tuple) and not hasattr(value, "_fields"):
            return tuple(self.spelled(item) for item in value)
        return _Source(self.atom(value))

    def atom(self, value: Any) -> str:
        if value is None or value is ... or type(value) in (Node, bool, int, str, bytes):
            return repr(value)
        if type(value) is float:
            return repr(value) if math.isfinite(value) else f"{self.builtin('float')}('{value}')"
        if isinstance(value, tuple):
            return self.call(self.function(type(value)), value, {})
        if isinstance(value, slice):
            return self.call(self.builtin("slice"), (value.start, value.stop, value.step), {})
        if isinstance(value, (mytorch.dtype, mytorch.layout, mytorch.memory_format)):
            return f"{self.builtin('torch')}.{str(value).rpartition('.')[2]}"
        if isinstance(value, mytorch.device):
            return self.call(self.function(mytorch.device), (str(value),), {})
        return self.bind(value, f"_{type(value).__name__}_constant")

    def operand(self, value: Any) -> str:
        text = repr(self.spelled(value))
        return f"({text})" if text.startswith("-") else text

    def attribute(self, owner: str, name: str) -> str:
        if not name.isidentifier() or keyword.iskeyword(name):
            return f"{self.builtin('getattr')}({owner}, {name!r})"
        return f"({owner}).{name}" if owner[0].isdigit() else f"{owner}.{name}"

    def call(self, callee: str, args: Any, kwargs: dict[str, Any]) -> str:
        parts = [repr(self.spelled(arg)) for arg in args]
        for key, value in kwargs.items():
            plain = key.isidentifier() and not keyword.iskeyword(key)
            parts.append(
                f"{key} = {self.spelled(value)!r}" if plain else f"**{self.spelled({key: value})}"
            )
        return f"{callee}({', '.join(parts)})"

    def expression(self, node: Node) -> str:
        target, args, kwargs = node.target, node.args, node.kwargs
        if node.op == "call_method":
            return self.call(self.attribute(self.operand(args[0]), target), args[1:], kwargs)
        if node.op != "call_function":
            path = self.root
            for step in target.split("."):
                path = self.attribute(path, step)
            return path if node.op == "get_attr" else self.call(path, args, kwargs)
        if not kwargs and (template := _TEMPLATES.get((target, len(args)))):
            return template.format(*map(self.operand, args))
        if target is getattr and len(args) == 2 and isinstance(args[1], str):
            return self.attribute(self.operand(args[0]), args[1])
        callee = self.function(target)
        if node.meta.get("is_wrapped") and callee in self.globals:
            self.globals[LEAF_NAMES].add(callee)
        return self.call(callee, args, kwargs)

    def parameters(self) -> list[str]:
        texts: list[str] = []
        defaults_began = False
        for node in self.placeholders:
            starred = any(text.startswith("*") for text in [*texts, node.target])
            if defaults_began and not node.args and not starred:
                texts.append("*")  # only a keyword can be required after a default
            defaults_began |= bool(node.args)
            text = node.target
            text += "" if node.type is None else f" : {self.annotation(node.type)}"
            texts.append(f"{text} = {self.spelled(node.args[0])!r}" if node.args else text)
        return texts

    def renamed_parameters(self) -> list[str]:
        """One assignment, because a node may have the name of another's parameter."""
        pairs = [(node.name, node.target.lstrip("*")) for node in self.placeholders]
        differing = [pair for pair in pairs if pair[0] != pair[1]]
        return [" = ".join(map(", ".join, zip(*differing)))] if differing else []
