"""The placeholders that have a true answer while nothing compiles, traces or communicates."""

import datetime
import enum
import os
from collections.abc import Callable
from typing import NoReturn, TypeVar

import mytorch
from mytorch import _not_yet

_T = TypeVar("_T")


def _no(*subject: object) -> bool:
    return False


is_in_onnx_export = _no
is_fake = is_traceable_wrapper_subclass = _no
is_available = is_initialized = is_gloo_available = is_mpi_available = is_nccl_available = _no


def is_torchelastic_launched() -> bool:
    return "TORCHELASTIC_RUN_ID" in os.environ


def _advice(*args: object, **kwargs: object) -> None:
    """Speaks to a compiler, a tracer, an exporter or a usage log. None is ever running."""


register_custom_op_symbolic = _log_api_usage_once = _get_tracing_state = _advice


def _mark(marked: _T) -> _T:
    """Tells a compiler how to treat a function, which in eager mode runs as it is."""
    return marked


def parse_args(*descriptors: str) -> Callable[[_T], _T]:
    return _mark


default_pg_timeout = datetime.timedelta(minutes=30)
_DEFAULT_SPARSE_BLOCK_SIZE = 128
_TensorMeta = type(mytorch.Tensor)


class group:
    WORLD = None  # until a process group is initialised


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
