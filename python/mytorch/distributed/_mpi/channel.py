"""An MPI communicator: its members, and the jobs that can be given to it."""

import contextlib
import ctypes
import time
import zlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from mytorch import Tensor
from mytorch._C import _mpi

from .._errors import DistBackendError
from .._signatures import Signature, name_ranks
from .work import Kind, MpiWork, pending

if TYPE_CHECKING:
    from .world import World

# The highest tags are ours: first those for meetings, then those of csrc/mpi/job.h.
_MEETING_TAGS = 1 << 13


class Channel:
    """`members` are its ranks in the MPI world, and `labels` what users call them."""

    def __init__(
        self, world: "World", name: str, handle: int, members: list[int], labels: list[int]
    ) -> None:
        self.world, self.name, self.handle = world, name, handle
        self.members, self.labels = members, labels
        self.rank, self.size = members.index(world.rank), len(members)
        self.library = library = world.library
        # A data tag must not come round again while a message that has it is still unread.
        data_tags = (world.highest_tag + 1) // 2
        self.tags = world.highest_tag + 1 - _MEETING_TAGS - data_tags  # how many are the user's
        self.collectives = 0
        self.failure = ""
        self.closed = ""  # or the reason
        self._meetings: dict[tuple[int, ...], int] = {}
        functions = [
            *map(library.function, ("Test", "Cancel", "Iallreduce", "Iallgather")),
            *(library.counted(name, 0) for name in ("Isend", "Irecv")),
        ]
        handles = map(library.handle, ("BYTE", "UINT64_T", "SUM"))
        place = [handle, self.rank, self.size, self.tags + _MEETING_TAGS, data_tags]
        self.native = _mpi.channel([*functions, *handles, *place])
        world.channels[name] = self

    def submit(
        self,
        kind: int,
        signature: Signature,
        words: Sequence[int],
        timeout: float,
        written: Sequence[Tensor] = (),
        read: Sequence[Tensor] = (),
        owner: object = None,
        nbytes: int = 0,
        balance: int = 0,
        background: bool = False,
    ) -> MpiWork:
        """The caller completes the work, and then lists it in `pending`."""
        key, text = signature
        if self.closed:
            raise DistBackendError(f"{text} cannot run: {self.closed}")
        ordered = kind < Kind.SEND
        job = _mpi.submit(
            *(kind, self.native, words, written, read, owner, nbytes, key, balance, text),
            *(timeout if ordered else 0, background),
        )
        work = MpiWork(self, kind, job, text, timeout)
        if ordered:
            work.number = self.collectives = self.collectives + 1
        return work

    def barrier(self, timeout: float, name: str = "barrier()") -> MpiWork:
        work = self.submit(Kind.COLLECTIVE, (zlib.crc32(name.encode()), name), (), timeout)
        pending[work] = None
        return work

    def send_bytes(
        self, peer: int, data: bytes, timeout: float, tag: int = 0, name: str = "a message"
    ) -> MpiWork:
        self.library.counted("Isend", len(data))
        words = [ctypes.cast(ctypes.c_char_p(data), ctypes.c_void_p).value or 0, peer, tag]
        work = self.submit(Kind.SEND, (0, name), words, timeout, owner=data, nbytes=len(data))
        work.peer = peer
        pending[work] = None
        return work

    def receive_bytes(
        self, peer: int | None, timeout: float, tag: int = 0, name: str = "a message", **how: Any
    ) -> MpiWork:
        """It is not listed in `pending`, so the loss of a peer does not end it."""
        words = [0, self.library.any_source if peer is None else peer, tag]
        work = self.submit(Kind.RECEIVE_ANY, (0, name), words, timeout, **how)
        work.peer = peer
        return work

    def subgroup(self, ranks: list[int], timeout: float) -> "Channel":
        """A channel for some of the members, which only they need ask for."""
        labels, members = [self.labels[r] for r in ranks], [self.members[r] for r in ranks]
        # Making a communicator blocks the thread, so nobody begins until all have come.
        digest = self.meet(ranks, timeout, f"new_group({labels})")[0]
        return self.world.channel(f"{self.name}/{digest:x}", members, labels, timeout)

    def meet(
        self, ranks: list[int], timeout: float, name: str, gift: bytes = b""
    ) -> tuple[int, bytes]:
        """Waits for those members. Gives a number for the meeting, and the first one's gift."""
        count = self._meetings[tuple(ranks)] = self._meetings.get(tuple(ranks), 0) + 1
        digest = zlib.crc32(repr((ranks, count)).encode())
        tag, (leader, *others) = self.tags + digest % _MEETING_TAGS, ranks
        if self.rank == leader:
            self._expect(others, tag, timeout, name)
        for peer in others if self.rank == leader else [leader]:
            self.send_bytes(peer, gift, timeout, tag, name).wait()
        if self.rank != leader:
            gift = bytes(self._expect([leader], tag, timeout, name)[0].message())
        return digest, gift

    def _expect(self, peers: list[int], tag: int, timeout: float, name: str) -> list[MpiWork]:
        deadline = time.monotonic() + timeout
        works = [self.receive_bytes(peer, timeout, tag, name) for peer in peers]
        pending.update(dict.fromkeys(works))
        for work in works:
            with contextlib.suppress(DistBackendError):
                work._wait(max(deadline - time.monotonic(), 1e-3))
        if absent := [self.labels[peer] for peer, work in zip(peers, works) if work.exception()]:
            lost = "".join(f"; rank {self.labels[r]} {why}" for r, why in self.losses().items())
            raise DistBackendError(
                f"{name} on rank {self.labels[self.rank]} timed out or failed: no word came from "
                f"{name_ranks(absent)} within {timeout:g} s{lost}"
            )
        return works

    def losses(self) -> dict[int, str]:
        """The members that are gone, and how."""
        lost = self.world.peers.look()
        return {rank: lost[peer].reason for rank, peer in enumerate(self.members) if peer in lost}

    def find_absent(self, number: int) -> list[int]:
        """The members that have not begun that collective, or do not answer."""
        begun = self.world.peers.call_roll(self)
        return [rank for rank, peer in enumerate(self.members) if begun.get(peer, 0) < number]

    def close(self, reason: str, patience: float) -> None:
        """Collectives and sends that are under way get that long to end."""
        if self.closed:
            return
        self.closed, deadline = reason, time.monotonic() + patience
        works = [work for work in list(pending) if work.channel is self]
        for work in works:
            if work.kind < Kind.RECEIVE:
                _mpi.wait(work.job, deadline - time.monotonic())
            work.abandon(reason)
        for work in works:
            if _mpi.wait(work.job, 1):
                work.finish()
        # The thread skips this on a channel that a collective has broken.
        self.library.start_call("Comm_free", ctypes.c_int64(self.handle), after=self.native)
        self.world.retire(self)
