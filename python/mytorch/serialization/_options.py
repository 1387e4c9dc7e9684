"""Settings of `save` and `load` that hold for the whole process."""

import mmap
import os

_compute_crc32 = True
_mmap_flags = mmap.MAP_PRIVATE


def get_crc32_options() -> bool:
    """Whether `save` writes a checksum for each record."""
    return _compute_crc32


def set_crc32_options(compute_crc32: bool) -> None:
    """With False, `save` is faster and writes zero checksums, so damage goes unnoticed."""
    global _compute_crc32
    _compute_crc32 = bool(compute_crc32)


def get_default_mmap_options() -> int:
    """The flags with which `load(mmap=True)` maps a file."""
    return _mmap_flags


class set_default_mmap_options:
    """With `mmap.MAP_SHARED`, writes to tensors from `load(mmap=True)` reach the file.

    As a context, it puts the former flags back at the end.
    """

    def __init__(self, flags: int) -> None:
        global _mmap_flags
        if flags not in (mmap.MAP_PRIVATE, mmap.MAP_SHARED):
            raise ValueError(f"flags must be mmap.MAP_PRIVATE or mmap.MAP_SHARED, not {flags}")
        self._former, _mmap_flags = _mmap_flags, flags

    def __enter__(self) -> None:
        return None

    def __exit__(self, *details: object) -> None:
        set_default_mmap_options(self._former)


def maps_shared() -> bool:
    return _mmap_flags == mmap.MAP_SHARED


def resolve_weights_only(given: bool | None, has_pickle_module: bool) -> bool:
    """The environment can force the allowlist on, or change the default to off."""
    names = ("TORCH_FORCE_WEIGHTS_ONLY_LOAD", "TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD")
    on, off = (os.environ.get(name, "").lower() in ("1", "y", "yes", "true") for name in names)
    if on and off:
        raise RuntimeError(f"Only one of {names[0]} and {names[1]} may be set")
    restricted = on or (not (off or has_pickle_module) if given is None else bool(given))
    if restricted and has_pickle_module:
        raise RuntimeError("Can not safely load weights when explicit pickle_module is specified")
    return restricted
