"""Writes the type stubs of mytorch._C. Hand-written types bring theirs in `/* stub` comments."""

import keyword
import re

from .bindings import METHODS, Overload, dunder, is_comparison, is_unary, properties, public_names
from .declarations import Declaration
from .parameters import Parameter
from .project import Project

_PREAMBLE = """\
# mypy: ignore-errors
import builtins
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, ClassVar, overload

from mytorch._C import Size, device as _device, dtype as _dtype, layout as _layout
from mytorch._C import memory_format as _memory_format
from mytorch._tensor import Tensor

"""
_STUB = re.compile(r"^/\* stub(?: (\w+))?\n(.*?)^ \*/", re.M | re.S)
_FACTORY = "layout: _layout | None = ..., requires_grad: builtins.bool = ..., pin_memory: builtins.bool | None = ..."


def _annotation(text: str) -> str:
    if text[0] == "(":
        return "Any"
    text = text.replace("Tensor[]", "tuple[Tensor, ...]").replace("object", "Any")
    text = re.sub(r"\b(dtype|device|layout|memory_format)\b", r"_\1", text)
    return re.sub(r"\b(int|float|bool|complex|str|type)\b", r"builtins.\1", text)


def _parameter(p: Parameter) -> str:
    item = "builtins.float" if p.type.field == "floats" else "builtins.int"
    annotation = p.type.python + f" | {item}" * bool(p.repeat) + " | None" * p.optional
    name = "input" if p.name == "self" else p.name + "_" * keyword.iskeyword(p.name)
    return f"{name}: {annotation}" + " = ..." * (p.default is not None)


def _signatures(overload: Overload, method: bool) -> list[str]:
    d = overload.declaration
    parameters = [p for p in d.parameters if not (method and p.name == "self")]
    positional = [p for p in parameters if not p.keyword_only]
    keywords = [_parameter(p) for p in parameters if p.keyword_only]
    keywords += ["out: Any = ..."] * overload.takes_out + [_FACTORY] * ("factory" in d.forms)
    variants = [[*map(_parameter, positional), *["*"] * bool(keywords), *keywords]]
    if len(positional) == 1 and positional[0].type.field == "ints":
        variants.append([f"*{positional[0].name}: builtins.int", *keywords])
    if len(positional) == 1 and positional[0].is_list and not overload.takes_out:
        variants.append([f"*{positional[0].name}: Tensor", *keywords])
    return [
        f"({', '.join(['self'] * method + v)}) -> {_annotation(d.returns)}: ..." for v in variants
    ]


def _definitions(names: dict[str, list[Overload]], method: bool) -> list[str]:
    lines = []
    for name, overloads in names.items():
        signatures = [text for o in overloads for text in _signatures(o, method)]
        for signature in signatures:
            lines += ["@overload"] * (len(signatures) > 1) + [f"def {name}{signature}"]
    return lines


def _slot_lines(d: Declaration) -> list[str]:
    lines = []
    for slot in d.words("slot"):
        other = "" if is_unary(slot) else ", other: Any"
        prefixes = [""] if is_unary(slot) or is_comparison(slot) else ["", "r", "i"]
        lines += [f"def __{p}{dunder(slot)}__(self{other}) -> Tensor: ..." for p in prefixes]
    return lines


def stub_files(project: Project) -> dict[str, str]:
    """Each stub's text, by its module's name within the `_C` folder."""
    spaces = public_names(project)
    written = {"": "", METHODS: ""}
    for source in project.sources:
        for owner, text in _STUB.findall(source.text):
            written[owner] += re.sub(r"^ \* ?", "", text, flags=re.M)
    members = [f"{d.name}: {_annotation(d.returns)}" for d in properties(project)]
    members += _definitions(spaces.pop(METHODS), method=True)
    members += [line for d in project.operators.values() for line in _slot_lines(d)]
    members += written[METHODS].splitlines()
    private = _definitions(spaces.pop("_C"), method=False)
    files = {
        "_functions" if space == "mytorch" else f"_{space}": _PREAMBLE
        + "\n".join(_definitions(names, method=False))
        for space, names in spaces.items()
    }
    aliases = "_device = device\n_dtype = dtype\n_layout = layout\n_memory_format = memory_format\n"
    files["__init__"] = "\n".join(
        [
            re.sub(r"from mytorch\._C .*\n", "", _PREAMBLE),
            *(f"from mytorch._C import {name} as {name}" for name in files),
            written[""] + aliases,
            f"class {METHODS}:",
            *(f"    {line}" for line in members),
            *private,
        ]
    )
    return {name: text + "\n" for name, text in files.items()}
