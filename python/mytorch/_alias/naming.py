"""Under the alias, classes say that they live in `torch`, while pickles go on saying `mytorch`.

Libraries recognise classes by `__module__`. A pickle that named `torch` would not open without
the alias, or worse, would open as a mixture of PyTorch's objects and ours.
"""

import copyreg
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

_IMMUTABLE_TYPE = 1 << 8


class _AliasName(str):
    """A `__module__`. Protocols from 4 on pickle it as an object, so it chooses what to write."""

    __slots__ = ()

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return str, (own_name(self),)

    def __copy__(self) -> str:
        return self

    def __deepcopy__(self, memo: object) -> str:
        return self


def own_name(module: str) -> str:
    """What a `__module__` would be without the alias."""
    return f"my{module}" if isinstance(module, _AliasName) else module


class Reference:
    """Stands for a class or function in older protocols, which write `__module__` as text."""

    def __init__(self, target: Any) -> None:
        self.target = target

    def __call__(self, *args: Any) -> Any:
        return self.target(*map(dereference, args))

    def __reduce__(self) -> tuple[Any, ...]:
        from pkgutil import resolve_name

        return resolve_name, (f"{own_name(self.target.__module__)}:{self.target.__qualname__}",)


def dereference(value: Any) -> Any:
    return value.target if type(value) is Reference else value


def _refer(value: Any) -> Any:
    renamed = isinstance(value, type) and isinstance(value.__module__, _AliasName)
    return Reference(value) if renamed else value


def _with_references(reduced: Any) -> Any:
    if isinstance(reduced, str):
        return reduced
    function, args, *rest = reduced
    function, args = _refer(function), tuple(map(_refer, args))
    if function is copyreg.__newobj__ and type(args[0]) is Reference:  # type: ignore[attr-defined]
        function = Reference(function)  # or the pickler would insist on a class
    return function, args, *rest


def _wrap_reduce(cls: Any) -> None:
    own: Callable[..., Any] | None = vars(cls).get("__reduce_ex__")

    def __reduce_ex__(self: Any, protocol: int) -> Any:
        reduced = own(self, protocol) if own else super(cls, self).__reduce_ex__(protocol)
        return reduced if protocol >= 4 else _with_references(reduced)

    if getattr(cls.__reduce_ex__, "__module__", None) != __name__:
        cls.__reduce_ex__ = __reduce_ex__


def _is_renamed(member: object, module: ModuleType) -> bool:
    if isinstance(member, type):
        return not member.__flags__ & _IMMUTABLE_TYPE
    # Modes that skip initialisation know these functions by their module.
    return isinstance(member, FunctionType) and module.__name__ == "mytorch.nn.init"


def rename_members(module: ModuleType) -> None:
    if module.__name__.startswith("mytorch._alias"):
        return
    for member in list(vars(module).values()):
        if _is_renamed(member, module) and str(member.__module__).partition(".")[0] == "mytorch":
            member.__module__ = _AliasName(member.__module__.removeprefix("my"))
            if isinstance(member, type) and not issubclass(member, type):
                _wrap_reduce(member)
