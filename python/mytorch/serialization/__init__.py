"""`save` and `load`, in PyTorch's file formats. docs/saving.md describes them."""

import os
import pickle
from typing import Any

from mytorch import _C

from . import _archive, _legacy
from ._allowlist import add_safe_globals, clear_safe_globals, get_safe_globals, safe_globals
from ._files import opened_for_reading, opened_for_writing
from ._pickling import Loading, Saving, default_restore_location

DEFAULT_PROTOCOL = 2


def save(
    obj: object,
    f: Any,
    pickle_module: Any = pickle,
    pickle_protocol: int = DEFAULT_PROTOCOL,
    _use_new_zipfile_serialization: bool = True,
) -> None:
    """Writes `obj` to a path or a binary file. A path keeps its old contents if this fails."""
    saving = Saving(obj, pickle_module, pickle_protocol, legacy=not _use_new_zipfile_serialization)
    with opened_for_writing(f) as file:
        (_archive if _use_new_zipfile_serialization else _legacy).write(file, saving)


def load(
    f: Any,
    map_location: Any = None,
    pickle_module: Any = None,
    *,
    weights_only: bool | None = None,
    mmap: bool | None = None,
    **pickle_load_args: Any,
) -> Any:
    """Reads what `save` or PyTorch wrote, and checks its sizes and checksums.

    Only tensors, plain containers and the classes given to `add_safe_globals` are built, unless
    `weights_only=False`, which lets the file run any code. With `mmap`, tensors are read from the
    file as they are used, and their data is not checked.
    """
    if weights_only and pickle_module is not None:
        raise RuntimeError("Can not safely load weights when explicit pickle_module is specified")
    if mmap and not isinstance(f, (str, os.PathLike)):
        raise ValueError(f"f must be a file path in order to use the mmap argument, not {type(f)}")
    restricted = pickle_module is None if weights_only is None else weights_only
    loading = Loading(map_location, pickle_module or pickle, restricted, pickle_load_args)
    with opened_for_reading(f) as file:
        if _archive.is_archive(file):
            return _archive.read(file, loading, bool(mmap))
        if mmap:
            raise RuntimeError(f"mmap can only be used with files in the zip format, unlike {f}")
        return _legacy.read(file, loading)


def _get_layout(name: str) -> _C.layout:
    """PyTorch's pickles name this function."""
    return {str(layout): layout for layout in (_C.strided, _C.sparse_coo)}[name]
