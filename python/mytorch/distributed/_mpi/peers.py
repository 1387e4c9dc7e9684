"""Knows which processes of an MPI world are gone, and asks the others how far they have come."""

import json
import math
import os
import socket
import threading
import time
from pathlib import Path
from typing import Any, NamedTuple

from mytorch._C import _mpi

from .channel import Channel
from .work import DONE, Kind, MpiWork

_ROLL_CALL = 0.6  # seconds that the others have to answer
_GRACE = 0.5  # for what a process sent just before it went
_LONG_GRACE = 5.0  # the same for a collective of three or more, which may go on without it


def machine() -> str:
    """The same for processes that share memory, process ids and a loopback interface."""
    marks: list[object] = [socket.gethostname()]
    for path in ("/proc/self/ns/net", "/proc/self/ns/ipc", "/proc/self/ns/pid", "/dev/shm"):
        if os.path.exists(path):
            marks += [os.stat(path).st_dev, os.stat(path).st_ino]
    boot = Path("/proc/sys/kernel/random/boot_id")
    return repr([*marks, boot.read_text() if boot.exists() else ""])


def _is_running(pid: int) -> bool:
    try:
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[0] not in b"ZX"
    except (FileNotFoundError, ProcessLookupError):
        return False
    except OSError:
        return True


class Loss(NamedTuple):
    reason: str
    time: float


class Peers:
    """Notes go over a channel of their own, and only when a rank is in trouble or leaves early."""

    def __init__(self, notes: Channel, local_pids: dict[int, int]) -> None:
        self.notes, self.world = notes, notes.world
        self.local_pids = {rank: pid for rank, pid in local_pids.items() if _is_running(pid)}
        self.lost: dict[int, Loss] = {}
        self.progress: dict[int, dict[str, int]] = {}  # by rank and channel: collectives begun
        self._heard: dict[int, float] = {}
        self._lock = threading.Lock()
        self._listen()

    def _listen(self) -> None:
        self.inbox = self.notes.receive_bytes(None, math.inf, background=True)

    def tell(self, ranks: list[int], kind: str) -> list[MpiWork]:
        channels = list(self.world.channels.items())
        begun = self.world.retired | {name: channel.collectives for name, channel in channels}
        note = json.dumps([kind, begun]).encode()
        others = [rank for rank in ranks if rank != self.notes.rank and rank not in self.lost]
        return [self.notes.send_bytes(rank, note, _ROLL_CALL) for rank in others]

    def read_notes(self) -> None:
        with self._lock:
            patience = 0.0
            while _mpi.wait(self.inbox.job, patience) == DONE:
                _, sender, _, note = _mpi.report(self.inbox.job)
                self._listen()
                self._take(sender, *json.loads(note))
                patience = 0.005

    def _take(self, sender: int, kind: str, begun: Any) -> None:
        self.progress[sender], self._heard[sender] = begun, time.monotonic()
        if kind == "question":
            self.tell([sender], "answer")
        elif kind != "answer":
            self.lost[sender] = Loss(kind, time.monotonic())

    def look(self) -> dict[int, Loss]:
        self.read_notes()
        for rank, pid in self.local_pids.items():
            if rank not in self.lost and not _is_running(pid):
                self.lost[rank] = Loss(f"(process {pid}) died", time.monotonic())
        return self.lost

    def call_roll(self, channel: Channel) -> dict[int, int]:
        """How many of the channel's collectives each member is known to have begun."""
        asked = time.monotonic()
        silent = [work.peer for work in self.tell(channel.members, "question")]
        while silent and time.monotonic() < asked + _ROLL_CALL:
            time.sleep(0.02)
            self.read_notes()
            silent = [peer for peer in silent if self._heard.get(peer or 0, 0) < asked]
        begun = {peer: self.progress.get(peer, {}).get(channel.name, 0) for peer in channel.members}
        return begun | {self.notes.rank: channel.collectives}

    def end_if_hopeless(self, work: MpiWork) -> None:
        channel, now = work.channel, time.monotonic()
        others = [rank for rank in range(channel.size) if rank != channel.rank]
        needed = others if work.peer is None else [work.peer]
        gone = [rank for rank in needed if channel.members[rank] in self.lost]
        if work.peer is None and work.kind >= Kind.RECEIVE and len(gone) < len(needed):
            return
        # A rank that said goodbye may only have been the first to notice one that died.
        for rank in sorted(gone, key=lambda rank: channel.members[rank] in self.progress):
            peer = channel.members[rank]
            begun = self.progress.get(peer, {}).get(channel.name)
            reason, since = self.lost[peer]
            if work.number and begun is not None and begun >= work.number and reason == "exited":
                continue
            unsure = work.number and begun is None and channel.size > 2
            if now - max(since, work.started) > (_LONG_GRACE if unsure else _GRACE):
                work.abandon(f"rank {channel.labels[rank]} {reason}")
            return
