"""cuDNN, which runs convolutions and 16-bit attention on a GPU, and its switches."""

import contextlib
import sys
from collections.abc import Iterator
from types import ModuleType

import mytorch
from mytorch import _C, _switches

from . import _properties

enabled: bool
benchmark: bool  # time the candidates for each new convolution, and keep the fastest
benchmark_limit: int  # how many of them; 0 for all
deterministic: bool
allow_tf32: bool
fp32_precision: str  # of convolutions, RNNs and matrix products, unless they have their own


class _Cudnn(ModuleType):
    enabled = _properties.switch("cudnn")
    benchmark = _properties.switch("cudnn_benchmark")
    benchmark_limit = _properties.switch("cudnn_benchmark_limit", int)
    deterministic = _properties.switch("cudnn_deterministic")
    allow_tf32 = _properties.allows_tf32("conv", "rnn")
    fp32_precision = _properties.precision("cuda")


class _Convolutions:
    fp32_precision = _properties.precision("conv")


class _Recurrences:
    fp32_precision = _properties.precision("rnn")


conv, rnn = _Convolutions(), _Recurrences()
_module = sys.modules[__name__]
_module.__class__ = _Cudnn
_FLAGS = (
    "enabled",
    "benchmark",
    "benchmark_limit",
    "deterministic",
    "allow_tf32",
    "fp32_precision",
)


def version() -> int | None:
    """As 91901 for 9.19.1, or None if there is no cuDNN or no GPU for it."""
    return (mytorch.cuda.is_available() and _C._cudnn_version()) or None


def is_available() -> bool:
    """Whether cuDNN can be used in this process."""
    return version() is not None


def is_acceptable(tensor: mytorch.Tensor) -> bool:
    """Whether cuDNN is switched on and serves the tensor's device and dtype."""
    dtypes = (mytorch.float16, mytorch.bfloat16, mytorch.float32, mytorch.float64)
    return _module.enabled and tensor.is_cuda and tensor.dtype in dtypes and is_available()


def set_flags(
    _enabled: bool | None = None,
    _benchmark: bool | None = None,
    _benchmark_limit: int | None = None,
    _deterministic: bool | None = None,
    _allow_tf32: bool | None = None,
    _fp32_precision: str | None = "none",
) -> tuple[bool, bool, int, bool, bool, str]:
    """Sets those that are not None, and returns all as they were."""
    before = tuple(getattr(_module, name) for name in _FLAGS)
    precisions = _switches.fp32_precisions("cuda", "conv", "rnn")
    values = (_enabled, _benchmark, _benchmark_limit, _deterministic, _allow_tf32, _fp32_precision)
    try:
        for name, value in zip(_FLAGS, values, strict=True):
            if value is not None:
                setattr(_module, name, value)
    except Exception:
        _restore(before, precisions)
        raise
    return before


def _restore(before: tuple[object, ...], precisions: dict[str, str]) -> None:
    for name, value in zip(_FLAGS, before, strict=True):
        setattr(_module, name, value)
    _switches.restore_fp32_precisions(precisions)  # reading them lost which were inherited


@contextlib.contextmanager
def flags(
    enabled: bool = False,
    benchmark: bool = False,
    benchmark_limit: int = 10,
    deterministic: bool = False,
    allow_tf32: bool = True,
    fp32_precision: str = "none",
) -> Iterator[None]:
    """Sets every switch for a block. Note that `enabled` is False unless it is given."""
    precisions = _switches.fp32_precisions("cuda", "conv", "rnn")
    allow_tf32 = allow_tf32 and fp32_precision != "ieee"
    before = set_flags(
        enabled, benchmark, benchmark_limit, deterministic, allow_tf32, fp32_precision
    )
    try:
        yield
    finally:
        _restore(before, precisions)
