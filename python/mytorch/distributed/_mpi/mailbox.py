"""Messages of any size between the ranks that meet at a store, with no process group."""

import math
import threading
import time
import traceback
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from mytorch._C import _mpi

from .._stores import PrefixStore, Store
from .._work import Work
from .channel import Channel
from .joining import join
from .work import DONE

_QUIET = 0.2  # seconds between looks for lost peers
_BUSY = 2.0  # how long a lost peer's last messages may be held up by the others' mail


class Mailbox:
    """Both callbacks run on one thread of its own, which delivers each sender's mail in order."""

    def __init__(
        self,
        channel: Channel,
        timeout: float,
        on_message: Callable[[int, memoryview], object],
        on_lost: Callable[[int, str], object],
    ) -> None:
        self._channel, self._timeout = channel, timeout
        self._on_message, self._on_lost = on_message, on_lost
        self._closing = False
        self._suspects: dict[int, float] = {}  # lost peers, and when each was last heard of
        self._reported: set[int] = set()
        self._inbox = channel.receive_bytes(None, math.inf)
        self._thread = threading.Thread(target=self._deliver, name="mytorch-mail", daemon=True)
        self._thread.start()

    @classmethod
    def open(
        cls,
        store: Store,
        rank: int,
        world_size: int,
        timeout: timedelta,
        on_message: Callable[[int, memoryview], object],
        on_lost: Callable[[int, str], object],
    ) -> "Mailbox":
        seconds = timeout.total_seconds()
        channel = join(PrefixStore("mailbox", store), rank, world_size, seconds)
        return cls(channel, seconds, on_message, on_lost)

    def send(self, dst: int, *parts: Any) -> Work:
        """Sends a copy of the parts, joined. Nobody need wait for the work."""
        return self._channel.send_bytes(dst, b"".join(parts), self._timeout)

    def barrier(self, timeout: timedelta | None = None) -> None:
        self._channel.barrier(timeout.total_seconds() if timeout else self._timeout).wait()

    def close(self) -> None:
        self._closing = True
        _mpi.expire(self._inbox.job, 0)
        if threading.current_thread() is not self._thread:
            self._thread.join(self._timeout)
        self._channel.close("its mailbox was closed", min(self._timeout, 5))

    def _deliver(self) -> None:
        next_look = 0.0
        while True:
            outcome = _mpi.wait(self._inbox.job, _QUIET)
            if self._closing:
                _mpi.expire(self._inbox.job, 0)
                _mpi.wait(self._inbox.job, 1)
                return
            if outcome:
                _, sender, _, data = _mpi.report(self._inbox.job)
                self._inbox = self._channel.receive_bytes(None, math.inf)
                if outcome == DONE:
                    _call(self._on_message, sender, memoryview(data))
                if sender in self._suspects:
                    self._suspects[sender] = time.monotonic()
            elif _mpi.sender(self._inbox.job) in self._reported:
                _mpi.expire(self._inbox.job, 0)  # half a message would block all other mail
            if time.monotonic() > next_look:
                self._report_losses(_BUSY if outcome else _QUIET)
                next_look = time.monotonic() + _QUIET

    def _report_losses(self, silence: float) -> None:
        """A loss is told only after a silence, so that the peer's last messages come first."""
        for rank, reason in self._channel.losses().items():
            heard = self._suspects.setdefault(rank, now := time.monotonic())
            if now - heard >= silence and rank not in self._reported:
                self._reported.add(rank)
                _call(self._on_lost, rank, f"rank {rank} {reason}")


def _call(callback: Callable[..., object], *arguments: object) -> None:
    try:
        callback(*arguments)
    except Exception:
        traceback.print_exc()
