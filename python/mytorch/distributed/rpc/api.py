"""Joining, calling and leaving."""

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from typing import Any

import mytorch
from mytorch.futures import Future

from .._errors import DistStoreError
from .._stores import PrefixStore, Store
from ..rendezvous import rendezvous
from . import _agent, _references
from ._agent import Agent, WorkerInfo, current
from ._references import RRef
from .constants import DEFAULT_SHUTDOWN_TIMEOUT, UNSET_RPC_TIMEOUT
from .options import BackendType, RpcBackendOptions, TensorPipeRpcBackendOptions

Worker = str | int | WorkerInfo

# Kept to the end: a worker that starts again sooner than rank 0 must find the same store.
_stores: dict[str, Store] = {}


def is_available() -> bool:
    """Whether this build has RPC."""
    return mytorch.distributed.is_available()


def _meet(store: Store, name: str, rank: int, world_size: int) -> list[WorkerInfo]:
    keys = [f"name of rank {each}" for each in range(world_size)]
    store.set(keys[rank], name)
    try:
        names = [each.decode() for each in store.multi_get(keys)]
    except DistStoreError as error:
        absent = [each for each, key in enumerate(keys) if not store.check([key])]
        seconds = store.timeout.total_seconds()
        raise DistStoreError(
            f"init_rpc timed out: ranks {absent} not there in {seconds} s"
        ) from error
    if len(set(names)) < world_size:
        twice = next(each for each in names if names.count(each) > 1)
        raise RuntimeError(f"RPC worker name {twice} is not unique: the names are {names}")
    return [WorkerInfo(each, index) for index, each in enumerate(names)]


def _gpus(store: Store, name: str, options: TensorPipeRpcBackendOptions) -> list[Any]:
    """Those that this worker has named, and those that the others' maps lead to."""
    key = f"gpus of {name}"
    theirs = store.get(key).decode().split() if store.check([key]) else []
    ours = [gpu for pairs in options.device_maps.values() for gpu in pairs]
    return [*options.devices, *ours, *theirs]


def init_rpc(
    name: str,
    backend: BackendType | None = None,
    rank: int = -1,
    world_size: int | None = None,
    rpc_backend_options: RpcBackendOptions | None = None,
) -> None:
    """Joins the other workers, and starts to serve their calls."""
    options = TensorPipeRpcBackendOptions() if rpc_backend_options is None else rpc_backend_options
    if backend is not None and not isinstance(backend, BackendType):
        raise TypeError(f"Argument backend must be a member of BackendType, not {backend!r}")
    if not isinstance(options, TensorPipeRpcBackendOptions):
        raise TypeError(
            "Argument rpc_backend_options must be an instance of RpcBackendOptions "
            f"(TensorPipeRpcBackendOptions), not {type(options).__name__}"
        )
    if not isinstance(name, str):
        raise TypeError(f"a worker's name must be a str, not {type(name).__name__}")
    if not re.fullmatch(r"[A-Za-z0-9_:-]{1,127}", name):
        raise RuntimeError(f"Worker name must match [A-Za-z0-9_:-]{{1,127}}, but got {name!r}")
    if _agent.active is not None:
        raise RuntimeError("RPC is already initialized")
    # A short limit for calls is not meant for the start, and 0 means none.
    timeout = timedelta(seconds=min(max(options.rpc_timeout or 1e8, 60.0), 1e8))
    size = -1 if world_size is None else world_size
    store, rank, size = next(rendezvous(options.init_method, rank, size, timeout=timeout))
    _stores[options.init_method] = store
    store = PrefixStore(f"rpc {store.add(f'rpc starts of rank {rank}', 1)}", store)
    for peer, pairs in options.device_maps.items():
        store.append(f"gpus of {peer}", "".join(f"{gpu} " for gpu in pairs.values()))
    workers = _meet(store, name, rank, size)
    agent = Agent(workers, rank, options, _gpus(store, name, options), _references.adopt)
    _agent.active = agent  # before it connects, as a call may arrive at once
    try:
        agent.connect(store, timeout)
    except BaseException:
        _agent.active = None
        raise


def shutdown(graceful: bool = True, timeout: float = DEFAULT_SHUTDOWN_TIMEOUT) -> None:
    """Stops RPC. If `graceful`, it first serves until all workers are here and no call is left."""
    agent = current()
    seconds = agent.seconds(timeout)
    try:
        if graceful:
            agent.wait_for_everybody(seconds)
    finally:
        _agent.active = None
        agent.close()


def get_worker_info(worker_name: str | None = None) -> WorkerInfo:
    """That of a worker, by default this one."""
    agent = current()
    return agent.find(agent.rank if worker_name is None else worker_name)


def get_rpc_timeout() -> float:
    """The seconds that a call may take, unless it has a timeout of its own."""
    return current().timeout


def rpc_async(
    to: Worker,
    func: Callable[..., Any],
    args: Sequence[Any] | None = None,
    kwargs: Mapping[str, Any] | None = None,
    timeout: float = UNSET_RPC_TIMEOUT,
) -> Future[Any]:
    """Has a worker call `func`, and returns a Future for the result. The arguments are copied."""
    return current().call(to, func, args, kwargs, timeout)


def rpc_sync(
    to: Worker,
    func: Callable[..., Any],
    args: Sequence[Any] | None = None,
    kwargs: Mapping[str, Any] | None = None,
    timeout: float = UNSET_RPC_TIMEOUT,
) -> Any:
    """Has a worker call `func`, and returns the result or raises the exception."""
    return rpc_async(to, func, args, kwargs, timeout).wait()


def remote(
    to: Worker,
    func: Callable[..., Any],
    args: Sequence[Any] | None = None,
    kwargs: Mapping[str, Any] | None = None,
    timeout: float = UNSET_RPC_TIMEOUT,
) -> RRef[Any]:
    """Has a worker call `func` and keep the result, and returns a reference to that at once."""
    return _references.create(current(), to, func, args, kwargs, timeout)
