"""NCCL's communicators, the work queued on them, and the watchdog that aborts what hangs."""

import collections
import contextlib
import os
import sys
import threading
import time
from collections.abc import Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Any

import mytorch
from mytorch import Tensor, cuda
from mytorch._C import _cuda
from mytorch.futures import Future

from .._errors import DistBackendError, DistStoreError
from .._signatures import name_ranks
from .._stores import PrefixStore, Store
from .._work import Work
from .ledger import Ledger

if TYPE_CHECKING:
    from .._mpi.channel import Channel

_TICK = 0.05


def _waits_block() -> bool:
    return os.environ.get("TORCH_NCCL_BLOCKING_WAIT") == "1"


class NcclWork(Work):
    number = 0  # in the ledger
    sender: int | None = None
    blocks = False

    def __init__(
        self, on: "Communicator", text: str, timeout: float, tensors: Sequence[Tensor]
    ) -> None:
        self.communicator, self.description, self.tensors = on, text, tensors
        self.timeout, self.deadline = timeout, time.monotonic() + timeout
        self.event: Any = None  # until it is queued
        self._future: Future | None = None
        self._succeeded = False

    def is_completed(self) -> bool:
        on = self.communicator
        if not self._succeeded and not on.failure and self.event is not None:
            past = _cuda.nccl_is_past(on.index, self.event.cuda_event)
            self._succeeded = past and not on.failure  # an abort, too, lets the stream go on
        return self._succeeded or bool(on.failure)

    def exception(self) -> BaseException | None:
        failed = self.is_completed() and not self._succeeded
        return DistBackendError(self.communicator.failure) if failed else None

    def _wait(self, seconds: float | None) -> None:
        on = self.communicator
        if seconds or self.blocks or _waits_block():
            limit, pause = time.monotonic() + (seconds or float("inf")), 2e-5
            with on.awaited():
                while not self.is_completed():
                    if time.monotonic() > limit:
                        on.fail(on.describe_timeout(self, seconds or 0))
                    time.sleep(pause := min(pause * 1.5, 1e-3))
        if on.failure and not self._succeeded:
            raise DistBackendError(on.failure)
        self.event.wait(cuda.current_stream(on.index))

    def result(self) -> list[Tensor]:
        self.wait()
        return list(self.tensors)

    def source_rank(self) -> int:
        self.wait()
        return super().source_rank() if self.sender is None else self.sender

    def get_future(self) -> Future:
        """It is done at once, and orders the streams of its users after the operation."""
        if self._future is None:
            stream = self.communicator.stream
            self._future = Future(devices=[stream.device])
            if self.communicator.failure and not self._succeeded:
                self._future.set_exception(DistBackendError(self.communicator.failure))
            else:
                with cuda.stream(stream):
                    self._future.set_result(list(self.tensors))
        return self._future


class Communicator:
    def __init__(
        self, index: int, handle: int, rank: int, labels: list[int], store: Store | None
    ) -> None:
        self.index, self.handle, self.rank, self.labels = index, handle, rank, labels
        self.stream = cuda.Stream(index, priority=-1)
        self.ledger = None if store is None else Ledger(store, rank, labels)
        self.running: collections.deque[NcclWork] = collections.deque()
        self.failure = ""
        self.launching = threading.RLock()
        self._closing = threading.Lock()
        self._waiters: list[None] = []
        threading.Thread(target=self._watch, name="mytorch-nccl", daemon=True).start()

    @contextlib.contextmanager
    def awaited(self) -> Any:
        self._waiters.append(None)
        try:
            yield
        finally:
            self._waiters.pop()

    def describe_timeout(self, work: NcclWork, seconds: float) -> str:
        ledger = self.ledger if work.number else None
        return (
            f"{work.description} on rank {self.labels[self.rank]} timed out after {seconds:g} s"
            f"{ledger.blame(work.number) if ledger else ''}"
        )

    def _release(self, abort: bool) -> None:
        # A launch that waits for a peer holds the lock, and only the abort will end it.
        locked = self.launching.acquire(timeout=1)
        try:
            with self._closing:
                handle, self.handle, self.ledger = self.handle, 0, None
            if handle:
                _cuda.nccl_close(self.index, handle, abort)
        finally:
            if locked:
                self.launching.release()

    def fail(self, reason: str) -> None:
        self.failure = self.failure or reason
        self._release(abort=True)

    def close(self, reason: str, patience: float) -> None:
        deadline = time.monotonic() + patience
        while not (idle := all(work.is_completed() for work in list(self.running))):
            if time.monotonic() > deadline:
                break
            time.sleep(1e-3)
        self.failure = self.failure or reason
        self._release(abort=not idle)

    def _find_trouble(self) -> str:
        while self.running and self.running[0].is_completed():
            self.running.popleft()
        with self._closing:
            if self.handle and self.running:
                _cuda.nccl_check(self.handle)
        if (ledger := self.ledger) and (mismatch := ledger.find_mismatch()):
            return mismatch
        if self.running and time.monotonic() > (work := self.running[0]).deadline:
            return self.describe_timeout(work, work.timeout)
        return ""

    def _watch(self) -> None:
        trouble = ""
        while not trouble and not self.failure:
            time.sleep(_TICK)
            try:
                trouble = self._find_trouble()
            except RuntimeError as error:
                trouble = str(error)
        if not self.failure:
            # Waiting only orders streams, so after an abort the program would go on with garbage.
            wanted = os.environ.get("TORCH_NCCL_ASYNC_ERROR_HANDLING", "1") in ("1", "3")
            if wanted and not self._waiters and not _waits_block():
                print(f"mytorch is ending the process: {trouble}", file=sys.stderr, flush=True)
                os._exit(1)
            self.fail(trouble)


class Communicators:
    """A group's, made at first use: one for each device, and for each peer of a lone message."""

    def __init__(
        self, labels: list[int], rank: int, store: Store | None, channel: "Channel | None"
    ) -> None:
        self.labels, self.rank, self.store, self.channel = labels, rank, store, channel
        self._made: dict[tuple[int, tuple[int, ...]], Communicator] = {}
        self._lock = threading.Lock()

    def connect(self, device: mytorch.device, timeout: float, peer: int | None = None) -> Any:
        """The communicator of the whole group, or with a peer that of the two."""
        everyone = range(len(self.labels))
        ranks = tuple(everyone if peer is None else sorted({self.rank, peer}))
        key = (index := device.index or 0), ranks if peer is not None else ()
        with self._lock:
            if key not in self._made:
                self._made[key] = self._make(index, ranks, peer is None, min(timeout, 1e8))
        return self._made[key]

    def _make(
        self, index: int, ranks: tuple[int, ...], whole: bool, timeout: float
    ) -> Communicator:
        rank, labels = ranks.index(self.rank), [self.labels[each] for each in ranks]
        with cuda.device(index):
            unique_id = _cuda.nccl_unique_id() if rank == 0 else b""
        store = None
        if self.store is not None:
            name = f"nccl/{'all' if whole else ranks}"
            store = PrefixStore(f"{name}/{self.store.add(f'{name}/by/{rank}', 1)}", self.store)
            unique_id = _share(store, rank, labels, unique_id, timeout)
        elif self.channel is not None:
            unique_id = self.channel.meet(list(ranks), timeout, "starting NCCL", unique_id)[1]
        # On a thread, because nothing can interrupt it.
        made: Future[int] = Future()
        arguments = made, index, unique_id, rank, len(ranks)
        threading.Thread(target=_initialise, args=arguments, daemon=True).start()
        if not made._block(timeout):
            raise DistBackendError(
                f"Starting NCCL for ranks {labels} timed out after {timeout:g} s"
            )
        return Communicator(index, made.value(), rank, labels, store if whole else None)

    def close(self, reason: str, patience: float) -> None:
        self.store = None
        for communicator in self._made.values():
            communicator.close(reason, patience)


def _initialise(made: Future, *arguments: Any) -> None:
    try:
        made.set_result(_cuda.nccl_connect(*arguments))
    except RuntimeError as error:
        made.set_exception(DistBackendError(f"{error} (Each rank needs a GPU of its own.)"))


def _share(store: Store, rank: int, labels: list[int], unique_id: bytes, timeout: float) -> bytes:
    keys = [f"id/{each}" for each in range(len(labels))]
    store.set(keys[rank], unique_id)
    try:
        store.wait(keys, timedelta(seconds=timeout))
    except DistStoreError as error:
        absent = [label for label, key in zip(labels, keys) if not store.check([key])]
        raise DistStoreError(
            f"Starting NCCL on rank {labels[rank]} timed out after {timeout:g} s: "
            f"{name_ranks(absent)} did not arrive"
        ) from error
    return store.get(keys[0])
