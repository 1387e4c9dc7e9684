"""Modules that hold other modules, or parameters, like a list or a dict."""

import itertools
import operator
from collections import OrderedDict
from collections.abc import ItemsView, Iterable, Iterator, KeysView, Mapping, ValuesView
from typing import Any, TypeVar

from mytorch import Tensor
from mytorch.nn.parameter import Parameter

from .module import Module, _block

__all__ = ["ModuleDict", "ModuleList", "ParameterDict", "ParameterList", "Sequential"]

M = TypeVar("M", bound=Module)


def _position(index: Any, length: int) -> int:
    if not -length <= operator.index(index) < length:
        raise IndexError(f"index {index} is out of range for length {length}")
    return operator.index(index) % length


def _require_iterable(values: Any, method: str, wanted: str = "an iterable") -> None:
    if isinstance(values, Tensor) or not isinstance(values, Iterable):
        raise TypeError(f"{method} should be called with {wanted}, but got {type(values).__name__}")


def _pairs(source: Any, owner: str) -> list[tuple[Any, Any]]:
    """The items of what `update` was given."""
    _require_iterable(source, f"{owner}.update", "an iterable of key/value pairs")
    if isinstance(source, Mapping | ModuleDict | ParameterDict):
        return list(source.items())
    pairs = list(source)
    for number, pair in enumerate(pairs):
        label = f"{owner} update sequence element #{number}"
        if not isinstance(pair, Iterable):
            raise TypeError(f"{label} should be Iterable; is {type(pair).__name__}")
        if (length := len(list(pair))) != 2:
            raise ValueError(f"{label} has length {length}; 2 is required")
    return pairs


def _renumber(container: Module, children: list[Module]) -> None:
    container._modules = {str(number): child for number, child in enumerate(children)}


def _delete(container: Module, index: int | slice) -> None:
    children = list(container._modules.values())
    del children[index if isinstance(index, slice) else _position(index, len(children))]
    _renumber(container, children)


def _insert(container: Module, index: int, module: Module) -> None:
    children = list(container._modules.values())
    if not -len(children) <= index <= len(children):
        raise IndexError(f"Index out of range: {index} for length {len(children)}")
    children.insert(index, module)
    _renumber(container, children)


def _append_all(container: M, modules: Iterable[Module]) -> M:
    for module in list(modules):
        container.add_module(str(len(container._modules)), module)
    return container


class Sequential(Module):
    """Calls its modules in order, each on the result of the one before.

    Takes the modules, or one `OrderedDict` that names them.
    """

    def __init__(self, *args: Any) -> None:
        super().__init__()
        is_named = len(args) == 1 and isinstance(args[0], OrderedDict)
        for name, module in args[0].items() if is_named else enumerate(args):
            self.add_module(str(name), module)

    def forward(self, input: Any) -> Any:
        for layer in self:
            input = layer(input)
        return input

    def __len__(self) -> int:
        return len(self._modules)

    def __iter__(self) -> Iterator[Module]:
        return iter(self._modules.values())

    def _name_at(self, index: int) -> str:
        return next(itertools.islice(self._modules, _position(index, len(self)), None))

    def __getitem__(self, idx: int | slice) -> Any:
        if isinstance(idx, slice):
            return type(self)(OrderedDict([*self._modules.items()][idx]))
        return self._modules[self._name_at(idx)]

    def __setitem__(self, idx: int, module: Module) -> None:
        setattr(self, self._name_at(idx), module)

    def __delitem__(self, idx: int | slice) -> None:
        _delete(self, idx)

    def append(self: M, module: Module) -> M:
        """Adds a module at the end, and returns this container."""
        return _append_all(self, [module])

    def extend(self: M, sequential: Iterable[Module]) -> M:
        """Adds the modules at the end, and returns this container."""
        for module in list(sequential):
            self.append(module)
        return self

    def insert(self: M, index: int, module: Module) -> M:
        """Puts a module before that index, and renumbers those after it."""
        if not isinstance(module, Module):
            raise AssertionError(f"module should be of type: {Module}, not {type(module)}")
        _insert(self, index, module)
        return self

    def pop(self, key: int | slice) -> Any:
        """Removes and returns a module or a slice, and renumbers the rest."""
        removed = self[key]
        del self[key]
        return removed

    def __add__(self, other: "Sequential") -> "Sequential":
        return Sequential(*self).__iadd__(other)

    def __iadd__(self: M, other: "Sequential") -> M:
        if not isinstance(other, Sequential):
            raise ValueError(
                f"add operator supports only objects of Sequential class, not {type(other)}"
            )
        return _append_all(self, other)

    def __mul__(self, other: int) -> "Sequential":
        return Sequential(*self).__imul__(other)

    __rmul__ = __mul__

    def __imul__(self: M, other: int) -> M:
        if not isinstance(other, int):
            raise TypeError(f"unsupported operand type(s) for *: {type(self)} and {type(other)}")
        if other < 1:
            raise ValueError(f"Non-positive multiplication factor {other} for {type(self)}")
        return _append_all(self, [*self._modules.values()] * (other - 1))


class ModuleList(Module):
    """A list whose modules are registered."""

    def __init__(self, modules: Iterable[Module] | None = None) -> None:
        super().__init__()
        if modules is not None:
            self.extend(modules)

    def __len__(self) -> int:
        return len(self._modules)

    def __iter__(self) -> Iterator[Module]:
        return iter(self._modules.values())

    def _get_abs_string_index(self, idx: int) -> str:
        return str(_position(idx, len(self._modules)))

    def __getitem__(self, idx: int | slice) -> Any:
        if isinstance(idx, slice):
            return type(self)([*self._modules.values()][idx])
        return self._modules[self._get_abs_string_index(idx)]

    def __setitem__(self, idx: int, module: Module) -> None:
        setattr(self, self._get_abs_string_index(idx), module)

    def __delitem__(self, idx: int | slice) -> None:
        _delete(self, idx)

    def append(self: M, module: Module) -> M:
        """Adds a module at the end, and returns this container."""
        return _append_all(self, [module])

    def extend(self: M, modules: Iterable[Module]) -> M:
        """Adds the modules at the end, and returns this container."""
        _require_iterable(modules, "ModuleList.extend")
        return _append_all(self, modules)

    def insert(self, index: int, module: Module) -> None:
        """Puts a module before that index, and renumbers those after it."""
        if module is not None and not isinstance(module, Module):
            raise TypeError(f"{type(module).__name__} is not a Module subclass")
        _insert(self, index, module)

    def pop(self, key: int | slice) -> Any:
        """Removes and returns a module or a slice, and renumbers the rest."""
        removed = self[key]
        del self[key]
        return removed

    def __add__(self, other: Iterable[Module]) -> "ModuleList":
        return ModuleList([*self, *other])

    def __iadd__(self: M, modules: Iterable[Module]) -> M:
        return self.extend(modules)

    def __repr__(self) -> str:
        """Shows a run of modules that look alike once."""
        entries, first = [], 0
        for text, run in itertools.groupby(map(repr, self)):
            count = len(list(run))
            span = f"({first}-{first + count - 1}): {count} x" if count > 1 else f"({first}):"
            entries.append(f"{span} {text}")
            first += count
        return _block(self._get_name(), entries) if entries else f"{self._get_name()}()"


class ModuleDict(Module):
    """A dict whose modules are registered, in the order of insertion."""

    def __init__(self, modules: Any = None) -> None:
        super().__init__()
        if modules is not None:
            self.update(modules)

    def __len__(self) -> int:
        return len(self._modules)

    def __iter__(self) -> Iterator[str]:
        return iter(self._modules)

    def __contains__(self, key: str) -> bool:
        return key in self._modules

    def __getitem__(self, key: str) -> Any:
        return self._modules[key]

    def __setitem__(self, key: str, module: Module) -> None:
        self.add_module(key, module)

    def __delitem__(self, key: str) -> None:
        del self._modules[key]

    def keys(self) -> KeysView[str]:
        """The keys, in order."""
        return self._modules.keys()

    def values(self) -> ValuesView[Module]:
        """The values, in the order of their keys."""
        return self._modules.values()

    def items(self) -> ItemsView[str, Module]:
        """The (key, value) pairs, in order."""
        return self._modules.items()

    def update(self, modules: Any) -> None:
        """Adds or replaces entries, from a mapping or from pairs."""
        for key, module in _pairs(modules, "ModuleDict"):
            self[key] = module

    def pop(self, key: str) -> Module:
        """Removes the entry of this key, and returns its value."""
        removed = self[key]
        del self[key]
        return removed

    def clear(self) -> None:
        """Removes every entry."""
        self._modules.clear()


def _as_parameter(value: Any) -> Any:
    is_plain_tensor = isinstance(value, Tensor) and not isinstance(value, Parameter)
    return Parameter(value) if is_plain_tensor else value


def _describe(items: Iterable[tuple[Any, Any]], kind_of: Any) -> str:
    def describe(value: Any) -> str:
        if not isinstance(value, Tensor):
            return f"Object of type: {type(value).__name__}"
        size = "x".join(map(str, value.size()))
        place = f" ({value.device})" if value.is_cuda else ""
        role = "Parameter" if isinstance(value, Parameter) else "Tensor"
        return f"{role} containing: [{kind_of(value)} of size {size}{place}]"

    return "\n".join(f"  ({key}): {describe(value)}" for key, value in items)


class ParameterList(Module):
    """A list whose tensors are registered as parameters. It may hold other objects too."""

    def __init__(self, values: Iterable[Any] | None = None) -> None:
        super().__init__()
        self._size = 0
        if values is not None:
            self.extend(values)

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, idx: int | slice) -> Any:
        if isinstance(idx, slice):
            return type(self)().extend([*self][idx])
        return getattr(self, str(_position(idx, len(self))))

    def __setitem__(self, idx: int, param: Any) -> None:
        setattr(self, str(_position(idx, len(self))), _as_parameter(param))

    def append(self: M, value: Any) -> M:
        """Adds a value at the end. A tensor becomes a parameter."""
        setattr(self, str(self._size), _as_parameter(value))
        self._size += 1
        return self

    def extend(self: M, values: Iterable[Any]) -> M:
        """Adds the values at the end. Tensors become parameters."""
        _require_iterable(values, "ParameterList.extend")
        for value in list(values):
            self.append(value)
        return self

    def __iadd__(self: M, parameters: Iterable[Any]) -> M:
        return self.extend(parameters)

    def extra_repr(self) -> str:
        return _describe(enumerate(self), operator.attrgetter("dtype"))

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        raise RuntimeError("ParameterList should not be called.")


class ParameterDict(Module):
    """A dict whose tensors are registered as parameters. It may hold other objects too.

    As in PyTorch, the keys of a plain dict are added in sorted order.
    """

    def __init__(self, parameters: Any = None) -> None:
        super().__init__()
        self._keys: dict[str, None] = {}
        if parameters is not None:
            self.update(parameters)

    def _key_to_attr(self, key: str) -> str:
        if not isinstance(key, str):
            raise TypeError(
                f"{key!r} cannot be used as a key of a ParameterDict as it is not a string"
            )
        return key

    def __len__(self) -> int:
        return len(self._keys)

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __reversed__(self) -> Iterator[str]:
        return reversed(self._keys)

    def __contains__(self, key: str) -> bool:
        return key in self._keys

    def __getitem__(self, key: str) -> Any:
        return getattr(self, self._key_to_attr(key))

    def __setitem__(self, key: str, value: Any) -> None:
        setattr(self, self._key_to_attr(key), _as_parameter(value))
        self._keys[key] = None

    def __delitem__(self, key: str) -> None:
        del self._keys[key]
        delattr(self, self._key_to_attr(key))

    def keys(self) -> KeysView[str]:
        """The keys, in order."""
        return self._keys.keys()

    def values(self) -> Iterator[Any]:
        """The values, in the order of their keys."""
        return map(self.__getitem__, self)

    def items(self) -> Iterator[tuple[str, Any]]:
        """The (key, value) pairs, in order."""
        return zip(self, self.values())

    def get(self, key: str, default: Any = None) -> Any:
        """The value of this key, or the default."""
        if key in self:
            return self[key]
        return default

    def setdefault(self, key: str, default: Any = None) -> Any:
        """The value of this key, after adding the default if there is none."""
        self[key] = self.get(key, default)
        return self[key]

    def update(self, parameters: Any) -> None:
        """Adds or replaces entries, from a mapping or from pairs."""
        pairs = _pairs(parameters, "ParameterDict")
        if isinstance(parameters, Mapping) and not isinstance(parameters, OrderedDict):
            pairs.sort(key=operator.itemgetter(0))
        for key, value in pairs:
            self[key] = value

    def pop(self, key: str) -> Any:
        """Removes the entry of this key, and returns its value."""
        removed = self[key]
        del self[key]
        return removed

    def popitem(self) -> tuple[str, Any]:
        """Removes and returns the last (key, value) pair."""
        if not self._keys:
            raise KeyError("popitem(): dictionary is empty")
        last = next(reversed(self))
        return last, self.pop(last)

    def clear(self) -> None:
        """Removes every entry."""
        while self._keys:
            self.popitem()

    def copy(self) -> "ParameterDict":
        """A new container of the same parameters, which are shared."""
        return ParameterDict(self)

    def fromkeys(self, keys: Iterable[str], default: Any = None) -> "ParameterDict":
        """A new container in which every key has the one value."""
        return ParameterDict(OrderedDict.fromkeys(keys, default))

    def __or__(self, other: Any) -> "ParameterDict":
        return self.copy().__ior__(other)

    def __ror__(self, other: Any) -> "ParameterDict":
        return ParameterDict(other).__ior__(self)

    def __ior__(self: M, other: Any) -> M:
        self.update(other)
        return self

    def extra_repr(self) -> str:
        return _describe(self.items(), lambda tensor: tensor.type())

    def __call__(self, input: Any) -> Any:
        raise RuntimeError("ParameterDict should not be called.")
