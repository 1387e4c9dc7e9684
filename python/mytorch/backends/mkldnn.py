"""oneDNN, which runs large products and convolutions on the CPU, and its switches."""

import contextlib
import sys
from collections.abc import Iterator
from types import ModuleType, SimpleNamespace
from typing import Any

from mytorch import _C

enabled: bool  # while it is off, mytorch's own kernels and OpenBLAS do the work

# These need no action: the CPU's kernels are always deterministic, and use full precision.
deterministic = False
allow_tf32: bool | None = None
fp32_precision = "none"
matmul, conv, rnn = (SimpleNamespace(fp32_precision="none") for _ in range(3))


class _Mkldnn(ModuleType):
    @property
    def enabled(self) -> bool:
        return _C._allow_onednn()

    @enabled.setter
    def enabled(self, value: bool) -> None:
        _C._allow_onednn(bool(value))


_module = sys.modules[__name__]
_module.__class__ = _Mkldnn
_FLAGS = ("enabled", "deterministic", "allow_tf32", "fp32_precision")


def is_available() -> bool:
    """Whether this build has oneDNN."""
    return bool(_C._build_info()["oneDNN"])


def is_acl_available() -> bool:
    """False: mytorch does not use the Arm Compute Library."""
    return False


def set_flags(
    _enabled: bool | None = None,
    _deterministic: bool | None = None,
    _allow_tf32: bool | None = None,
    _fp32_precision: str | None = "none",
) -> tuple[Any, ...]:
    """Sets those that are not None, and returns all as they were."""
    before = tuple(getattr(_module, name) for name in _FLAGS)
    for name, value in zip(_FLAGS, (_enabled, _deterministic, _allow_tf32, _fp32_precision)):
        if value is not None:
            setattr(_module, name, value)
    return before


@contextlib.contextmanager
def flags(
    enabled: bool = False,
    deterministic: bool = False,
    allow_tf32: bool = True,
    fp32_precision: str = "none",
) -> Iterator[None]:
    """Sets every switch for a block. Note that `enabled` is False unless it is given."""
    before = set_flags(enabled, deterministic, allow_tf32, fp32_precision)
    try:
        yield
    finally:
        for name, value in zip(_FLAGS, before):
            setattr(_module, name, value)
