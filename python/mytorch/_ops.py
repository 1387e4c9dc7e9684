"""The objects under `mytorch.ops`: namespaces hold packets, and packets hold overloads."""

import functools
import types
from collections.abc import Callable, Iterator
from typing import Any

import mytorch
from mytorch import _C

# What `library` has defined, by "namespace::name" and then by overload.
defined: dict[str, dict[str, "OpOverload"]] = {}


def _overriders(args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Any]:
    """The arguments, with lists spread, if one of them or a mode takes the call over."""
    given = (*args, *kwargs.values())
    flat = [
        item for each in given for item in (each if isinstance(each, (list, tuple)) else [each])
    ]
    return [*flat, None] if _C._has_torch_function(flat) else []


def find(dotted: str) -> Any:
    """The packet "namespace.name", or the overload "namespace.name.overload". Pickles name this."""
    return functools.reduce(getattr, dotted.split("."), mytorch.ops)


class _Operator:
    """What packets and overloads share. There is one object of each name."""

    _path: str
    _run: Callable[..., Any]

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if overriders := _overriders(args, kwargs):
            return _C._handle_torch_function(self, overriders, args, kwargs)
        return self._run(*args, **kwargs)

    def __str__(self) -> str:
        return self._path

    def __reduce__(self) -> Any:
        return find, (self._path,)


class OpOverload(_Operator):
    """One signature of an operator, such as `ops.aten.add.Tensor`."""

    def __init__(self, qualified: str, overload: str, run: Any, schema: Any = None) -> None:
        self.namespace, self._opname = qualified.split("::")
        self._overloadname, self._run, self._schema = overload, run, schema
        self.__name__ = f"{self._opname}.{overload}"
        self._path = f"{self.namespace}.{self.__name__}"

    @property
    def overloadpacket(self) -> "OpOverloadPacket":
        return find(f"{self.namespace}.{self._opname}")

    def name(self) -> str:
        return f"{self.namespace}::{self.__name__}".removesuffix(".default")

    def __repr__(self) -> str:
        return (
            f"<OpOverload(op='{self.namespace}.{self._opname}', overload='{self._overloadname}')>"
        )


class OpOverloadPacket(_Operator):
    """An operator. Calling it runs the first overload that takes the arguments."""

    def __init__(self, namespace: str, name: str, builtin: Callable[..., Any] | None) -> None:
        self.__name__, self._builtin = name, builtin
        self._path, self._qualified_op_name = f"{namespace}.{name}", f"{namespace}::{name}"

    def overloads(self) -> list[str]:
        return ["default"] if self._builtin else list(defined.get(self._qualified_op_name, ()))

    def _run(self, /, *args: Any, **kwargs: Any) -> Any:
        if self._builtin:
            return self._builtin(*args, **kwargs)
        overloads = [getattr(self, name) for name in self.overloads()]
        for overload in overloads:
            if len(overloads) == 1 or overload._schema.accepts(args, kwargs):
                return overload._run(*args, **kwargs)
        got = ", ".join([*(type(arg).__name__ for arg in args), *(f"{key}=" for key in kwargs)])
        schemas = "".join(f"\n * {overload._schema}" for overload in overloads)
        raise RuntimeError(f"no overload of {self._qualified_op_name} takes ({got}):{schemas}")

    def __getattr__(self, name: str) -> OpOverload:
        if self._builtin and not name.startswith("_"):
            # The function tells its overloads apart by itself, so every name means the same.
            return vars(self).setdefault(
                name, OpOverload(self._qualified_op_name, name, self._builtin)
            )
        if name not in defined.get(self._qualified_op_name, ()):
            raise AttributeError(f"The underlying op of '{self}' has no overload name '{name}'")
        return defined[self._qualified_op_name][name]

    def __repr__(self) -> str:
        return f"<OpOverloadPacket(op='{self}')>"


class _OpNamespace:
    def __init__(self, name: str) -> None:
        self.__name__ = name
        self._packets: dict[str, OpOverloadPacket] = {}

    def __getattr__(self, name: str) -> OpOverloadPacket:
        if name.startswith("__"):
            raise AttributeError(f"'_OpNamespace' object has no attribute '{name}'")
        is_defined = bool(defined.get(f"{self.__name__}::{name}"))
        builtin = _aten_function(name) if self.__name__ == "aten" and not is_defined else None
        if not (is_defined or builtin):
            raise AttributeError(
                f"'_OpNamespace' '{self.__name__}' object has no attribute '{name}'"
            )
        if name not in self._packets:
            self._packets[name] = OpOverloadPacket(self.__name__, name, builtin)
        return self._packets[name]

    def __iter__(self) -> Iterator[str]:
        prefix = f"{self.__name__}::"
        names = (name for name, overloads in defined.items() if overloads)
        return (name.removeprefix(prefix) for name in names if name.startswith(prefix))


def _slice(self: Any, dim: int = 0, start: Any = None, end: Any = None, step: int = 1) -> Any:
    self.size(dim)  # checks it
    return self[(slice(None),) * (dim % self.ndim) + (slice(start, end, step),)]


# Operators that have no function or method of the same name and parameters.
_ADAPTERS: dict[str, Callable[..., Any]] = {
    "_log_softmax": lambda x, dim, widen: x.log_softmax(dim, mytorch.float32 if widen else None),
    "_softmax": lambda x, dim, widen: x.softmax(dim, mytorch.float32 if widen else None),
    "_to_copy": lambda x, **options: x.to(**options, copy=True),
    "_unsafe_view": lambda x, size: x.view(size),
    "alias": lambda x: x[...],
    "einsum": lambda equation, tensors: mytorch.einsum(equation, *tensors),
    "index": lambda x, indices: x[tuple(slice(None) if i is None else i for i in indices)],
    "slice": _slice,
    "sym_numel": lambda x: x.numel(),
    "sym_size": lambda x, *dim: x.size(*dim),
    "sym_stride": lambda x, *dim: x.stride(*dim),
}


@functools.cache
def _aten_function(name: str) -> Callable[..., Any] | None:
    if name in _ADAPTERS:
        return _ADAPTERS[name]
    family, _, member = name.partition("_")
    if family in ("linalg", "special", "fft"):
        return getattr(getattr(mytorch, family), member, None)
    for space in (_C._functions, _C.TensorBase, _C._nn):
        function = getattr(space, name, None)
        if isinstance(function, (types.BuiltinFunctionType, types.MethodDescriptorType)):
            return function
    return None
