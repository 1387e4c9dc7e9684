"""Sizes during a trace: numbers that record their arithmetic."""

import math
import operator
from collections.abc import Callable
from typing import Any

import mytorch
from mytorch import Tensor
from mytorch.fx import Node

from ._marks import state


class Symbol:
    """Not an int subclass, since `0.5 * size` and `range(size)` would then go unnoticed."""

    __slots__ = ("node", "recorder", "value")

    def __init__(self, recorder: Any, value: Any, node: Node) -> None:
        self.recorder, self.value, self.node = recorder, value, node

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self.value)

    def _read(self, kind: str) -> Any:
        if state.tracer is self.recorder:
            self.recorder.warn_constant(f"Converting a tensor's size to a Python {kind}", kind)
        return self.value

    def __bool__(self) -> bool:
        return bool(self._read("boolean"))

    def __int__(self) -> int:
        return int(self._read("integer"))

    def __index__(self) -> int:
        return operator.index(self._read("integer"))

    def __float__(self) -> float:
        return float(self._read("float"))

    def __hash__(self) -> int:
        return hash(self.value)

    def __repr__(self) -> str:
        return repr(self.value)

    def __format__(self, spec: str) -> str:
        return format(self.value, spec)

    def __reduce__(self) -> Any:
        return type(self.value), (self.value,)

    def _size_of(self, items: tuple[Any, ...]) -> Any:
        """What `Size(items)` gives when this is one of them."""
        checked = mytorch.Size(map(plain, items))
        return SymbolicSize(items) if state.tracer is self.recorder else checked

    def as_tensor(self) -> Any:
        if state.tracer is not self.recorder:
            return mytorch.tensor(self.value)
        return self.recorder.call(mytorch.tensor, (self,), {})

    def __getattr__(self, name: str) -> Any:
        """Under PyTorch's tracer a size is a tensor, and programs call its methods."""
        if name.startswith("_") or not hasattr(Tensor, name):
            return getattr(self.value, name)
        return getattr(self.as_tensor(), name)

    def __divmod__(self, other: Any) -> tuple[Any, Any]:
        return self // other, self % other


def plain(value: Any) -> Any:
    return value.value if type(value) is Symbol else value


def _arithmetic(function: Callable[..., Any], reflected: bool = False) -> Callable[..., Any]:
    def method(self: Symbol, *others: Any) -> Any:
        if not all(isinstance(other, (int, float)) for other in others):
            return NotImplemented
        args = (*others, self) if reflected else (self, *others)
        if state.tracer is not self.recorder:  # it has outlived its trace
            return function(*map(plain, args))
        return self.recorder.call(function, args, {})

    return method


for _name in "add sub mul truediv floordiv mod pow lshift rshift and or xor".split():
    _function = getattr(operator, f"__{_name}__")
    setattr(Symbol, f"__{_name}__", _arithmetic(_function))
    setattr(Symbol, f"__r{_name}__", _arithmetic(_function, reflected=True))
for _name in "eq ne lt le gt ge neg pos abs".split():
    setattr(Symbol, f"__{_name}__", _arithmetic(getattr(operator, _name)))
for _function in (math.floor, math.ceil, math.trunc, round):
    setattr(Symbol, f"__{_function.__name__}__", _arithmetic(_function))


class SymbolicSize(tuple[Any, ...]):
    """A Size that can hold symbols."""

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return mytorch.Size

    def __getitem__(self, index: Any) -> Any:
        part = tuple.__getitem__(self, index)
        return SymbolicSize(part) if type(index) is slice else part

    def __add__(self, other: Any) -> Any:
        return SymbolicSize(tuple.__add__(self, other))

    def __radd__(self, other: Any) -> Any:
        return SymbolicSize((*other, *self)) if isinstance(other, tuple) else NotImplemented

    def __repr__(self) -> str:
        return f"torch.Size({list(self)})"

    def __reduce__(self) -> Any:
        return mytorch.Size, (tuple(map(plain, self)),)

    def numel(self) -> Any:
        return math.prod(self)
