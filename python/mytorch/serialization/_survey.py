"""Reads a pickle without importing or running anything that it names."""

import copyreg
from typing import Any

from mytorch.storage import STORAGE_CLASSES

from ._files import Damaged
from ._pickling import StorageId, is_source_record, read_storage_id
from ._restricted import SizedUnpickler

_STORAGE_CLASSES = {f"torch.{cls.__name__}": cls for cls in STORAGE_CLASSES.values()}


def _absorb(*args: Any) -> None:
    return None


class _TakesItems(type):
    __setitem__ = _absorb


class _Anything(metaclass=_TakesItems):
    """Stands for every class, function and object that a pickle names or builds."""

    __setstate__ = append = extend = add = staticmethod(_absorb)

    def __new__(cls, /, *args: Any, **kwargs: Any) -> Any:
        return cls


class Survey(SizedUnpickler):
    """The `names` and `storages` that the next pickle refers to, and its `value` if it is plain."""

    def __init__(self, file: Any) -> None:
        super().__init__(file, encoding="latin1")
        self.names: set[str] = set()
        self.storages: dict[str, StorageId] = {}
        try:
            self.value = self.load()
        except (Damaged, NotImplementedError, OSError):
            raise
        except Exception as error:
            raise Damaged(f"a pickle in it cannot be read: {error!r}") from error

    def find_class(self, module: str, name: str) -> Any:
        path = f"{'builtins' if module == '__builtin__' else module}.{name}"
        self.names.add(path)
        real = _STORAGE_CLASSES.get(path)
        return type(name, (_Anything,), {"dtype": real.dtype}) if real else _Anything

    def get_extension(self, code: int) -> None:
        """The standard method would put a stand-in into pickle's cache, or use a real class."""
        self.find_class(*copyreg._inverted_registry[code])  # type: ignore[attr-defined]
        self.append(_Anything)  # type: ignore[attr-defined]

    def persistent_load(self, fields: Any) -> Any:
        if not is_source_record(fields):
            wanted = read_storage_id(fields)
            self.storages.setdefault(wanted.key, wanted)
        return _Anything
