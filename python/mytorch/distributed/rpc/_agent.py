"""This process's end of RPC: the calls that it waits for, and those that it serves."""

import itertools
import math
import queue
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import mytorch
from mytorch.futures import Future

from .._stores import Store
from . import _wire
from ._gradients import Context, entered, thread
from ._owned import Claim, Key, Owned
from ._threads import Pool, log
from .constants import UNSET_RPC_TIMEOUT
from .options import TensorPipeRpcBackendOptions

_TICK = 0.02  # seconds between looks for calls that are overdue


@dataclass(frozen=True)
class WorkerInfo:
    """A worker's name and rank."""

    name: str
    id: int

    def __repr__(self) -> str:
        return f"WorkerInfo(id={self.id}, name={self.name})"


@dataclass
class _Call:
    future: Future[Any]
    rank: int
    seconds: float
    deadline: float
    context: Context | None


def invoke(function: Any, args: Any, kwargs: Any, devices: list[Any]) -> Future[Any]:
    """The outcome of a function, or the future that an `async_execution` function returned."""
    outcome: Future[Any] = Future(devices=devices)
    try:
        result = function(*args, **kwargs)
        if hasattr(function, "_wrapped_async_rpc_function"):
            if isinstance(result, Future):
                return result
            raise RuntimeError(
                "Asynchronous functions must return a torch.futures.Future, but "
                f"{function.__qualname__} returned {type(result).__name__}"
            )
    except BaseException as error:
        outcome.set_exception(error)
    else:
        outcome.set_result(result)
    return outcome


def forward(source: Future[Any], target: Future[Any]) -> None:
    def copy(done: Future[Any]) -> None:
        if done._error is None:
            target.set_result(done.value())
        else:
            target.set_exception(done._error)

    source.add_done_callback(copy)


class Agent:
    def __init__(
        self,
        workers: list[WorkerInfo],
        rank: int,
        options: TensorPipeRpcBackendOptions,
        devices: list[Any],
        adopt: Callable[["Agent", int, Key, Claim], Any],
    ) -> None:
        self.workers, self.rank, self.timeout = workers, rank, options.rpc_timeout
        self._by_name, self._adopt = {each.name: each for each in workers}, adopt
        self._maps = {
            self.find(name).id: {str(ours): str(theirs) for ours, theirs in pairs.items()}
            for name, pairs in options.device_maps.items()
        }
        self.devices = devices
        self.owned = Owned(self.devices)
        # A destructor may run while any lock is held, so it only leaves a note here.
        self.released: queue.SimpleQueue[tuple[int, Key, Claim]] = queue.SimpleQueue()
        self._changed = threading.Condition()
        self.servers = Pool(options.num_worker_threads, self._changed)
        # Replies have threads of their own, as all servers may be waiting for one.
        self._repliers = Pool(math.inf, self._changed)
        self._calls: dict[Key, _Call] = {}
        self.contexts: dict[int, Context] = {}
        self._serials, self._calls_made = itertools.count(), 0
        self._lost: dict[int, str] = {}
        self._reports: dict[int, dict[int, int]] = {}  # by round of shutdown, then by rank
        self._opened, self._is_closed = threading.Event(), False

    def connect(self, store: Store, timeout: timedelta) -> None:
        from .._mpi.mailbox import Mailbox

        size = len(self.workers)
        self._box = Mailbox.open(store, self.rank, size, timeout, self._receive, self._lose)
        self._keeper = threading.Thread(target=self._keep_house, name="mytorch-rpc", daemon=True)
        self._keeper.start()
        self._opened.set()

    def find(self, worker: Any) -> WorkerInfo:
        name = worker.name if isinstance(worker, WorkerInfo) else worker
        if isinstance(name, str):
            if name in self._by_name:
                return self._by_name[name]
            known = ", ".join(list(self._by_name)[:20])
            raise RuntimeError(f"Unknown destination worker {name}: the workers are {known}")
        if not isinstance(worker, int):
            raise ValueError(f"Cannot get WorkerInfo from name {worker!r}")
        if not 0 <= worker < len(self.workers):
            raise RuntimeError(f"Unknown destination worker {worker} of {len(self.workers)}")
        return self.workers[worker]

    def seconds(self, timeout: float) -> float:
        if timeout != UNSET_RPC_TIMEOUT and not timeout >= 0:
            raise ValueError(f"a timeout is a number of seconds, or 0 for none, not {timeout}")
        return (self.timeout if timeout == UNSET_RPC_TIMEOUT else timeout) or math.inf

    def new_key(self) -> Key:
        return self.rank, next(self._serials)

    def count(self, owner: int, key: Key, claim: Claim, change: int) -> None:
        if owner == self.rank:
            self.owned.count(key, claim, change)
        else:
            self._post(owner, ("count", key, claim, change))

    def release_context(self, context_id: int) -> None:
        if context := self.contexts.pop(context_id, None):
            for rank in list(context.peers):
                self._post(rank, ("release", context_id))

    # Sending

    def _post(self, rank: int, header: tuple[Any, ...], parts: Any = ()) -> None:
        self._opened.wait()
        if rank not in self._lost and not self._is_closed:
            self._box.send(rank, *_wire.join(header, parts))

    def _post_value(self, rank: int, header: tuple[Any, ...], packed: _wire.Packed) -> None:
        claims = [each._pass_to(self, rank) for each in packed.references]
        message = self.new_key()
        if thread.context and packed.tracked:
            thread.context.sent[message] = packed.tracked
        self._post(rank, (*header, packed.devices, claims, message), packed.parts)

    def call(
        self, to: Any, func: Any, args: Any, kwargs: Any, timeout: float, into: Any = None
    ) -> Future[Any]:
        """With `into`, an RRef that the callee owns, the result stays there."""
        if not callable(func):
            raise TypeError(f"function should be callable, not {type(func).__name__}")
        rank, seconds = self.find(to).id, self.seconds(timeout)
        device_map = self._maps.get(rank, {})
        request = (func, () if args is None else tuple(args), dict(kwargs or {}))
        context = thread.context
        packed = _wire.pack(request, device_map, bool(context) and mytorch.is_grad_enabled())
        if context:
            context.peers.add(rank)
        if into is not None:
            packed.references.append(into)
        key, future = self.new_key(), Future[Any](devices=self.devices)
        with self._changed:
            if self._is_closed:
                raise RuntimeError("RPC has been shut down")
            if rank in self._lost:
                future.set_exception(RuntimeError(self._lost[rank]))
                return future
            self._calls[key] = _Call(future, rank, seconds, time.monotonic() + seconds, context)
            self._calls_made += 1
        try:
            header = ("call", key, into is not None, device_map, context.id if context else None)
            self._post_value(rank, header, packed)
        except BaseException:
            with self._changed:
                self._calls.pop(key, None)
            raise
        return future

    # Receiving

    def _packed(
        self, parts: list[Any], devices: list[str], claims: list[Any], message: Key
    ) -> _wire.Packed:
        """The RRefs are made first, so that they are released even if the pickle is no good."""
        references = [self._adopt(self, *each) for each in claims]
        return _wire.Packed(parts, devices, references, name=message)

    def _unpack(self, packed: _wire.Packed) -> Any:
        value = _wire.unpack(packed)
        if thread.context:
            thread.context.receive(packed.name, packed.tracked)
        return value

    def _receive(self, rank: int, message: memoryview) -> None:
        header, parts = _wire.split(message)
        match header:
            case ("call", key, is_kept, device_map, context_id, *contents):
                packed, context = self._packed(parts, *contents), None
                if context_id is not None:
                    context = self.contexts.setdefault(context_id, Context(context_id))
                with entered(context):
                    self.servers.submit(self._serve, rank, key, is_kept, device_map, packed)
            case ("release", context_id):
                self.release_context(context_id)
            case ("reply", key, *contents):
                packed = self._packed(parts, *contents)
                with self._changed:
                    if call := self._calls.pop(key, None):
                        with entered(call.context):
                            self._repliers.submit(self._complete, call.future, packed)
            case ("count", key, claim, change):
                self.owned.count(key, claim, change)
            case ("idle", turn, calls_made):
                with self._changed:
                    self._reports.setdefault(turn, {})[rank] = calls_made
                    self._changed.notify_all()

    def _serve(
        self,
        rank: int,
        key: Key,
        is_kept: bool,
        device_map: Mapping[str, str],
        packed: _wire.Packed,
    ) -> None:
        try:
            function, args, kwargs = self._unpack(packed)
        except Exception as error:
            outcome: Future[Any] = Future()
            outcome.set_exception(error)
        else:
            outcome = invoke(function, args, kwargs, self.devices)
        if is_kept:
            forward(outcome, packed.references[-1]._value)
        way_back = {theirs: ours for ours, theirs in device_map.items()}
        context = thread.context

        def reply(done: Future[Any]) -> None:
            try:
                result = done.value()
                answer = _wire.pack(None if is_kept else result, way_back, bool(context))
            except BaseException as error:
                failure = _wire.Failure.of(error, self.workers[self.rank])
                log.error("a call from %s failed. %s", self.workers[rank].name, failure.text)
                answer = _wire.pack(failure, {})
            with entered(context):
                self._post_value(rank, ("reply", key), answer)

        outcome.add_done_callback(reply)

    def _complete(self, future: Future[Any], packed: _wire.Packed) -> None:
        try:
            result = self._unpack(packed)
        except Exception as error:
            return future.set_exception(error)
        if isinstance(result, _wire.Failure):
            return future.set_exception(result.exception())
        return future.set_result(result)

    # Failing, and ending

    def _fail_calls(self, reason: Callable[[_Call], str | None]) -> None:
        with self._changed:
            for key, call in list(self._calls.items()):
                if text := reason(call):
                    del self._calls[key]
                    self._repliers.submit(call.future.set_exception, RuntimeError(text))

    def _lose(self, rank: int, reason: str) -> None:
        with self._changed:
            self._lost[rank] = f"RPC has lost the worker {self.workers[rank].name}: {reason}"
            self._fail_calls(lambda call: self._lost.get(call.rank))
            self._changed.notify_all()
        self.owned.release_all_of(rank)

    def _overdue(self, call: _Call) -> str | None:
        if call.deadline > time.monotonic():
            return None
        return (
            f"RPC ran for more than set timeout ({call.seconds * 1000:.0f} ms) on "
            f"{self.workers[call.rank].name}, and will now be marked with an error"
        )

    def _keep_house(self) -> None:
        next_look = 0.0
        while not self._is_closed:
            try:
                self.count(*self.released.get(timeout=_TICK), -1)
            except queue.Empty:
                pass
            except Exception:
                log.exception("an RRef could not be released")
            if time.monotonic() > next_look:
                self._fail_calls(self._overdue)
                next_look = time.monotonic() + _TICK

    def wait_for_everybody(self, seconds: float) -> None:
        """Ends when all workers have been idle twice, and have made no call in between."""
        deadline, before = time.monotonic() + seconds, None

        def wait(is_over: Callable[[], object], whom: Callable[[], list[str]]) -> None:
            with self._changed:
                while not is_over():
                    if time.monotonic() >= deadline:
                        names = ", ".join(whom())
                        raise RuntimeError(
                            f"shutdown timed out after {seconds} s: busy are {names}"
                        )
                    self._changed.wait(min(deadline - time.monotonic(), 1.0))

        def absent() -> list[WorkerInfo]:
            late = [each for each in self.workers if each.id not in self._reports.get(turn, {})]
            if lost := [self._lost[each.id] for each in late if each.id in self._lost]:
                raise RuntimeError(f"cannot shut down gracefully: {lost[0]}")
            return late

        def is_idle() -> bool:
            absent()  # a call that is being served may be waiting for a worker that is lost
            return not (self._calls or self.servers.unfinished or self._repliers.unfinished)

        for turn in itertools.count():
            with self._changed:
                wait(is_idle, lambda: [self.workers[self.rank].name])
                calls_made = self._calls_made
            for worker in self.workers:
                self._post(worker.id, ("idle", turn, calls_made))
            wait(lambda: not absent(), lambda: [each.name for each in absent()])
            if self._reports[turn] == before:
                return
            before = self._reports[turn]

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._fail_calls(lambda call: "RPC was shut down before the call was answered")
        self._keeper.join()
        self._box.close()
        self.servers.close()
        self._repliers.close()
        self.owned.clear()
        self.contexts.clear()


active: Agent | None = None


def current() -> Agent:
    if active is None:
        raise RuntimeError(
            "RPC has not been initialized. Call torch.distributed.rpc.init_rpc first."
        )
    return active
