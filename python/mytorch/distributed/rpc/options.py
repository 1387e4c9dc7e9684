"""The settings of `init_rpc`."""

import enum
import operator
from collections.abc import Iterable, Mapping
from typing import Any

import mytorch

from .constants import DEFAULT_INIT_METHOD, DEFAULT_NUM_WORKER_THREADS, DEFAULT_RPC_TIMEOUT_SEC

__all__ = ["BackendType", "RpcBackendOptions", "TensorPipeRpcBackendOptions"]


class BackendType(enum.Enum):
    """The one backend has PyTorch's name, and is MPI."""

    TENSORPIPE = enum.auto()


def _gpu(name: Any) -> mytorch.device:
    device = mytorch.device("cuda", name) if isinstance(name, int) else mytorch.device(name)
    if device.type != "cuda" or device.index is None:
        raise ValueError(f"`set_devices` expect a list of CUDA devices with indices, got {device}")
    return device


class RpcBackendOptions:
    """Where the workers meet, and how many seconds a call may take."""

    def __init__(
        self, rpc_timeout: float = DEFAULT_RPC_TIMEOUT_SEC, init_method: str = DEFAULT_INIT_METHOD
    ) -> None:
        if not rpc_timeout >= 0:
            raise RuntimeError(f"RPC Timeout must be non-negative, got {rpc_timeout}")
        self.rpc_timeout, self.init_method = float(rpc_timeout), init_method


class TensorPipeRpcBackendOptions(RpcBackendOptions):
    """`device_maps[name]` says which GPU of that worker takes the tensors of each GPU here."""

    def __init__(
        self,
        *,
        num_worker_threads: int = DEFAULT_NUM_WORKER_THREADS,
        rpc_timeout: float = DEFAULT_RPC_TIMEOUT_SEC,
        init_method: str = DEFAULT_INIT_METHOD,
        device_maps: Mapping[str, Mapping[Any, Any]] | None = None,
        devices: Iterable[Any] | None = None,
        _transports: Any = None,
        _channels: Any = None,
    ) -> None:
        super().__init__(rpc_timeout, init_method)
        if operator.index(num_worker_threads) < 1:
            raise RuntimeError(f"num_worker_threads must be positive, got {num_worker_threads}")
        if _transports is not None or _channels is not None:
            raise NotImplementedError("MPI chooses RPC's transport: omit _transports and _channels")
        self.num_worker_threads = num_worker_threads
        self.device_maps: dict[str, dict[mytorch.device, mytorch.device]] = {}
        for name, device_map in (device_maps or {}).items():
            self.set_device_map(name, device_map)
        self.set_devices(devices or ())

    def set_device_map(self, to: str, device_map: Mapping[Any, Any]) -> None:
        """Adds pairs of GPUs, ours and theirs, to the map for the worker `to`."""
        merged = dict(self.device_maps.get(to, {}))
        for ours, theirs in device_map.items():
            if merged.setdefault(_gpu(ours), _gpu(theirs)) != _gpu(theirs):
                raise ValueError(
                    f"`set_device_map` only supports 1-to-1 mapping, trying to map {ours} to "
                    f"{theirs} and {merged[_gpu(ours)]}"
                )
        if len(set(merged.values())) < len(merged):
            raise ValueError(f"`set_device_map` only supports 1-to-1 mapping, got {merged}")
        self.device_maps[to] = merged

    def set_devices(self, devices: Iterable[Any]) -> None:
        """The GPUs whose streams the futures of calls order, besides those of the maps."""
        self.devices = [_gpu(each) for each in devices]
