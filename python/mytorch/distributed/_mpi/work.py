"""Python's side of a job of the communication thread: waiting, finishing and explaining."""

import math
import os
import threading
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import mytorch
from mytorch._C import _mpi
from mytorch.futures import Future

from .._errors import DistBackendError
from .._signatures import describe_mismatch, name_ranks
from .._work import Work

if TYPE_CHECKING:
    from .channel import Channel


class Kind:  # as in csrc/mpi/job.h, like the outcomes
    BLOCKING, UNCHECKED, COLLECTIVE, SEND, RECEIVE, RECEIVE_ANY = range(6)


DONE, EXPIRED, MISMATCHED, FAILED, BLOCKED, OUT_OF_MEMORY = range(1, 7)

pending: dict["MpiWork", None] = {}  # the oldest first


class MpiWork(Work):
    """A job, and the steps that finish it in Python, on whichever thread first sees it end."""

    number = 0  # among its channel's collectives; a message has none
    peer: int | None = None  # a message's, in its channel; None is any
    finishers: Sequence[Callable[[], object]] = ()
    tensors: Sequence[mytorch.Tensor] = ()
    _future: "_Result | None" = None
    _error: BaseException | None = None
    _reason = ""  # why it was abandoned
    _finished = False

    def __init__(self, channel: "Channel", kind: int, job: Any, text: str, timeout: float) -> None:
        self.channel, self.kind, self.job = channel, kind, job
        self.description, self.timeout = text, timeout
        self.started = time.monotonic()
        self._lock = threading.Lock()

    def has_ended(self) -> bool:
        return _mpi.wait(self.job, 0) != 0

    def abandon(self, reason: str) -> None:
        self._reason = self._reason or reason
        _mpi.expire(self.job, 0)

    def is_completed(self) -> bool:
        if self.has_ended():
            self.finish()
        return self._finished

    def exception(self) -> BaseException | None:
        return self._error if self.is_completed() else None

    def _start_clock(self, seconds: float | None) -> None:
        # A message may be posted long before it is due, so its time runs from the wait.
        if not self.number and not self._reason:
            self.timeout = seconds or self.timeout
            _mpi.expire(self.job, self.timeout)

    def _wait(self, seconds: float | None) -> None:
        self._start_clock(seconds)
        if not _mpi.wait(self.job, seconds if seconds and self.number else math.inf):
            raise DistBackendError(f"Waiting for {self.description} timed out after {seconds:g} s")
        self.finish()
        if self._future is not None:
            self._future._block()  # another thread may be about to set it
        if self._error is not None:
            raise self._error

    def result(self) -> list[mytorch.Tensor]:
        self.wait()
        return list(self.tensors)

    def source_rank(self) -> int:
        self.wait()
        sender = _mpi.report(self.job)[1]
        return sender if sender >= 0 else super().source_rank()

    def message(self) -> bytearray:
        """The data of a message of unknown size."""
        return _mpi.report(self.job)[3]

    def get_future(self) -> Future:
        with self._lock:
            if self._future is not None:
                return self._future
            future = self._future = _Result(self)
            finished = self._finished
        if finished:
            self._resolve(future)
        else:
            self._start_clock(None)
            _courier.watch(self)
        return future

    def finish(self) -> None:
        """Call it once the job has ended."""
        if self.number and len(pending) > 1:
            # Who has waited for a collective may count on the results of those before it.
            for earlier in list(pending):
                if earlier.channel is self.channel and 0 < earlier.number < self.number:
                    earlier._finish_alone()
        self._finish_alone()

    def _finish_alone(self) -> None:
        with self._lock:
            if self._finished:
                return
            outcome = _mpi.wait(self.job, 0)
            if outcome != DONE:
                self._error = self._explain(outcome)
            elif self.finishers:
                try:
                    with mytorch.inference_mode():
                        for finisher in self.finishers:
                            finisher()
                except Exception as error:
                    self._error = error
            self.finishers, self._finished, future = (), True, self._future
            pending.pop(self, None)
        if future is not None:
            self._resolve(future)

    def _resolve(self, future: "_Result") -> None:
        future.work = None
        if isinstance(self._error, Exception):
            future.set_exception(self._error)
        else:
            future.set_result(list(self.tensors))

    def _explain(self, outcome: int) -> Exception:
        channel, what = self.channel, self.description
        code, sender, sent, texts = _mpi.report(self.job)
        here = f"{what} on rank {channel.labels[channel.rank]}"
        if outcome == MISMATCHED and self.number:
            step = len(texts) // channel.size
            calls = [texts[at : at + step].rstrip(b"\0") for at in range(0, len(texts), step)]
            by_rank = dict(zip(channel.labels, (call.decode() for call in calls)))
            return DistBackendError(describe_mismatch(self.number, by_rank))
        if outcome == MISMATCHED:
            return DistBackendError(
                f"Mismatch: {here} does not fit {sent} on rank {channel.labels[sender]}"
            )
        if outcome == BLOCKED:
            cause = self._reason or f"an earlier collective failed. {channel.failure}"
            return DistBackendError(f"{here} could not run: {cause}")
        if outcome == OUT_OF_MEMORY:
            text = f"{here} ran out of memory for {sent}"
        elif outcome == FAILED:
            text = f"{here} failed: {channel.library.explain(code)}"
            for rank, reason in channel.losses().items():
                text = f"{here} failed: rank {channel.labels[rank]} {reason}"
        elif self._reason:
            text = f"{here} failed: {self._reason}"
        else:
            text = f"{here} timed out after {self.timeout:g} s: {self._blame()}"
        if self.number:
            channel.failure = channel.failure or text
        return DistBackendError(text)

    def _blame(self) -> str:
        channel = self.channel
        if not self.number:
            peer = "any rank" if self.peer is None else f"rank {channel.labels[self.peer]}"
            return f"no matching call came from {peer}"
        late = [channel.labels[rank] for rank in channel.find_absent(self.number)]
        return f"{name_ranks(late)} did not arrive" if late else "every rank had begun it"


class _Result(Future):
    """A thread that waits for it finishes the work itself, which saves waking another."""

    def __init__(self, work: MpiWork) -> None:
        super().__init__()
        self.work: MpiWork | None = work

    def wait(self) -> Any:
        if (work := self.work) is not None:
            _mpi.wait(work.job, math.inf)
            work.finish()
        return super().wait()


class _Courier:
    """Runs the callbacks of futures, in order, on a thread that may take the GIL."""

    def __init__(self) -> None:
        self.watched: dict[MpiWork, None] = {}
        self.thread: threading.Thread | None = None
        self.busy_since = math.inf

    def watch(self, work: MpiWork) -> None:
        self.watched[work] = None
        _mpi.watch(work.job)
        if self.thread is None:
            self._start()

    def _start(self) -> None:
        self.busy_since = math.inf
        self.thread = threading.Thread(target=self._deliver, name="mytorch-futures", daemon=True)
        self.thread.start()

    def relieve(self, patience: float) -> None:
        """A callback may be waiting for a later future, which another thread must then deliver."""
        held_up = time.monotonic() - self.busy_since > patience
        if held_up and any(work.has_ended() for work in list(self.watched)):
            self._start()

    def _deliver(self) -> None:
        seen, me = 0, threading.current_thread()
        while self.thread is me:
            if not self._deliver_one(me):
                seen = _mpi.wait_for_news(seen, 3600)

    def _deliver_one(self, me: threading.Thread) -> bool:
        work = next((work for work in list(self.watched) if work.has_ended()), None)
        if work is not None:
            self.watched.pop(work, None)
            self.busy_since = time.monotonic()
            work.finish()
            if self.thread is me:
                self.busy_since = math.inf
        return work is not None


_courier = _Courier()


def tidy(patience: float) -> None:
    """Lets go of what has ended with nobody waiting for it."""
    for work in list(pending):
        if work._future is None and _mpi.wait(work.job, 0) == DONE and not work.finishers:
            pending.pop(work, None)
        elif work._future is None and work.has_ended():
            _courier.watch(work)
    _courier.relieve(patience)


def _forget_in_child() -> None:
    global _courier
    _courier = _Courier()
    pending.clear()


os.register_at_fork(after_in_child=_forget_in_child)
