"""Threads that start as they are needed, and never keep the process alive."""

import logging
import queue
import threading
from collections.abc import Callable
from typing import Any

import mytorch

from ._gradients import entered, thread

log = logging.getLogger("mytorch.distributed.rpc")


class Pool:
    """`changed` guards it, and is notified when its last task ends.

    A task runs in the autograd context of whoever submits it.
    """

    def __init__(self, limit: float, changed: threading.Condition) -> None:
        self.unfinished = 0
        self._limit, self._changed, self._threads = limit, changed, 0
        self._tasks: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def submit(self, function: Callable[..., object], *arguments: Any) -> None:
        with self._changed:
            self.unfinished += 1
            if self._threads < min(self.unfinished, self._limit):
                threading.Thread(target=self._work, name="mytorch-rpc", daemon=True).start()
                self._threads += 1
        self._tasks.put((function, arguments, thread.context))

    def close(self) -> None:
        with self._changed:
            self._limit = 0
            for _ in range(self._threads):
                self._tasks.put(None)

    def _work(self) -> None:
        while task := self._tasks.get():
            try:
                with mytorch.enable_grad(), entered(task[2]):  # whatever the last task left
                    task[0](*task[1])
            except BaseException:
                log.exception("an RPC thread met an exception")
            del task  # an idle thread must not keep an RRef alive
            with self._changed:
                self.unfinished -= 1
                if not self.unfinished:
                    self._changed.notify_all()
