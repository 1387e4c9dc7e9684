"""Writes the type stubs of mytorch._C. Hand-written types bring theirs in `/* stub` comments."""

import re

from .bindings import dunder, is_comparison, is_unary
from .declarations import Declaration
from .project import Project
from .signatures import (
    METHODS,
    Argument,
    Overload,
    argument_lists,
    description,
    properties,
    public_names,
    result,
)

_PREAMBLE = """\
# mypy: ignore-errors
import builtins
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, ClassVar, NamedTuple, SupportsIndex, overload

from numpy.typing import NDArray
from typing_extensions import Self

from mytorch._C import Generator, Node, Size, device as _device, dtype as _dtype, layout as _layout
from mytorch._C import _results as return_types, memory_format as _memory_format
from mytorch._tensor import Tensor
from mytorch.storage import UntypedStorage
from mytorch.utils.hooks import RemovableHandle

"""
_STUB = re.compile(r"^/\* stub(?: (\w+))?\n(.*?)^ \*/", re.M | re.S)
_FOREACH = re.compile(r"SAME\(X, (\w+), (\w+)\) |X\((\w+), (BOTH|NEW|IN_PLACE), (\w+), \w+, \w+\) ")


def _qualified(annotation: str) -> str:
    """Operators such as `float` and `Tensor.dtype` hide the types of those names."""
    text = re.sub(r"\bNumber\b", "complex", annotation)
    text = re.sub(r"(?<!\.)\b(dtype|device|layout|memory_format)\b", r"_\1", text)
    return re.sub(r"(?<!\.)\b(int|float|bool|complex|str|type)\b", r"builtins.\1", text)


def _function(name: str, arguments: list[str], returns: str, doc: str = "") -> list[str]:
    body = f'"""{doc}"""' if '"' not in doc and "\\" not in doc else repr(doc)
    lines = body.splitlines() if doc else ["..."]
    return [f"def {name}({', '.join(arguments)}) -> {_qualified(returns)}:"] + [
        f"    {line}" for line in lines
    ]


def _typed(a: Argument) -> str:
    default = "..." if a.default and a.default.endswith(("_format", "inf")) else a.default
    return str(Argument(a.name, _qualified(a.annotation), default))


def _forms(overload: Overload, method: bool) -> list[tuple[list[Argument], str]]:
    """A result that is a tuple only on request is a tensor where no `return_*` flag is given."""
    returns = result(overload.declaration)
    forms = [(arguments, returns) for arguments in argument_lists(overload, method)]
    arguments = forms[0][0]
    flags = [a for a in arguments if a.name.startswith("return_")]
    if flags and returns == "Any":
        first = arguments.index(flags[0])
        rest = [a for a in arguments[first:] if a not in flags and a.name != "*"]
        forms.insert(0, (arguments[:first] + [Argument("*")] * bool(rest) + rest, "Tensor"))
    return forms


def _definitions(names: dict[str, list[Overload]], method: bool) -> list[str]:
    lines = []
    for name, overloads in names.items():
        forms = [form for overload in overloads for form in _forms(overload, method)]
        for arguments, returns in forms:
            keeps_class = method and returns == "Tensor" and name.endswith("_")
            typed = ["self"] * method + [*map(_typed, arguments)]
            lines += ["@overload"] * (len(forms) > 1)
            lines += _function(
                name, typed, "Self" if keeps_class else returns, description(overloads)
            )
    return lines


def _property(d: Declaration) -> list[str]:
    if "set" in d.keys:
        return [f"{d.name}: {_qualified(result(d))}", repr(d.doc)]
    return ["@property", *_function(d.name, ["self"], result(d), d.doc)]


def _slot_lines(d: Declaration) -> list[str]:
    lines = []
    for slot in d.words("slot"):
        operand = "Any" if slot in ("eq", "ne") else "Tensor | builtins.complex | NDArray[Any]"
        arguments = ["self"] if is_unary(slot) else ["self", f"other: {operand}", "/"]
        lines += _function(f"__{dunder(slot)}__", arguments, "Tensor")
        if not is_unary(slot) and not is_comparison(slot):
            lines += _function(f"__r{dunder(slot)}__", arguments, "Tensor")
            if "inplace" in d.forms:
                lines += _function(f"__i{dunder(slot)}__", arguments, "Self")
    return lines


def _foreach_functions(project: Project) -> dict[str, list[str]]:
    """From the table in foreach.c. What follows the first list may be lists, numbers or tensors."""
    table = next(s.text for s in project.sources if s.path == "bindings/foreach.c")
    table = table.partition("#define FAMILIES")[2]
    functions = {}
    for same, same_kind, name, forms, kind in _FOREACH.findall(table.replace("\n", " ")):
        first = "Sequence[Tensor]" + " | builtins.complex" * (same == "pow")
        arguments = [f"self: {first}"] + ["*args: Any, **kwargs: Any"] * (
            "unary" not in (same_kind, kind)
        )
        doc = f"`{same or name}` for each item of the lists."
        for suffix, absent in (("", "IN_PLACE"), ("_", "NEW")):
            if forms != absent:
                full = f"_foreach_{same or name}{suffix}"
                returns = "Sequence[Tensor]" if suffix else "tuple[Tensor, ...]"
                functions[full] = _function(full, arguments, returns, doc)
    return functions


def _results(project: Project) -> list[str]:
    named = {
        d.name: d for d in project.operators.values() if d.result_names and "none" not in d.forms
    }
    lines = []
    for name, d in named.items():
        lines += [
            f"class {name}(NamedTuple):",
            *(f"    {field}: Tensor" for field in d.result_names),
        ]
    return lines


def stub_files(project: Project) -> dict[str, str]:
    """Each stub's text, by its module's name within the `_C` folder."""
    spaces = public_names(project)
    written = {"": "", METHODS: ""}
    for source in project.sources:
        for owner, text in _STUB.findall(source.text):
            written[owner] += re.sub(r"^ \* ?", "", text, flags=re.M)
    # A method whose result depends on its arguments has a written stub in place of the derived one.
    derived = {k: v for k, v in spaces.pop(METHODS).items() if f"def {k}(" not in written[METHODS]}
    members = [line for d in properties(project) for line in _property(d)]
    members += _definitions(derived, method=True)
    members += [line for d in project.operators.values() for line in _slot_lines(d)]
    members += written[METHODS].splitlines()
    private = _definitions(spaces.pop("_C"), method=False)
    foreach = _foreach_functions(project)
    exported = [*spaces["mytorch"], *foreach]
    modules = {
        "_functions" if space == "mytorch" else f"_{space}": _definitions(names, method=False)
        for space, names in spaces.items()
    }
    modules["_functions"] += [line for lines in foreach.values() for line in lines]
    modules["_functions"].append(f"__all__ = {exported}")
    modules["_results"] = _results(project)
    files = {name: _PREAMBLE + "\n".join(lines) for name, lines in modules.items()}
    aliases = "_device = device\n_dtype = dtype\n_layout = layout\n_memory_format = memory_format\n"
    files["__init__"] = "\n".join(
        [
            re.sub(r"from mytorch\._C .*\n", "", _PREAMBLE),
            "from mytorch._C import _results as return_types",
            *(f"from mytorch._C import {name} as {name}" for name in files),
            written[""] + aliases,
            f"class {METHODS}:",
            *(f"    {line}" for line in members),
            *private,
        ]
    )
    return {name: text + "\n" for name, text in files.items()}
