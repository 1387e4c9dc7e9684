"""The processes that one MPI was started with, from the start to the exit."""

import atexit
import contextlib
import ctypes
import hashlib
import math
import os
import sys
import threading
import time
import zlib

from mytorch._C import _mpi

from .._errors import DistBackendError
from . import work as works
from .channel import Channel
from .library import Library, unname_shared_memory
from .peers import Peers, machine
from .work import DONE, Kind

_TICK = 0.1  # seconds between looks at the peers
_FAREWELL = 0.5  # how long a process that exits waits for the others to exit too

worlds: dict[str, "World"] = {}


class World:
    """`launched` says that mpiexec or Slurm started it, which then expects MPI_Finalize."""

    def __init__(self, name: str, library: Library, launched: bool, timeout: float) -> None:
        self.name, self.library, self.launched = name, library, launched
        self.handle = library.handle("COMM_WORLD")
        for each in ("COMM_WORLD", "COMM_SELF"):  # or an error would abort the process
            library.call("Comm_set_errhandler", *map(library.handle, (each, "ERRORS_RETURN")))
        self.rank = library.make("Comm_rank", self.handle)
        self.size = library.make("Comm_size", self.handle)
        limit = ctypes.POINTER(ctypes.c_int)()
        library.call("Comm_get_attr", self.handle, library.module.TAG_UB, limit, ctypes.c_int())
        self.highest_tag: int = limit[0]
        self.channels: dict[str, Channel] = {}
        self.retired: dict[str, int] = {}  # the latest closed channels, and their collectives
        self.operations: dict[str, int] = {}
        self._group = library.make("Comm_group", self.handle)
        everyone = list(range(self.size))
        notes = self.channel("notes", everyone, everyone, timeout)
        self.peers = Peers(notes, self._find_neighbours(notes, timeout))
        unname_shared_memory()  # every rank has it mapped by now
        if not worlds:
            threading.Thread(target=_watch, name="mytorch-watch", daemon=True).start()
            atexit.register(_leave)
        worlds[name] = self

    def _find_neighbours(self, notes: Channel, timeout: float) -> dict[int, int]:
        here = int.from_bytes(hashlib.sha256(machine().encode()).digest()[:7], "little")
        ours, all_ = (ctypes.c_int64 * 2)(here, os.getpid()), (ctypes.c_int64 * 2 * self.size)()
        kind = self.library.handle("INT64_T")
        self.library.call("Allgather", ours, 2, kind, all_, 2, kind, notes.handle, seconds=timeout)
        return {r: pid for r, (there, pid) in enumerate(all_) if there == here and r != self.rank}

    def channel(self, name: str, members: list[int], labels: list[int], timeout: float) -> Channel:
        """All the members must be about to call this, since it blocks the communication thread."""
        library, ranks = self.library, (ctypes.c_int * len(members))(*members)
        group = library.make("Group_incl", self._group, len(members), ranks)
        tag = zlib.crc32(name.encode()) % 32768
        handle = library.make("Comm_create_group", self.handle, group, tag, seconds=timeout)
        library.call("Group_free", ctypes.c_int64(group))
        library.call("Comm_set_errhandler", handle, library.handle("ERRORS_RETURN"))
        return Channel(self, name, handle, members, labels)

    def retire(self, channel: Channel) -> None:
        self.retired = dict(list(self.retired.items())[-63:]) | {channel.name: channel.collectives}
        del self.channels[channel.name]

    def operation(self, name: str, dtype: str) -> int:
        """MPI's handle for a reduction, such as SUM of float16."""
        key = f"{name}_{dtype}"
        if key not in self.operations:
            if ours := _mpi.reduction(key):
                self.operations[key] = self.library.make("Op_create", ours, 1)
            else:
                self.operations[key] = self.library.handle("PROD" if name == "PRODUCT" else name)
        return self.operations[key]

    def leave(self, crashed: bool) -> None:
        """Never waits long for the others, unless a launcher would take that for a failure."""
        notes, peers = self.peers.notes, self.peers
        if not crashed:
            deadline = time.monotonic() + 10 * _FAREWELL
            for work in list(works.pending):
                if work.channel.world is self and work.kind < Kind.RECEIVE:
                    _mpi.wait(work.job, deadline - time.monotonic())
        troubled = crashed or any(channel.failure for channel in self.channels.values())
        if not troubled:
            everyone = notes.barrier(math.inf, "exit")
            early = peers.look() or _mpi.wait(everyone.job, _FAREWELL) != DONE
        if troubled or early:
            deadline = time.monotonic() + _FAREWELL
            for note in peers.tell(notes.members, "failed and exited" if troubled else "exited"):
                _mpi.wait(note.job, deadline - time.monotonic())
        if self.launched and not troubled and _mpi.wait(everyone.job, math.inf) == DONE:
            receipts = [work for work in list(works.pending) if work.channel.world is self]
            for work in [peers.inbox, *receipts]:
                _mpi.expire(work.job, 0)
                _mpi.wait(work.job, 1)
            if not self.library.module.Is_finalized():
                self.library.call("Finalize")


def _watch() -> None:
    """Ends the work that waits for a process that is gone."""
    while True:
        time.sleep(_TICK)
        with contextlib.suppress(DistBackendError):
            _look()


def _look() -> None:
    works.tidy(_TICK / 2)
    for world in list(worlds.values()):
        world.peers.read_notes()
        waiting = [work for work in list(works.pending) if work.channel.world is world]
        if waiting and world.peers.look():
            for work in waiting:
                world.peers.end_if_hopeless(work)


def _leave() -> None:
    crashed = hasattr(sys, "last_value") and not hasattr(sys, "ps1")
    for world in list(worlds.values()):
        world.leave(crashed)
    # MPI's libraries are about to be unloaded, so nothing may poll them any more.
    _mpi.halt()


def _forget_in_child() -> None:
    for world in worlds.values():
        for channel in world.channels.values():
            channel.closed = "its group belongs to the process that this one was forked from"
    worlds.clear()
    atexit.unregister(_leave)


os.register_at_fork(after_in_child=_forget_in_child)
