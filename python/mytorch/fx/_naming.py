"""Names for nodes, and for the functions that they call."""

import builtins
import functools
import keyword
import re
from typing import Any

import mytorch

_RESERVED = {*keyword.kwlist, *vars(builtins), "self", "torch", "device", "inf", "nan"}


class Namespace:
    """Hands out distinct Python identifiers."""

    def __init__(self) -> None:
        self.taken: set[str] = set()
        self._last_suffix: dict[str, int] = {}

    def claim(self, wish: str) -> str:
        name = re.sub(r"[^0-9a-zA-Z_]+", "_", wish) or "_unnamed"
        name = f"_{name}" if name[0].isdigit() else name
        numbered = re.fullmatch(r"(.+)_(\d+)", name)
        stem = numbered[1] if numbered else name
        while name in self.taken or name in _RESERVED:
            suffix = max(self._last_suffix.get(stem, 0), int(numbered[2]) if numbered else 0) + 1
            self._last_suffix[stem] = suffix
            name = f"{stem}_{suffix}"
        self.taken.add(name)
        return name


def name_for_target(target: Any) -> str:
    """What a node that calls or reads `target` is called, before any suffix."""
    name = target if isinstance(target, str) else _own_name(target)
    if name.startswith("__") and name.endswith("__"):
        name = name[2:-2]
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()


def _own_name(function: Any) -> str:
    return getattr(function, "__name__", type(function).__name__)


@functools.cache
def _public_paths() -> dict[int, tuple[Any, str]]:
    """Each entry holds its function, so that the id stays its own."""
    spaces = {f"torch.{name}": getattr(mytorch, name) for name in ("linalg", "special", "fft")}
    spaces |= {"torch.nn.functional": mytorch.nn.functional, "torch": mytorch}
    return {
        id(value): (value, f"{prefix}.{name}")
        for prefix, space in spaces.items()
        for name, value in vars(space).items()
        if callable(value) and _own_name(value) == name
    }


def public_path(function: Any) -> str | None:
    """How programs spell a function of this library, such as 'torch.cat'."""
    if isinstance(function, (mytorch._ops.OpOverload, mytorch._ops.OpOverloadPacket)):
        return f"torch.ops.{function}"
    if id(function) in _public_paths():
        return _public_paths()[id(function)][1]
    name = _own_name(function)  # the lazily imported ones may be missing from the table
    return f"torch.{name}" if vars(mytorch).get(name) is function else None


def qualified_name(function: Any) -> str:
    module = getattr(function, "__module__", None) or type(function).__module__
    module = "operator" if module == "_operator" else module
    return public_path(function) or f"{module}.{_own_name(function)}"


def type_text(annotation: Any) -> str:
    if isinstance(annotation, type) and not hasattr(annotation, "__origin__"):
        return qualified_name(annotation).removeprefix("builtins.")
    return repr(annotation)


def fetch(root: Any, path: str) -> Any:
    """The attribute at a dotted path."""
    return functools.reduce(getattr, path.split("."), root)
