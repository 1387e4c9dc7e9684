"""What a file may name when it is loaded with `weights_only=True`."""

import codecs
import collections
import pickle
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from mytorch import _C
from mytorch.storage import STORAGE_CLASSES

from . import _names

_PYTHON: dict[str, Any] = {
    "collections.OrderedDict": collections.OrderedDict,
    "collections.Counter": collections.Counter,
    "_codecs.encode": lambda text, encoding: (
        codecs.latin_1_encode(text)[0] if encoding == "latin1" else _refuse(encoding)
    ),
    **{f"builtins.{cls.__name__}": cls for cls in (set, frozenset, bytes, bytearray, complex)},
}
_REBUILDERS = (
    "tensor",
    "tensor_v2",
    "tensor_v3",
    "qtensor",
    "parameter",
    "parameter_with_state",
    "meta_tensor_no_storage",
)
_CONSTANTS = (
    "strided",
    "contiguous_format",
    "preserve_format",
    "channels_last",
    "channels_last_3d",
    *("qint8", "quint8", "qint32"),
    *(name for name, value in vars(_C).items() if isinstance(value, _C.qscheme)),
)
_TORCH = {
    *(f"torch.{name}" for name in ("Tensor", "Size", "device", *_C._dtypes, *_CONSTANTS)),
    *(f"torch.{cls.__name__}" for cls in STORAGE_CLASSES.values()),
    *(f"torch._utils._rebuild_{name}" for name in _REBUILDERS),
    "torch._tensor._rebuild_from_type_v2",
    "torch.nn.parameter.Parameter",
    "torch.serialization._get_layout",
    "torch.storage.TypedStorage",
    "torch.storage.UntypedStorage",
    "torch.Generator",
    "torch._C.Generator",
}
_added: list[Any] = []


def _refuse(encoding: object) -> bytes:
    raise pickle.UnpicklingError(f"Weights only load failed: unexpected encoding {encoding!r}")


def add_safe_globals(safe_globals: Iterable[Any]) -> None:
    """Lets files name these classes and functions. An item may be a pair of one and its name."""
    _added.extend(item for item in safe_globals if item not in _added)


def get_safe_globals() -> list[Any]:
    """What `add_safe_globals` has allowed, without the built-in list."""
    return list(_added)


def clear_safe_globals() -> None:
    """Forgets what `add_safe_globals` has allowed. The built-in list stays."""
    _added.clear()


@contextmanager
def safe_globals(safe_globals: Iterable[Any]) -> Iterator[None]:
    """Like `add_safe_globals`, until the block ends."""
    new = [item for item in safe_globals if item not in _added]
    add_safe_globals(new)
    try:
        yield
    finally:
        _added[:] = [item for item in _added if item not in new]


def _names_of(item: Any) -> tuple[Any, set[str]]:
    if isinstance(item, tuple):
        return item[0], {item[1]}
    module, name = item.__module__, item.__qualname__
    stored = _names.stored_module(module, name) if _names.is_ours(module) else module
    return item, {f"{module}.{name}", f"{stored}.{name}"}


def is_allowed(path: str) -> bool:
    return path in _PYTHON or path in _TORCH or any(path in _names_of(item)[1] for item in _added)


def find_allowed(module: str, name: str) -> Any:
    path = f"{'builtins' if module == '__builtin__' else module}.{name}"
    if path in _PYTHON:
        return _PYTHON[path]
    if path in _TORCH:
        return _names.find(*path.rsplit(".", 1))
    for found, names in map(_names_of, _added):
        if path in names:
            return found
    raise pickle.UnpicklingError(
        f"Weights only load failed: GLOBAL {path} was not an allowed global. If you trust it, call "
        f"serialization.add_safe_globals([{name}]); if you trust the whole file, pass "
        "weights_only=False, which lets it run any code."
    )
