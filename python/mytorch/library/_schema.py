"""Signatures in the form "(Tensor x, int n=1) -> Tensor": reading, inferring and applying them."""

import ast
import collections.abc
import inspect
import numbers
import re
import types
import typing
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import mytorch
from mytorch import Tensor

_REQUIRED = inspect.Parameter.empty
_CLASSES: dict[str, Any] = {
    "Tensor": Tensor,
    **dict.fromkeys(("int", "SymInt"), numbers.Integral),
    **dict.fromkeys(("float", "SymFloat"), numbers.Real),
    **dict.fromkeys(("bool", "SymBool"), (bool, int)),
    **dict.fromkeys(("Scalar", "complex"), numbers.Number),
    "str": str,
    "ScalarType": mytorch.dtype,
    "Device": (mytorch.device, str),
    "Layout": mytorch.layout,
    "MemoryFormat": mytorch.memory_format,
    "Generator": mytorch.Generator,
    "Any": object,
}
_SPELLINGS = {
    Tensor: "Tensor",
    int: "SymInt",
    float: "float",
    bool: "bool",
    str: "str",
    mytorch.dtype: "ScalarType",
    mytorch.device: "Device",
}
_ARGUMENT = re.compile(r"(\w+)(\([^)]*\)|!)?((?:\?|\[\d*\])*)\s+(\w+)\s*(?:=\s*(.+))?")
_ITEM = re.compile(r"""(?:"[^"]*"|'[^']*'|\[[^\]]*\]|\([^)]*\)|[^,])+""")


class Argument(NamedTuple):
    name: str
    type: str
    default_value: Any
    kwarg_only: bool
    is_write: bool


class Schema:
    def __init__(self, name: str, text: str) -> None:
        self.name, self.text = name, text.strip()
        whole = re.fullmatch(r"\((.*)\)\s*->\s*(\S.*)", self.text, re.DOTALL)
        if not whole:
            raise ValueError(f'expected a schema like "(Tensor x) -> Tensor", but got "{text}"')
        self.arguments: list[Argument] = []
        kwarg_only = False
        for item in filter(None, map(str.strip, _ITEM.findall(whole[1]))):
            if item == "*":
                kwarg_only = True
                continue
            parts = _ARGUMENT.fullmatch(item)
            if not parts or parts[1] not in _CLASSES:
                raise ValueError(
                    f'{name}: cannot read the argument "{item}" of the schema "{text}"'
                )
            base, alias, suffixes, label, default = parts.groups()
            written = "!" in (alias or "")
            self.arguments.append(
                Argument(label, base + suffixes, _literal(default), kwarg_only, written)
            )
        self.is_mutable = any(argument.is_write for argument in self.arguments)

    def __repr__(self) -> str:
        return self.name + self.text

    def bind(self, args: Any, kwargs: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        """Every argument, checked: by position, but for those that must be keywords."""
        positional = [a.name for a in self.arguments if not a.kwarg_only]
        if len(args) > len(positional):
            raise self._error(f"expected at most {len(positional)} arguments, not {len(args)}")
        given = dict(zip(positional, args))
        if wrong := kwargs.keys() - ({a.name for a in self.arguments} - given.keys()):
            raise self._error(f"got unknown or repeated keyword arguments {sorted(wrong)}")
        given |= kwargs
        for name, kind, default, *_ in self.arguments:
            value = given.get(name, default)
            if value is _REQUIRED:
                raise self._error(f"is missing value for argument '{name}'")
            try:
                given[name] = _converted(value, kind) if value is not default else value
            except TypeError:
                raise self._error(
                    f"Expected a value of type '{kind}' for argument '{name}' but instead found "
                    f"type '{type(value).__name__}'"
                ) from None
        return [given.pop(name) for name in positional], given

    def accepts(self, args: Any, kwargs: dict[str, Any]) -> bool:
        try:
            self.bind(args, kwargs)
        except RuntimeError:
            return False
        return True

    def _error(self, complaint: str) -> RuntimeError:
        return RuntimeError(f"{self.name}() {complaint}. Declaration: {self}")


def _literal(text: str | None) -> Any:
    if text is None:
        return _REQUIRED
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        if not hasattr(mytorch, text):
            raise ValueError(f"cannot read the default value {text} in a schema") from None
        return getattr(mytorch, text)  # a dtype, a memory format or inf


def _converted(value: Any, kind: str) -> Any:
    if kind.endswith("?"):
        return None if value is None else _converted(value, kind[:-1])
    if kind.endswith("]"):
        element, _, length = kind[:-1].rpartition("[")
        if length and isinstance(value, int):
            return [value] * int(length)
        if not isinstance(value, (list, tuple)):
            raise TypeError
        return [_converted(item, element) for item in value]
    if isinstance(value, Tensor) and kind not in ("Tensor", "Any") and value.numel() == 1:
        value = value.item()
    if not isinstance(value, _CLASSES[kind]):
        raise TypeError
    return {"float": float, "Device": mytorch.device}.get(kind, lambda same: same)(value)


def _spell(annotation: Any, where: str) -> str:
    origin, parts = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (typing.Union, types.UnionType):
        kinds = set(parts) - {type(None)}
        mark = "?" * (len(kinds) < len(parts))
        if kinds == {int, float, bool}:
            return f"Scalar{mark}"
        if len(kinds) == 1:
            return _spell(kinds.pop(), where) + mark
    if origin in (list, collections.abc.Sequence) and parts:
        return f"{_spell(parts[0], where)}[]"
    if annotation is _REQUIRED:
        raise ValueError(f"infer_schema(func): {where} must have a type annotation")
    if annotation not in _SPELLINGS:
        raise ValueError(f"infer_schema(func): {where} has unsupported type {annotation}")
    return _SPELLINGS[annotation]


def _spell_default(value: Any, where: str) -> str:
    if isinstance(value, (str, mytorch.device)):
        return f'"{value}"'
    if value is not None and not isinstance(value, (int, float, mytorch.dtype)):
        raise ValueError(f"infer_schema(func): {where} has an unsupported default, {value!r}")
    return str(value).removeprefix("torch.")


def infer_schema(
    prototype_function: Callable[..., Any],
    /,
    *,
    mutates_args: Iterable[str] | str,
    op_name: str | None = None,
) -> str:
    """A function's schema, from its annotations. `mutates_args="unknown"` means every tensor."""
    signature = inspect.signature(prototype_function, eval_str=True, locals={"torch": mytorch})
    if isinstance(mutates_args, str) and mutates_args != "unknown":
        raise ValueError(f'mutates_args must list names, or be "unknown", not "{mutates_args}"')
    mutated = set() if isinstance(mutates_args, str) else set(mutates_args)
    if missing := mutated - signature.parameters.keys():
        raise ValueError(f"infer_schema(func): mutates_args names {missing}, which func lacks")
    items = []
    for index, (name, parameter) in enumerate(signature.parameters.items()):
        where = f"Parameter {name}"
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            raise ValueError(f"infer_schema(func): {where} takes any number of arguments")
        if parameter.kind == parameter.KEYWORD_ONLY and "*" not in items:
            items.append("*")
        kind = _spell(parameter.annotation, where)
        if name in mutated and not kind.startswith("Tensor"):
            raise ValueError(f"infer_schema(func): {where} is in mutates_args, but is a {kind}")
        if name in mutated or mutates_args == "unknown":
            kind = kind.replace("Tensor", f"Tensor(a{index}!)")
        has_default = parameter.default is not _REQUIRED
        default = f"={_spell_default(parameter.default, where)}" if has_default else ""
        items.append(f"{kind} {name}{default}")
    returns = signature.return_annotation
    if returns is None or typing.get_origin(returns) is tuple:
        result = f"({', '.join(_spell(part, 'Return') for part in typing.get_args(returns))})"
    else:
        result = _spell(returns, "Return")
    return f"{op_name or ''}({', '.join(items)}) -> {result}"
