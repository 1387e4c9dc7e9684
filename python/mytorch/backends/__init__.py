# mypy: implicit-reexport
"""What each back end offers on this machine, and the switches that steer it."""

import contextlib
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import TYPE_CHECKING, Any

from mytorch import _not_yet, _switches

from . import _properties, cpu, cuda, cudnn, mps

if TYPE_CHECKING:
    from . import cusparselt, mha, mkl, mkldnn, nnpack, openmp, opt_einsum, quantized


fp32_precision: str  # what every more specific `fp32_precision` follows while it is "none"


class _Backends(ModuleType):
    fp32_precision = _properties.precision("generic")


sys.modules[__name__].__class__ = _Backends


if not TYPE_CHECKING:  # a type checker would accept any name

    def __getattr__(name: str) -> Any:
        """The rarer back ends are imported at first use."""
        return _not_yet.find(__name__, name)


@contextlib.contextmanager
def flags(fp32_precision: str = "none") -> Iterator[None]:
    """Sets `fp32_precision` for a block."""
    before = _switches.fp32_precisions("generic")
    _switches.set_fp32_precision("generic", fp32_precision)
    try:
        yield
    finally:
        _switches.restore_fp32_precisions(before)
