"""Calls functions in other processes, over MPI. Workers trust each other: see docs/rpc.md."""

from typing import Any

from mytorch import _not_yet

from . import api, constants, functions, options
from ._agent import WorkerInfo
from ._references import PyRRef, RRef
from .api import (
    get_rpc_timeout,
    get_worker_info,
    init_rpc,
    is_available,
    remote,
    rpc_async,
    rpc_sync,
    shutdown,
)
from .options import BackendType, RpcBackendOptions, TensorPipeRpcBackendOptions

__all__ = [
    "BackendType",
    "PyRRef",
    "RRef",
    "RpcBackendOptions",
    "TensorPipeRpcBackendOptions",
    "WorkerInfo",
    "api",
    "constants",
    "functions",
    "get_rpc_timeout",
    "get_worker_info",
    "init_rpc",
    "is_available",
    "options",
    "remote",
    "rpc_async",
    "rpc_sync",
    "shutdown",
]


def __getattr__(name: str) -> Any:
    return _not_yet.find(__name__, name)
