"""A set of ranks that communicate, and the options that its methods take."""

import dataclasses
from collections.abc import Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Any

import mytorch
from mytorch import Tensor

from ._backends import Backend, BackendConfig
from ._exchange import Exchange
from ._mpi.exchange import MpiExchange
from ._nccl.exchange import NcclExchange
from ._reduce_op import ReduceOp
from ._stores import Store
from ._work import Work, seconds_of

if TYPE_CHECKING:
    from ._mpi.channel import Channel


@dataclasses.dataclass
class _Options:
    """The reduction, the root and the timeout, for a method of `ProcessGroup`."""

    reduceOp: Any = ReduceOp.SUM
    rootRank: int = 0
    timeout: timedelta | None = None
    asyncOp: bool = True


AllreduceOptions = AllreduceCoalescedOptions = AllToAllOptions = BarrierOptions = _Options
BroadcastOptions = GatherOptions = ReduceOptions = ReduceScatterOptions = ScatterOptions = _Options


def _only(tensors: Any) -> Any:
    if isinstance(tensors, Tensor):
        return tensors
    if len(tensors) != 1:
        raise ValueError(f"each rank gives one tensor, or one list of them, not {len(tensors)}")
    return tensors[0]


def _one_list(tensors: Sequence[Any]) -> Any:
    return tensors if not tensors or isinstance(tensors[0], Tensor) else _only(tensors)


class ProcessGroup:
    """`init_process_group` and `new_group` make these. Its methods take ranks of the group."""

    def __init__(
        self,
        ranks: list[int],
        rank: int,
        backend: str,
        timeout: timedelta,
        channel: "Channel | None",
        store: Store | None,
    ) -> None:
        self._ranks, self._rank, self._backend = ranks, rank, backend
        self._config = BackendConfig(backend)
        self._channel, self._store = channel, store
        self._nccl: Any = None
        self._closed = False
        self.group_name, self.group_desc = "0", "default_pg"
        self.bound_device_id: mytorch.device | None = None
        self.set_timeout(timeout)

    def rank(self) -> int:
        """This process's rank in the group."""
        return self._rank

    def size(self) -> int:
        """The number of its ranks."""
        return len(self._ranks)

    def name(self) -> str:
        """The name of its backend."""
        return self._get_backend_name()

    def _get_backend_name(self) -> str:
        return next(iter(self._config.device_backend_map.values()))

    @property
    def _device_types(self) -> list[mytorch.device]:
        return [mytorch.device(kind) for kind in self._config.device_backend_map]

    def get_group_store(self) -> Store:
        """The store at which its ranks met."""
        if self._store is None:
            raise RuntimeError("this group has no store: it was started by MPI, or is destroyed")
        return self._store

    def set_timeout(self, timeout: timedelta) -> None:
        """Sets how long each later operation may take."""
        self._seconds = seconds_of(timeout) or float("inf")
        self._timeout = timeout

    def _own_device(self) -> mytorch.device:
        """Where its barriers and objects go."""
        if "cpu" in self._config.device_backend_map:
            return mytorch.device("cpu")
        return self.bound_device_id or mytorch.device("cuda", mytorch.cuda.current_device())

    def _exchange(self, device: mytorch.device, peer: int | None = None) -> Exchange:
        """`peer` is the other end of a lone message."""
        if self._closed:
            raise ValueError("Invalid process group: it has been destroyed")
        backend = self._config.device_backend_map.get(device.type)
        if backend is None:
            raise RuntimeError(
                f"No backend type associated with device type {device.type}: this group has "
                f"{self._config}"
            )
        if backend == Backend.NCCL:
            return NcclExchange(self._nccl, device, self._seconds, peer)
        assert self._channel is not None
        return MpiExchange(self._channel, self._seconds)

    def _close(self, reason: str, patience: float) -> None:
        self._closed, self._store = True, None
        for transport in filter(None, (self._nccl, self._channel)):
            transport.close(reason, patience)

    def shutdown(self) -> None:
        """Lets what is under way end, and frees the communicators."""
        self._close("its process group was destroyed", self._seconds)

    def abort(self) -> None:
        """Fails what is under way, and frees the communicators."""
        self._close("its process group was aborted", 0)

    def __reduce__(self) -> Any:
        raise TypeError("cannot pickle a ProcessGroup: it belongs to this process")

    def _run(self, name: str, opts: Any, *args: Any, **kwargs: Any) -> Work:
        from . import distributed_c10d

        usual, limit = self._timeout, getattr(opts, "timeout", None)
        self.set_timeout(limit or usual)
        try:
            function = getattr(distributed_c10d, name)
            return function(*args, group=self, async_op=True, **kwargs)
        finally:
            self.set_timeout(usual)

    def allreduce(self, tensors: Any, opts: Any = ReduceOp.SUM) -> Work:
        """Starts `distributed.all_reduce`."""
        return self._run("all_reduce", opts, _only(tensors), getattr(opts, "reduceOp", opts))

    def allreduce_coalesced(self, tensors: list[Tensor], opts: Any = ReduceOp.SUM) -> Work:
        """Starts `distributed.all_reduce_coalesced`."""
        from ._collectives import start_all_reduce

        op = getattr(opts, "reduceOp", opts)
        return start_all_reduce("all_reduce_coalesced", self, tensors, op)

    def broadcast(self, tensors: Any, opts: Any = 0) -> Work:
        """Starts `distributed.broadcast`."""
        root = getattr(opts, "rootRank", opts)
        return self._run("broadcast", opts, _only(tensors), group_src=root)

    def reduce(self, tensors: Any, opts: Any = 0, op: Any = ReduceOp.SUM) -> Work:
        """Starts `distributed.reduce`."""
        op, root = getattr(opts, "reduceOp", op), getattr(opts, "rootRank", opts)
        return self._run("reduce", opts, _only(tensors), op=op, group_dst=root)

    def allgather(self, output_tensors: Any, input_tensors: Any, opts: Any = None) -> Work:
        """Starts `distributed.all_gather`."""
        return self._run("all_gather", opts, _one_list(output_tensors), _only(input_tensors))

    def all_gather_single(self, output: Tensor, input: Tensor, opts: Any = None) -> Work:
        """Starts `distributed.all_gather_into_tensor`."""
        return self._run("all_gather_into_tensor", opts, output, input)

    def gather(self, output_tensors: Any, input_tensors: Any, opts: Any = 0) -> Work:
        """Starts `distributed.gather`."""
        parts, root = _one_list(output_tensors), getattr(opts, "rootRank", opts)
        return self._run("gather", opts, _only(input_tensors), parts, group_dst=root)

    def scatter(self, output_tensors: Any, input_tensors: Any, opts: Any = 0) -> Work:
        """Starts `distributed.scatter`."""
        parts, root = _one_list(input_tensors), getattr(opts, "rootRank", opts)
        return self._run("scatter", opts, _only(output_tensors), parts, group_src=root)

    def reduce_scatter(self, outputs: Any, inputs: Any, opts: Any = ReduceOp.SUM) -> Work:
        """Starts `distributed.reduce_scatter`."""
        op = getattr(opts, "reduceOp", opts)
        return self._run("reduce_scatter", opts, _only(outputs), _one_list(inputs), op)

    def reduce_scatter_single(self, output: Tensor, input: Tensor, opts: Any = None) -> Work:
        """Starts `distributed.reduce_scatter_tensor`."""
        op = getattr(opts, "reduceOp", opts or ReduceOp.SUM)
        return self._run("reduce_scatter_tensor", opts, output, input, op)

    def alltoall(self, output_tensors: Any, input_tensors: Any, opts: Any = None) -> Work:
        """Starts `distributed.all_to_all`."""
        return self._run("all_to_all", opts, output_tensors, input_tensors)

    def all_to_all_single(
        self,
        output: Tensor,
        input: Tensor,
        output_split_sizes: Any,
        input_split_sizes: Any,
        opts: Any = None,
    ) -> Work:
        """Starts `distributed.all_to_all_single`."""
        splits = output_split_sizes, input_split_sizes
        return self._run("all_to_all_single", opts, output, input, *splits)

    _allgather_base, _reduce_scatter_base = all_gather_single, reduce_scatter_single
    alltoall_base = all_to_all_single

    def barrier(self, opts: Any = None) -> Work:
        """Starts `distributed.barrier`."""
        return self._run("barrier", opts)

    def monitored_barrier(self, timeout: Any = None, wait_all_ranks: bool = False) -> None:
        """Runs `distributed.monitored_barrier`."""
        from ._collectives import monitored_barrier

        monitored_barrier(self, timeout, wait_all_ranks)

    def _message(self, name: str, tensors: Any, peer: int | None, tag: int) -> Work:
        from ._point_to_point import start_message

        return start_message(name, self, _only(tensors), peer, tag)

    def send(self, tensors: Any, dstRank: int, tag: int) -> Work:
        """Starts an `isend`."""
        return self._message("send", tensors, dstRank, tag)

    def recv(self, tensors: Any, srcRank: int, tag: int) -> Work:
        """Starts an `irecv`."""
        return self._message("recv", tensors, srcRank, tag)

    def recv_anysource(self, tensors: Any, tag: int) -> Work:
        """Starts an `irecv` from any rank."""
        return self._message("recv", tensors, None, tag)
