"""Classes that differ only in a few attributes, such as the rank, are made from tables."""

from typing import Any

RANKS = (1, 2, 3)


def define(namespace: dict[str, Any], name: str, *bases: type, **attributes: Any) -> None:
    """Adds a class to the module whose `globals()` are given, and to its `__all__`."""
    described = {"__module__": namespace["__name__"], "__doc__": bases[0].__doc__}
    namespace[name] = type(name, bases, described | attributes)
    namespace.setdefault("__all__", []).append(name)


def check_source(cls: type, mod: object, kind: Any) -> None:
    if not isinstance(mod, kind):
        wanted = " or ".join(k.__name__ for k in (kind if isinstance(kind, tuple) else (kind,)))
        raise AssertionError(
            f"{cls.__name__}.from_float only works for {wanted}, not {type(mod).__name__}"
        )
