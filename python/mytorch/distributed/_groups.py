"""Makes process groups, and destroys them."""

import collections
import itertools
import operator
import os
import re
import time
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import mytorch
from mytorch import _not_yet

from ._backends import Backend, BackendConfig
from ._errors import DistNetworkError
from ._mpi import joining, library
from ._mpi.channel import Channel
from ._nccl.communicator import Communicators
from ._process_group import ProcessGroup
from ._registry import GroupMember, _get_default_group, _pg_map, _rank_not_in_group, resolve
from ._stores import PrefixStore, Store
from ._work import seconds_of
from .constants import default_pg_nccl_timeout, default_pg_timeout
from .rendezvous import rendezvous


class _Counts:
    """What lets the ranks agree on names without talking."""

    def __init__(self) -> None:
        self.groups = 0
        self.by_ranks: collections.Counter[tuple[int, ...]] = collections.Counter()


_counts = _Counts()
_HANDOVER_SECONDS = 30.0


def _get_default_timeout(backend: str) -> timedelta:
    return default_pg_nccl_timeout if backend == Backend.NCCL else default_pg_timeout


def _uses(backend: str) -> tuple[bool, bool]:
    """Whether it needs MPI, and whether NCCL."""
    names = set(BackendConfig(backend).device_backend_map.values())
    return bool(names - {Backend.NCCL}), Backend.NCCL in names


def _bound_device(device_id: Any) -> mytorch.device | None:
    if device_id is None:
        return None
    device = mytorch.device("cuda", device_id) if isinstance(device_id, int) else device_id
    if not isinstance(device, mytorch.device) or device.type != "cuda" or device.index is None:
        raise ValueError(f"device_id must be an accelerator with an index, not {device_id!r}")
    if device.index >= mytorch.cuda.device_count():
        raise ValueError(
            f"device_id {device} is out of range: there are {mytorch.cuda.device_count()} GPUs"
        )
    return device


def _refuse_options(pg_options: Any) -> None:
    if pg_options is not None:
        raise NotImplementedError(_not_yet.message("pg_options"))


def _register(group: ProcessGroup, device: mytorch.device | None) -> None:
    group.bound_device_id = device
    if _uses(group._backend)[1]:
        group._nccl = Communicators(group._ranks, group._rank, group._store, group._channel)
        if device is not None:
            group._nccl.connect(device, group._seconds)
    _pg_map[group] = group._backend, group._store
    _counts.groups += 1


def _first_slurm_host(nodes: str) -> str:
    """From a list such as "gpu[07-09,12],big3"."""
    first = re.match(r"(?:[^,\[]|\[[^\]]*\])*", nodes)
    return re.sub(r"\[(\w+)[^\]]*\]", r"\1", first[0] if first else nodes)


def _launcher_place() -> tuple[int, int] | None:
    for pair in (
        ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
        ("PMI_RANK", "PMI_SIZE"),
        ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
        ("SLURM_PROCID", "SLURM_NTASKS"),
    ):
        if all(name in os.environ for name in pair):
            return int(os.environ[pair[0]]), int(os.environ[pair[1]])
    return None


def _complete_address(url: str, rank: int, size: int) -> tuple[str, int, int]:
    """Fills in from mpiexec's or Slurm's variables what PyTorch's own do not say."""
    place, variables = _launcher_place(), os.environ
    if place is None:
        return url, rank, size
    reads_variables = url.startswith("env://")
    if rank == -1 and "rank=" not in url and not (reads_variables and "RANK" in variables):
        rank = place[0]
    if size == -1 and "size=" not in url and not (reads_variables and "WORLD_SIZE" in variables):
        size = place[1]
    nodes = variables.get("SLURM_STEP_NODELIST") or variables.get("SLURM_JOB_NODELIST")
    if url == "env://" and nodes and not {"MASTER_ADDR", "MASTER_PORT"} <= variables.keys():
        step = int(variables.get("SLURM_JOB_ID", 0)) * 16 + int(variables.get("SLURM_STEP_ID", 0))
        host = variables.get("MASTER_ADDR") or _first_slurm_host(nodes)
        url = f"tcp://{host}:{variables.get('MASTER_PORT') or 15000 + step % 15000}"
        rank = int(variables["RANK"]) if rank == -1 else rank
        size = int(variables["WORLD_SIZE"]) if size == -1 else size
    return url, rank, size


def _is_left_to_mpi(url: str, backend: str) -> bool:
    """Whether there is no address to meet at, so that MPI says who the ranks are."""
    if url != "env://" or {"MASTER_ADDR", "MASTER_PORT"} <= os.environ.keys():
        return False
    if joining.has_launcher():
        return library.is_installed() or _launcher_place() is None
    return backend == Backend.MPI and _launcher_place() is None and "RANK" not in os.environ


def _meet(
    url: str, rank: int, size: int, timeout: timedelta, uses_mpi: bool
) -> tuple[Store, int, int, Channel | None]:
    # The last group's store may still hold the port, or answer just before its rank 0 closes it.
    patience = min(seconds_of(timeout), _HANDOVER_SECONDS)
    deadline = time.monotonic() + patience
    for attempt in itertools.count():
        try:
            store, own, count = next(rendezvous(url, rank, size, timeout=timeout))
            channel = _join(store, own, count, timeout) if uses_mpi else None
            break
        except DistNetworkError:
            if not _counts.groups or (attempt and time.monotonic() > deadline):
                raise
            time.sleep(0.02)
    return store, own, count, channel


def _join(store: Store, rank: int, size: int, timeout: timedelta) -> Channel:
    return joining.join(PrefixStore("default_pg", store), rank, size, seconds_of(timeout) or 1e8)


def init_process_group(
    backend: str | None = None,
    init_method: str | None = None,
    timeout: timedelta | None = None,
    world_size: int = -1,
    rank: int = -1,
    store: Store | None = None,
    group_name: str = "",
    pg_options: Any = None,
    device_id: mytorch.device | int | None = None,
) -> None:
    """Joins the other ranks, and makes the default group.

    They meet at `init_method` (by default env://) or at `store`. Under mpiexec or Slurm neither is
    needed. `timeout` limits the meeting, and then each operation.
    """
    global _counts
    if _pg_map:
        raise ValueError("trying to initialize the default process group twice!")
    if store is not None and init_method is not None:
        raise AssertionError("Cannot specify both init_method and store.")
    if store is not None and not 0 <= rank < world_size:
        raise AssertionError(
            f"with a store, give world_size and a rank below it, not {world_size} and {rank}"
        )
    _refuse_options(pg_options)
    device, name = _bound_device(device_id), Backend(backend or Backend.UNDEFINED)
    uses_mpi, uses_nccl = _uses(name)
    timeout = _get_default_timeout(name) if timeout is None else timeout
    seconds, url = seconds_of(timeout), init_method or "env://"
    if uses_nccl and not mytorch.cuda.is_available():
        raise ValueError("NCCL is only supported with GPUs, no GPUs found! Use 'gloo' on the CPU")
    if uses_mpi:
        library.load()
    if store is not None:
        channel = _join(store, rank, world_size, timeout) if uses_mpi else None
    elif _is_left_to_mpi(url, name):
        channel = joining.join_launched(seconds or 1e8)
        if name != Backend.MPI and (
            rank not in (-1, channel.rank) or world_size not in (-1, channel.size)
        ):
            raise ValueError(
                f"MPI made this process rank {channel.rank} of {channel.size}, not {rank} of "
                f"{world_size}"
            )
        rank, world_size = channel.rank, channel.size
    else:
        address = _complete_address(url, rank, world_size)
        store, rank, world_size, channel = _meet(*address, timeout, uses_mpi)
    if store is not None:
        store = PrefixStore("default_pg", store)
    _counts = _Counts()
    group = ProcessGroup(list(range(world_size)), rank, name, timeout, channel, store)
    group.group_name = group_name or "0"
    _register(group, device)


def destroy_process_group(group: Any = None) -> None:
    """Frees a group. Destroying the default group frees them all, and allows another."""
    if _rank_not_in_group(group):
        return
    if group is None and not _pg_map:
        raise AssertionError("Process group cannot be None: none has been initialized")
    group = resolve(group)
    if group not in _pg_map:
        raise ValueError("Invalid process group specified: it has been destroyed")
    for each in reversed(list(_pg_map)) if group is _get_default_group() else [group]:
        del _pg_map[each]
        each.shutdown()


def get_pg_count() -> int:
    """How many groups have been made, the default one included."""
    return _counts.groups if _pg_map else 0


def new_group(
    ranks: Sequence[int] | None = None,
    timeout: timedelta | None = None,
    backend: str | None = None,
    pg_options: Any = None,
    use_local_synchronization: bool = False,
    group_desc: str | None = None,
    device_id: mytorch.device | None = None,
    sort_ranks: bool = True,
) -> Any:
    """A group of those global ranks, or `GroupMember.NON_GROUP_MEMBER` on the other ranks.

    Only members are waited for, whatever `use_local_synchronization` says. Without a `timeout`
    the group has that of the default group.
    """
    world = _get_default_group()
    _refuse_options(pg_options)
    members = world._ranks if ranks is None else [operator.index(rank) for rank in ranks]
    if len(set(members)) < len(members):
        raise ValueError(f"ranks list must not contain duplicate entries, got {members}")
    if not set(members) <= set(world._ranks):
        raise ValueError(
            f"The new group's rank should be within the world_size ({world.size()}) set by "
            f"init_process_group, got {members}"
        )
    members, name = sorted(members) if sort_ranks else members, Backend(backend or world._backend)
    timeout = world._timeout if timeout is None else timeout
    seconds, (uses_mpi, uses_nccl) = seconds_of(timeout) or 1e8, _uses(name)
    if uses_nccl and not mytorch.cuda.is_available():
        raise ValueError("NCCL is only supported with GPUs, no GPUs found!")
    device = _bound_device(device_id) or world.bound_device_id
    if world.rank() not in members:
        _counts.groups += 1
        return GroupMember.NON_GROUP_MEMBER
    _counts.by_ranks[tuple(members)] += 1
    store, channel, rank = None, None, members.index(world.rank())
    if world._store is not None:
        store = PrefixStore(f"{members}/{_counts.by_ranks[tuple(members)]}", world._store)
    if world._channel is not None and (uses_mpi or store is None):
        channel = world._channel.subgroup(members, seconds)
    elif store is not None and uses_mpi:
        channel = joining.join(store, rank, len(members), seconds)
        channel.labels = members
    group = ProcessGroup(members, rank, name, timeout, channel, store)
    group.group_name, group.group_desc = str(_counts.groups), group_desc or "undefined"
    _register(group, device)
    return group


def new_subgroups_by_enumeration(
    ranks_per_subgroup_list: Sequence[Sequence[int]],
    timeout: timedelta | None = None,
    backend: str | None = None,
    pg_options: Any = None,
    group_desc: str | None = None,
) -> tuple[Any, list[Any]]:
    """This rank's group, or None, and all of the groups. No rank may be in two."""
    if not ranks_per_subgroup_list:
        raise ValueError("The arg 'ranks_per_subgroup_list' cannot be empty")
    listed = collections.Counter(rank for ranks in ranks_per_subgroup_list for rank in ranks)
    for rank, times in listed.items():
        if times > 1:
            raise ValueError(f"Rank {rank} has appeared in {times} subgroups")
    groups = [
        new_group(ranks, timeout, backend, pg_options, group_desc=group_desc)
        for ranks in ranks_per_subgroup_list
    ]
    return next((group for group in groups if not _rank_not_in_group(group)), None), groups


def new_subgroups(
    group_size: int | None = None,
    group: Any = None,
    timeout: timedelta | None = None,
    backend: str | None = None,
    pg_options: Any = None,
    group_desc: str | None = None,
) -> tuple[Any, list[Any]]:
    """Cuts a group into runs of `group_size` ranks, by default as many as a machine has GPUs."""
    if group_size is None and not mytorch.cuda.is_available():
        raise ValueError("Default group size only takes effect when CUDA is available")
    size = mytorch.cuda.device_count() if group_size is None else group_size
    ranks = resolve(group)._ranks
    if size <= 0:
        raise ValueError(f"The arg 'group_size' ({size}) must be positive")
    if size > len(ranks):
        raise ValueError(
            f"The arg 'group_size' ({size}) must not exceed the world size ({len(ranks)})"
        )
    if len(ranks) % size:
        raise ValueError(f"The world size ({len(ranks)}) must be divisible by 'group_size={size}'")
    runs = [ranks[at : at + size] for at in range(0, len(ranks), size)]
    return new_subgroups_by_enumeration(runs, timeout, backend, pg_options, group_desc)
