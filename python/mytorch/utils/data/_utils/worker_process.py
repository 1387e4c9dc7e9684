"""The life of a worker: it answers each request for a batch with one reply, in order."""

from __future__ import annotations

import enum
import multiprocessing
import os
import pickle
import queue
import random
import select
import signal
import socket
import threading
import time
import traceback
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy.random

import mytorch

from . import worker
from .channel import Channel, unpack
from .fetch import Fetcher

POLL_SECONDS = 0.5  # how often each side checks that the other is alive
GRACE_SECONDS = 1.0  # how long a worker may take to finish its batch once it is not wanted


class Notice(enum.Enum):
    NEW_EPOCH = enum.auto()  # to the worker, which does not reply
    END_OF_STREAM = enum.auto()  # from the worker


class _Verbatim(str):
    """KeyError shows the repr of its message, which would put a traceback on one line."""

    def __repr__(self) -> str:
        return str(self)


class Failure(NamedTuple):
    """An exception in a form that can always be pickled."""

    kind: type[Exception]
    text: str

    @classmethod
    def of(cls, error: Exception, where: str) -> Failure:
        kind = type(error)
        text = f"Caught {kind.__name__} {where}.\nOriginal {traceback.format_exc()}"
        return cls(next(filter(_can_pickle, kind.__mro__)), text)

    def exception(self) -> Exception:
        try:
            return self.kind(_Verbatim(self.text) if self.kind is KeyError else self.text)
        except Exception:  # its constructor wants other arguments
            return RuntimeError(self.text)


def _can_pickle(kind: type) -> bool:
    try:
        pickle.dumps(kind)
    except (pickle.PicklingError, AttributeError):
        return False
    return issubclass(kind, Exception)


class Job(NamedTuple):
    """What all the workers of a loader are given."""

    fetcher: Fetcher
    init_fn: Callable[[int], None] | None
    base_seed: int
    num_workers: int
    prefetch: int


def _set_up(job: Job, index: int) -> None:
    seed = job.base_seed + index
    random.seed(seed)
    mytorch.manual_seed(seed)
    high, low = divmod(job.base_seed, 1 << 32)
    numpy.random.seed(numpy.random.SeedSequence([index, low, high, 0]).generate_state(4))
    mytorch.set_num_threads(1)
    worker._worker_info = worker.WorkerInfo(index, job.num_workers, seed, job.fetcher.dataset)
    if job.init_fn is not None:
        job.init_fn(index)


def _listen(channel: Channel, inbox: queue.SimpleQueue[Any], dismissed: threading.Event) -> None:
    """Keeps the socket drained, so the loader never blocks, and ends the process when it goes."""
    # Neither sign of the loader's death is enough: it may come before this line, and any process
    # that the loader forked keeps the pipe behind is_alive() open.
    parent, loader, poller = os.getppid(), multiprocessing.parent_process(), select.poll()
    poller.register(channel, select.POLLIN)
    try:
        while os.getppid() == parent and loader and loader.is_alive():
            if poller.poll(1000 * POLL_SECONDS):
                inbox.put(channel.receive())
    except EOFError:
        pass
    finally:
        dismissed.set()
        inbox.put(None)
        time.sleep(GRACE_SECONDS)
        os._exit(0)


class _Server:
    def __init__(self, job: Job, index: int) -> None:
        self.fetcher, self.where = job.fetcher, f"in DataLoader worker process {index}"
        self.broken = self.attempt(_set_up, job, index)  # for good
        self.stalled: Failure | None = None  # for this epoch

    def attempt(self, function: Callable[..., Any], *args: Any) -> Any:
        try:
            return function(*args)
        except Exception as error:
            return Failure.of(error, self.where)

    def fetch(self, keys: Any) -> Any:
        try:
            return self.fetcher.fetch(keys)
        except StopIteration:
            if self.fetcher.is_stream:
                return Notice.END_OF_STREAM
            raise

    def serve(self, channel: Channel, message: Any) -> None:
        request = self.attempt(unpack, message)
        if request is Notice.NEW_EPOCH:
            self.stalled = self.broken or self.attempt(self.fetcher.begin)
            return
        failure = request if isinstance(request, Failure) else self.stalled
        reply = failure or self.attempt(self.fetch, request)
        try:
            channel.send(reply)
        except ConnectionError:
            raise
        except Exception as error:
            channel.send(Failure.of(error, f"{self.where}, which could not send its batch"))


def run(end: socket.socket, job: Job, index: int) -> None:
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is for the loader's process to handle
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    channel, dismissed = Channel(end, files=job.prefetch), threading.Event()
    inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(channel, inbox, dismissed), daemon=True).start()
    server = _Server(job, index)
    try:
        while (message := inbox.get()) is not None and not dismissed.is_set():
            server.serve(channel, message)
    except ConnectionError:
        pass  # the loader has gone
