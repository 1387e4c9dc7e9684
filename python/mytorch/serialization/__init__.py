# mypy: implicit-reexport
"""`save` and `load`, in PyTorch's file formats. docs/saving.md describes them."""

import io
import os
import pickle
from typing import Any

from mytorch import _C

from . import _allowlist, _archive, _legacy, _options
from ._allowlist import add_safe_globals, clear_safe_globals, get_safe_globals, safe_globals
from ._files import Window, opened_for_reading, opened_for_writing
from ._options import (
    get_crc32_options,
    get_default_mmap_options,
    set_crc32_options,
    set_default_mmap_options,
)
from ._pickling import Loading, Saving, default_restore_location
from ._survey import Survey

DEFAULT_PROTOCOL = 2


class SourceChangeWarning(Warning):
    """For programs that filter it. It is never issued: `load` does not compare sources."""


def save(
    obj: object,
    f: Any,
    pickle_module: Any = pickle,
    pickle_protocol: int = DEFAULT_PROTOCOL,
    _use_new_zipfile_serialization: bool = True,
    _disable_byteorder_record: bool = False,
) -> None:
    """Writes `obj` to a path or a binary file. A path keeps its old contents if this fails."""
    saving = Saving(obj, pickle_module, pickle_protocol, legacy=not _use_new_zipfile_serialization)
    with opened_for_writing(f) as file:
        if _use_new_zipfile_serialization:
            _archive.write(file, saving, byteorder=not _disable_byteorder_record)
        else:
            _legacy.write(file, saving)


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
    if mmap and not isinstance(f, (str, os.PathLike)):
        raise ValueError(f"f must be a file path in order to use the mmap argument, not {type(f)}")
    restricted = _options.resolve_weights_only(weights_only, pickle_module is not None)
    loading = Loading(map_location, pickle_module or pickle, restricted, pickle_load_args)
    with opened_for_reading(f, "r+b" if mmap and _options.maps_shared() else "rb") as opened:
        file = Window.rest_of(opened)
        if _archive.is_archive(file):
            return _archive.read(file, loading, bool(mmap))
        if mmap:
            raise RuntimeError(f"mmap can only be used with files in the zip format, unlike {f}")
        return _legacy.read(file, loading)


def get_unsafe_globals_in_checkpoint(f: Any) -> list[str]:
    """The names in a checkpoint that the allowlist lacks. Nothing in the file is run."""
    with opened_for_reading(f) as opened:
        file = Window.rest_of(opened)
        if _archive.is_archive(file):
            found = Survey(io.BytesIO(_archive.Records(file).read("data.pkl")))
        else:
            _, found = _legacy.survey(file)
        file.finish(0)
    return sorted(name for name in found.names if not _allowlist.is_allowed(name))


def _get_layout(name: str) -> _C.layout:
    """PyTorch's pickles name this function."""
    return {str(layout): layout for layout in (_C.strided, _C.sparse_coo)}[name]
