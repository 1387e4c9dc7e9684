"""Values that arrive later, and callbacks that run when they do."""

import contextlib
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Generic, TypeVar

import mytorch

__all__ = ["Future", "collect_all", "wait_all"]

T = TypeVar("T")
S = TypeVar("S")


def _cuda_tensors(value: Any, seen: set[int]) -> Iterator[mytorch.Tensor]:
    if isinstance(value, mytorch.Tensor):
        if value.is_cuda:
            yield value
    elif id(value) not in seen and not isinstance(value, type | Future):
        seen.add(id(value))
        if isinstance(value, Mapping):
            parts = value.values()
        elif isinstance(value, list | tuple | set | frozenset):
            parts = value  # type: ignore[assignment]
        else:
            parts = getattr(value, "__dict__", {}).values()
        for part in parts:
            yield from _cuda_tensors(part, seen)


def _gpus(devices: Iterable[Any]) -> tuple[mytorch.device, ...]:
    gpus = tuple(dict.fromkeys(mytorch.device(each) for each in devices))
    for gpu in gpus:
        if gpu.type != "cuda" or gpu.index is None:
            raise ValueError(f"Expected devices to have indices, as cuda:0 has, got {gpu}")
    return gpus


class Future(Generic[T]):
    """A result or an exception that some thread sets once.

    `devices` are the GPUs on which the result may have tensors. Such a result is done when its
    kernels are queued: `wait` and callbacks order their own streams after them.
    """

    def __init__(self, *, devices: Iterable[Any] | None = None) -> None:
        self._devices = _gpus(devices) if devices else ()
        self._guard = threading.Lock()
        self._pending = threading.Lock()  # held until the end; far cheaper than an Event
        self._pending.acquire()
        self._done = False
        self._result: Any = None
        self._error: BaseException | None = None
        self._callbacks: list[Callable[[Future[T]], Any]] = []
        self._tensors: list[mytorch.Tensor] = []
        self._events: list[Any] = []

    def done(self) -> bool:
        """Whether it has its result or its exception."""
        return self._done

    def wait(self) -> T:
        """Blocks until it is done, then returns the result or raises the exception."""
        self._block()
        self._order_current_streams()
        return self.value()

    def value(self) -> T:
        """The result of a future that is done. It orders no streams."""
        if not self._done:
            raise RuntimeError("Future.value() needs a completed future: call wait() first")
        if self._error is not None:
            raise self._error.with_traceback(self._origin)
        return self._result

    def set_result(self, result: T) -> None:
        """Completes it, and runs its callbacks on this thread."""
        tensors = list(_cuda_tensors(result, set())) if self._devices else []
        events = []
        for device in dict.fromkeys(tensor.device for tensor in tensors):
            if device not in self._devices:
                expected = ", ".join(map(str, self._devices))
                error = ValueError(
                    f"The result contained tensors residing on device(s) {device} which are not "
                    f"among the expected device(s) {expected}"
                )
                return self.set_exception(error)
            events.append(mytorch.cuda.current_stream(device).record_event())
        self._complete(result, None, tensors, events)

    def set_exception(self, result: BaseException) -> None:
        """Completes it with an exception, which `wait` and `value` raise."""
        if not isinstance(result, BaseException):
            raise AssertionError(f"{result} is of type {type(result)}, not an Exception.")
        self._complete(None, result, [], [])

    def add_done_callback(self, callback: "Callable[[Future[T]], Any]") -> None:
        """Calls `callback(self)` once it is done. An exception in the callback is only logged."""
        if not callable(callback):
            raise TypeError(f"a callback must be callable, not {type(callback).__name__}")
        with self._guard:
            if not self._done:
                return self._callbacks.append(callback)
        self._call(callback)

    def then(self, callback: "Callable[[Future[T]], S]") -> "Future[S]":
        """A future for `callback(self)`, which is called once this one is done."""
        if not callable(callback):
            raise TypeError(f"a callback must be callable, not {type(callback).__name__}")
        chained: Future[S] = Future(devices=self._devices)

        def proceed(done: Future[T]) -> None:
            try:
                result = callback(done)
            except BaseException as cause:
                error = RuntimeError(
                    "Got the following error when running the callback: "
                    f"{type(cause).__name__}: {cause}"
                )
                error.__cause__ = cause
                chained.set_exception(error)
                if not isinstance(cause, Exception):
                    raise
            else:
                chained.set_result(result)

        self.add_done_callback(proceed)
        return chained

    def _block(self, seconds: float | None = None) -> bool:
        """Waits at most so long, and says whether it is done."""
        if not self._done and seconds is None:
            with self._pending:
                pass
        elif not self._done and self._pending.acquire(timeout=max(seconds or 0.0, 0.0)):
            self._pending.release()
        return self._done

    def _complete(
        self, result: Any, error: BaseException | None, tensors: list[Any], events: list[Any]
    ) -> None:
        with self._guard:
            if self._done:
                raise RuntimeError("a Future can only be marked completed once")
            self._result, self._error, self._tensors, self._events = result, error, tensors, events
            self._origin = None if error is None else error.__traceback__
            self._done = True
            callbacks, self._callbacks = self._callbacks, []
        self._pending.release()
        for callback in callbacks:
            self._call(callback)

    def _order_current_streams(self) -> None:
        for event in self._events:
            event.wait(mytorch.cuda.current_stream(event.device))
        # The allocator must not reuse the result's memory before these streams are through.
        for tensor in self._tensors:
            tensor.record_stream(mytorch.cuda.current_stream(tensor.device))

    def _call(self, callback: "Callable[[Future[T]], Any]") -> None:
        try:
            if not self._devices:
                callback(self)
                return
            # Side streams, so that a callback does not hold up the work of whoever completes it.
            with contextlib.ExitStack() as streams:
                current = mytorch.cuda.current_device()
                for device in self._devices:
                    streams.enter_context(mytorch.cuda.Stream(device))
                streams.enter_context(mytorch.cuda.device(current))
                self._order_current_streams()
                callback(self)
        except Exception:
            import logging

            logging.getLogger(__name__).exception("a callback of a Future raised an exception")

    def __reduce__(self) -> Any:
        raise RuntimeError("Can not pickle torch.futures.Future: send its result instead")


def _listed(futures: Iterable[Future[Any]]) -> list[Future[Any]]:
    futures = list(futures)
    for each in futures:
        if not isinstance(each, Future):
            given = "None" if each is None else type(each).__name__
            raise RuntimeError(f"Future can't be {given}")
    return futures


def collect_all(futures: Iterable[Future[Any]]) -> Future[list[Future[Any]]]:
    """A future for the list of `futures`, done when all are, or as soon as one has failed."""
    listed = _listed(futures)
    collected: Future[list[Future[Any]]] = Future()
    guard, left = threading.Lock(), len(listed)

    def count(done: Future[Any]) -> None:
        nonlocal left
        with guard:
            if left == 0:
                return
            left = 0 if done._error is not None else left - 1
            if left:
                return
        if done._error is not None:
            collected.set_exception(done._error)
        else:
            collected.set_result(listed)

    for each in listed:
        each.add_done_callback(count)
    if not listed:
        collected.set_result(listed)
    return collected


def wait_all(futures: Iterable[Future[Any]]) -> list[Any]:
    """The results of all the futures. It raises the first exception among them."""
    return [each.wait() for each in collect_all(futures).wait()]
