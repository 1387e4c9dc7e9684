"""Gives the processes that meet at a store, or under a launcher, a channel of their own."""

import ctypes
import itertools
import json
import os
import threading
import time
from datetime import timedelta

from .._errors import DistBackendError, DistStoreError
from .._signatures import name_ranks
from .._stores import PrefixStore, Store
from . import pmi
from .channel import Channel
from .library import Library, environment, unname_shared_memory
from .peers import machine
from .world import World, worlds

_LAUNCHED = "launched"
_lock = threading.Lock()


def has_launcher() -> bool:
    """Whether this process is one that mpiexec or srun started, with a line to it for MPI."""
    if "TORCHELASTIC_RUN_ID" in os.environ:
        return False  # the variables are those of distributed.run, whose child this is
    return any(name in os.environ for name in ("PMI_RANK", "PMI_ID", "PMIX_RANK"))


def _launcher_size() -> int | None:
    sizes = ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS", "SLURM_NTASKS")
    return next((int(os.environ[name]) for name in sizes if name in os.environ), None)


def _start_launched(library: Library, timeout: float) -> None:
    local = os.environ.get("MPI_LOCALNRANKS") == str(_launcher_size())
    arguments = 0, 0, library.module.THREAD_MULTIPLE, ctypes.c_int()
    try:
        with environment(pmi.local_settings() if local else {}):
            library.call("Init_thread", *arguments, seconds=timeout)
    except BaseException as error:
        unname_shared_memory()
        if not isinstance(error, DistBackendError):
            raise
        raise DistBackendError(
            f"{error}. Has every process of the launcher called init_process_group?"
        ) from None


def launched_world(timeout: float) -> World:
    if _LAUNCHED not in worlds:
        library = Library()
        mpi = library.module
        if not mpi.Is_initialized():
            _start_launched(library, timeout)
        if mpi.Query_thread() < mpi.THREAD_SERIALIZED:
            raise DistBackendError(
                f"{library.name} was started for use by its main thread only, but mytorch "
                "communicates from another. Leave mpi4py.rc.thread_level at 'multiple'"
            )
        World(_LAUNCHED, library, True, timeout)
    return worlds[_LAUNCHED]


def join_launched(timeout: float) -> Channel:
    """All the launcher's processes, in its order."""
    with _lock:
        world = launched_world(timeout)
        return world.peers.notes.subgroup(list(range(world.size)), timeout)


class _Meeting:
    """Rounds in which each rank leaves a text in the store, and reads those of all."""

    def __init__(self, store: Store, rank: int, size: int, timeout: float) -> None:
        # A store may serve one meeting after another.
        self.store = PrefixStore(f"mpi/{store.add(f'mpi/meetings/{rank}', 1)}", store)
        self.rank, self.size, self.timeout = rank, size, timeout
        self.deadline = time.monotonic() + timeout
        self.rounds = itertools.count()

    def is_late(self) -> bool:
        return time.monotonic() > self.deadline

    def gather(self, text: str) -> list[str]:
        turn = next(self.rounds)
        keys = [f"{turn}/{rank}" for rank in range(self.size)]
        self.store.set(keys[self.rank], text)
        try:
            self.store.wait(keys, timedelta(seconds=max(self.deadline - time.monotonic(), 0.01)))
        except DistStoreError as error:
            absent = [rank for rank, key in enumerate(keys) if not self.store.check([key])]
            if absent:
                raise DistStoreError(
                    f"Rank {self.rank} timed out after {self.timeout:g} s waiting for a group of "
                    f"{self.size} to form: {name_ranks(absent)} did not arrive"
                ) from error
        return [value.decode() for value in self.store.multi_get(keys)]


def _host_of(store: Store) -> str | None:
    while isinstance(store, PrefixStore):
        store = store.underlying_store
    return getattr(store, "host", None)


def _unstarted_library() -> Library:
    library = Library()
    if not library.speaks_pmi:
        raise DistBackendError(
            f"{library.name} must be started by its own launcher, with one process for each rank: "
            "use mpirun or srun, or pip install mpich"
        )
    return library.copy() if library.module.Is_initialized() else library


def join(store: Store, rank: int, size: int, timeout: float) -> Channel:
    """Uses an MPI that all the ranks are in, and otherwise starts one for them."""
    Library()  # without the extra, fail before anybody is waited for
    with _lock:
        if has_launcher() and _launcher_size() == size:
            launched_world(timeout)
        meeting = _Meeting(store, rank, size, timeout)
        places = {name: world.rank for name, world in worlds.items()}
        card = {"name": os.urandom(8).hex(), "size": size, "machine": machine(), "places": places}
        card["rdma"] = pmi.has_rdma()
        cards = [json.loads(text) for text in meeting.gather(json.dumps(card))]
        sizes = [theirs["size"] for theirs in cards]
        if set(sizes) != {size}:
            raise DistBackendError(f"Mismatch: the ranks gave these world sizes: {sizes}")
        name, labels = cards[0]["name"], list(range(size))
        for shared in sorted(places):
            members = [theirs["places"].get(shared) for theirs in cards]
            if None not in members and len(set(members)) == size:
                return worlds[shared].channel(name, members, labels, timeout)
        library, machines = _unstarted_library(), [theirs["machine"] for theirs in cards]
        settings = pmi.local_settings()
        if len(set(machines)) > 1:
            rdma = all(theirs["rdma"] for theirs in cards)
            settings = pmi.network_settings(library, rdma, _host_of(store))
        try:
            pmi.start(library, name, rank, machines, settings, meeting.gather, meeting.is_late)
            world = World(name, library, False, timeout)
        finally:
            unname_shared_memory()
        if (world.rank, world.size) != (rank, size):
            raise DistBackendError(
                f"{library.name} does not take its rank from PMI-1, so it must be started by its "
                "own launcher: use mpiexec or srun"
            )
        return world.channel(name, labels, labels, timeout)
