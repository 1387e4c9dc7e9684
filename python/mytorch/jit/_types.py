"""Annotations as plain tuples, such as ("List", ("int",)), and checks of values against them."""

import builtins
import collections.abc
import enum
import math
import numbers
import operator
import types
import typing
from collections.abc import Callable
from typing import Any

import mytorch
from mytorch import Tensor

from ._marks import mark_of
from .annotations import _BroadcastingList

Type = tuple[Any, ...]

ANY: Type = ("Any",)
TENSOR: Type = ("Tensor",)
INFERRED: Type = ("Tensor (inferred)",)  # of a parameter without an annotation
NONE: Type = ("NoneType",)

_CLASSES: dict[str, Any] = {
    **{cls.__name__: cls for cls in (Tensor, int, float, complex, bool, str, type(None))},
    "Device": mytorch.device,
    "dtype": mytorch.dtype,
}
_KINDS = {cls: kind for kind, cls in _CLASSES.items()}
_is = builtins.isinstance


class Mismatch(Exception):
    pass


class Shape(list[Any]):
    """A list of scripted code that may have been a tuple, and still joins and equals tuples."""

    def __getitem__(self, index: Any) -> Any:
        part = super().__getitem__(index)
        return Shape(part) if type(index) is slice else part

    def __add__(self, other: Any) -> Any:
        return Shape([*self, *other])

    def __radd__(self, other: Any) -> Any:
        return Shape([*other, *self])

    def __eq__(self, other: Any) -> bool:
        return super().__eq__(list(other) if _is(other, tuple) else other)

    def __ne__(self, other: Any) -> bool:
        return super().__ne__(list(other) if _is(other, tuple) else other)

    def numel(self) -> int:
        return math.prod(self)


def is_named_tuple(cls: type) -> bool:
    return issubclass(cls, tuple) and hasattr(cls, "_fields")


def parse(annotation: Any, adopt: Callable[[type], Any] = lambda cls: cls) -> Type:
    """`adopt` gives what stands for a class of the program. What cannot be checked is Any."""
    origin, given = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
    if annotation is None:
        return NONE
    if origin is typing.Annotated and _is(given[1], _BroadcastingList):
        return ("BroadcastingList", parse(given[0])[1], given[1].length)
    if origin is typing.Annotated or (origin is typing.Final and given):
        return parse(given[0], adopt)
    items = [parse(item, adopt) for item in given]
    if origin is typing.Union or origin is types.UnionType:
        return ("Union", *items)
    if origin is list or origin is mytorch.Size:
        return ("List", *(items or [ANY]))
    if origin is dict:
        return ("Dict", *(items or [ANY, ANY]))
    if origin is tuple:
        return ("Tuple", *items) if given and ... not in given else ("Tuple...", *items, ANY)[:2]
    if not _is(origin, type) or origin is Any:
        return ANY
    if origin in _KINDS or issubclass(origin, Tensor):
        return (_KINDS.get(origin, "Tensor"),)
    if mark_of(origin) == "interface" or issubclass(origin, mytorch.nn.Module):
        return ANY
    return ("class", adopt(origin))


def of_example(value: Any) -> Type:
    """The type of a tensor, a number or a container of them."""
    if _is(value, (tuple, list)):  # a trace reads as many items as its example had
        return ("Tuple", *map(of_example, value))
    if _is(value, dict):
        return ("Dict", ANY, ANY)
    return TENSOR if _is(value, Tensor) else (_KINDS.get(type(value), "Any"),)


def text(wanted: Type) -> str:
    match wanted:
        case ("class", cls):
            return str(cls.__name__)
        case ("Union", item, ("NoneType",)):
            return f"Optional[{text(item)}]"
        case ("BroadcastingList", item, length):
            return f"BroadcastingList{length}[{text(item)}]"
        case ("Tuple...", item):
            return f"Tuple[{text(item)}, ...]"
    kind, *items = wanted
    return f"{kind}[{', '.join(map(text, items))}]" if items else kind


def matches(value: Any, wanted: Type) -> bool:
    """Whether the value has the type as it is."""
    match wanted:
        case ("Any",):
            return True
        case ("class", cls):
            return _is(value, cls)
        case ("Union", *options):
            return any(matches(value, option) for option in options)
        case ("List" | "BroadcastingList" | "Tuple..." as kind, item, *_):
            container = tuple if kind == "Tuple..." else list
            return _is(value, container) and all(matches(each, item) for each in value)
        case ("Tuple", *items):
            fits = _is(value, tuple) and len(value) == len(items)
            return fits and all(map(matches, value, items))
        case ("Dict", key, item):
            return _is(value, dict) and all(
                matches(k, key) and matches(v, item) for k, v in value.items()
            )
        case ("int",):
            return _is(value, int) and not _is(value, bool)
    return _is(value, _CLASSES.get(wanted[0], Tensor))


def isinstance(obj: Any, target_type: Any) -> bool:
    """The builtin, which also takes types such as `List[int]` and looks at the items."""
    if _is(target_type, tuple):
        return any(isinstance(obj, each) for each in target_type)
    if typing.get_origin(target_type) is None:
        return _is(obj, target_type)
    return matches(obj, parse(target_type))


def convert(value: Any, wanted: Type) -> Any:
    """The value as scripted code receives it, with containers copied. Raises Mismatch."""
    match wanted:
        case ("Union", *options):
            for option in sorted(options, key=lambda option: not matches(value, option)):
                try:
                    return convert(value, option)
                except Mismatch:
                    continue
        case ("BroadcastingList", item, length):
            whole = value if _is(value, (list, tuple)) else [value] * length
            return convert(whole, ("List", item))
        case ("List" | "Tuple..." as kind, item) if _is(value, (list, tuple, range)):
            return (Shape if kind == "List" else tuple)(convert(each, item) for each in value)
        case ("Tuple", *items) if _is(value, (list, tuple)) and len(value) == len(items):
            converted = tuple(map(convert, value, items))
            return type(value)(*converted) if is_named_tuple(type(value)) else converted
        case ("Dict", key, item) if _is(value, collections.abc.Mapping):
            return {convert(k, key): convert(v, item) for k, v in value.items()}
        case ("class", cls):
            return _as_instance(value, cls)
        case _ if matches(value, wanted):
            return value
        case (kind,):
            return _as_scalar(value, kind)
    raise Mismatch


def fit(value: Any, wanted: Type) -> Any:
    """As `convert`, within scripted code: what fits is not copied, and nothing is truncated."""
    if matches(value, wanted):
        return value
    if wanted == ("int",) and _is(value, Tensor) and value.is_floating_point():
        raise Mismatch
    return convert(value, wanted)


def passed(value: Any, wanted: Type) -> Any:
    """As `fit`, for an argument. A list or dict is not copied: the callee may write to it."""
    fitted = fit(value, wanted)
    return value if any(_is(value, cls) and _is(fitted, cls) for cls in (list, dict)) else fitted


def _as_scalar(value: Any, kind: str) -> Any:
    number = value.item() if _is(value, Tensor) and value.numel() == 1 else value
    if kind == "int" and _is(value, (mytorch.dtype, mytorch.layout, mytorch.memory_format)):
        return value  # TorchScript has these as integers
    if kind == "int" and number is not value:
        return int(number)
    if kind in ("int", "bool") and hasattr(number, "__index__") and not _is(number, Tensor):
        return _CLASSES[kind](operator.index(number))
    if kind in ("float", "complex") and _is(number, numbers.Real):
        return _CLASSES[kind](number)
    if kind == "Device" and _is(value, str):
        return mytorch.device(value)
    raise Mismatch


def _as_instance(value: Any, cls: Any) -> Any:
    """A scripted or loaded class takes the instances of the class whose name it has."""
    if _is(value, cls):
        return value
    if is_named_tuple(cls) and _is(value, tuple) and len(value) == len(cls._fields):
        return cls(*value)
    if cls.__name__ not in [base.__name__ for base in type(value).__mro__]:
        raise Mismatch
    if issubclass(cls, enum.Enum) and value.name in cls.__members__:
        return cls[value.name]
    if _is(value, (tuple, enum.Enum)):
        raise Mismatch
    return recast(value, cls) if cls.__name__ == type(value).__name__ else value


def recast(value: Any, cls: Any) -> Any:
    """A shallow copy that is of another class."""
    twin = cls.__new__(cls)
    vars(twin).update(vars(value))
    return twin
