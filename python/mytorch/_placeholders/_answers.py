"""The placeholders that have a true answer while their features are absent."""

import dataclasses
import enum
from collections.abc import Callable
from typing import NoReturn, TypeVar

import mytorch
from mytorch import _not_yet

_T = TypeVar("_T")


def _no(*subject: object) -> bool:
    return False


is_in_onnx_export = _no
is_fake = is_traceable_wrapper_subclass = _no


def _advice(*args: object, **kwargs: object) -> None:
    """Speaks to an exporter or a usage log. Neither is ever running."""


register_custom_op_symbolic = _log_api_usage_once = _advice


def _get_tracing_state() -> bool | None:
    return mytorch.jit.is_tracing() or None


def _mark(marked: _T) -> _T:
    """Tells an exporter how to treat a function, which here runs as it is."""
    return marked


def parse_args(*descriptors: str) -> Callable[[_T], _T]:
    return _mark


_DEFAULT_SPARSE_BLOCK_SIZE = 128
_TensorMeta = type(mytorch.Tensor)


class Placement:
    """Says how a DTensor would lie over its ranks. Libraries make these as they are imported."""

    def is_shard(self, dim: int | None = None) -> bool:
        return isinstance(self, Shard) and dim in (None, self.dim)

    def is_replicate(self) -> bool:
        return isinstance(self, Replicate)

    def is_partial(self, reduce_op: str | None = None) -> bool:
        return isinstance(self, Partial) and reduce_op in (None, self.reduce_op)


@dataclasses.dataclass(frozen=True)
class Replicate(Placement):
    pass


@dataclasses.dataclass(frozen=True)
class Shard(Placement):
    dim: int


@dataclasses.dataclass(frozen=True)
class _StridedShard(Placement):
    dim: int
    split_factor: int


@dataclasses.dataclass(frozen=True)
class Partial(Placement):
    reduce_op: str = "sum"


def _get_accelerator() -> mytorch.device:
    return mytorch.accelerator.current_accelerator() or mytorch.device("cpu")


DispatchKey = enum.Enum(
    "DispatchKey", "CPU CUDA Meta Autograd AutocastCPU AutocastCUDA AutocastXPU"
)


def DispatchKeySet(key: DispatchKey) -> frozenset[DispatchKey]:
    return frozenset({key})


class _AbsentDType:
    """Serves as a key in libraries' tables. No tensor has it."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __repr__(self) -> str:
        return f"torch.{self._name}"

    def __getattr__(self, name: str) -> NoReturn:
        raise _not_yet.NotYetError(_not_yet.message(vars(self).get("_name", "")), name=name)


float8_e4m3fnuz, float8_e5m2fnuz, float8_e8m0fnu, float4_e2m1fn_x2 = map(
    _AbsentDType, ("float8_e4m3fnuz", "float8_e5m2fnuz", "float8_e8m0fnu", "float4_e2m1fn_x2")
)
