"""The loader's side of its worker processes.

Requests are dealt in turn, and a worker gets a new one for each reply that is taken. Replies stay
with their worker until its turn, so order needs no buffer and memory is bounded by the prefetch.
"""

from __future__ import annotations

import collections
import contextlib
import multiprocessing.util
import select
import signal
import time
from collections.abc import Iterator
from typing import IO, Any

from . import worker_process
from .channel import Channel, socket_pair, unpack
from .worker_process import GRACE_SECONDS, POLL_SECONDS, Failure, Job, Notice


class _Worker:
    def __init__(self, context: Any, job: Job, index: int) -> None:
        ours, theirs = socket_pair()
        self.channel, self.owed = Channel(ours), 0
        self.process = context.Process(
            target=worker_process.run, args=(theirs, job, index), daemon=True
        )
        with theirs, contextlib.ExitStack() as undo:
            undo.callback(ours.close)
            self.process.start()
            undo.pop_all()

    def tell(self, message: Any) -> None:
        with contextlib.suppress(ConnectionError):  # its death is reported when a reply is due
            self.channel.send(message)

    def obituary(self) -> str:
        self.process.join(GRACE_SECONDS)
        code = self.process.exitcode
        cause = f"with exit code {code}"
        if code is not None and code < 0:
            cause = f"because it was killed by signal {-code} ({signal.strsignal(-code)})"
        return (
            f"DataLoader worker (pid {self.process.pid}) exited unexpectedly {cause}. "
            "With num_workers=0 the fault may show itself in this process."
        )


def _dismiss(workers: list[_Worker]) -> None:
    for worker in workers:
        worker.channel.close()
    deadline = time.monotonic() + 2 * GRACE_SECONDS
    for worker in workers:
        worker.process.join(max(deadline - time.monotonic(), 0))
        if worker.process.is_alive():
            worker.process.kill()
            worker.process.join()


class Pool:
    """Worker processes that last until `close`, or until nothing refers to the pool."""

    def __init__(self, context: Any, job: Job, in_order: bool, timeout: float) -> None:
        self.workers: list[_Worker] = []
        self._prefetch, self._in_order, self._timeout = job.prefetch, in_order, timeout
        self._turns: collections.deque[_Worker] = collections.deque()
        # Unlike weakref.finalize, this does nothing in a forked child.
        self._finalizer = multiprocessing.util.Finalize(self, _dismiss, (self.workers,), None, 0)
        for index in range(job.num_workers):
            self.workers.append(_Worker(context or multiprocessing, job, index))

    @property
    def closed(self) -> bool:
        return not self._finalizer.still_active()

    def close(self) -> None:
        self._turns.clear()
        self._finalizer()

    def begin(self, requests: Iterator[Any]) -> None:
        """Starts an epoch, and discards what is left of the last one."""
        for worker in self.workers:
            while worker.owed:
                self._receive([worker])[1].close()
            worker.tell(Notice.NEW_EPOCH)
        self._requests, self._turns = requests, collections.deque(self.workers)
        for worker in self.workers * self._prefetch:
            self._ask(worker)

    def next_batch(self, pinned: bool) -> Any:
        """Raises StopIteration at the end of the epoch. Tensors may arrive `pinned`."""
        while busy := [worker for worker in self._turns if worker.owed]:
            worker, message = self._receive(busy[:1] if self._in_order else busy)
            self._turns.remove(worker)
            self._turns.append(worker)
            reply = None
            try:
                reply = unpack(message, pinned)
            finally:
                if reply is not Notice.END_OF_STREAM:
                    self._ask(worker)
            if isinstance(reply, Failure):
                raise reply.exception()
            if reply is not Notice.END_OF_STREAM:
                return reply
            self._turns.pop()
        raise StopIteration

    def _ask(self, worker: _Worker) -> None:
        with contextlib.suppress(StopIteration):
            worker.tell(next(self._requests))
            worker.owed += 1

    def _receive(self, candidates: list[_Worker]) -> tuple[_Worker, IO[bytes]]:
        worker = self._first_ready(candidates)
        try:
            message = worker.channel.receive()
        except EOFError:
            raise self._give_up(worker.obituary()) from None
        except OSError as error:
            raise self._give_up(f"DataLoader lost a batch: {error}") from error
        worker.owed -= 1
        return worker, message

    def _first_ready(self, candidates: list[_Worker]) -> _Worker:
        deadline, poller = time.monotonic() + (self._timeout or float("inf")), select.poll()
        for worker in candidates:
            poller.register(worker.channel, select.POLLIN)
        while (left := deadline - time.monotonic()) > 0:
            if ready := dict(poller.poll(1000 * min(left, POLL_SECONDS))):
                return next(worker for worker in candidates if worker.channel.fileno() in ready)
            for worker in self.workers:
                if not worker.process.is_alive():
                    raise self._give_up(worker.obituary())
        raise RuntimeError(f"DataLoader timed out after {self._timeout} seconds")

    def _give_up(self, reason: str) -> RuntimeError:
        self.close()
        return RuntimeError(reason)
