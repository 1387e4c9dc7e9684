"""Passes a thread's operator calls on to whatever is listening to them."""

import threading
from contextlib import ContextDecorator
from typing import Any

from mytorch import _C


class Listener:
    """Hears of spans of work, which nest. It does so between `listen` and `stop_listening`."""

    def begin(self, name: str, inputs: tuple[Any, ...], node: Any, annotation: bool) -> None:
        """`node` is the backward node that the span runs, if it is such a one."""

    def end(self, result: Any) -> None:
        """Ends the innermost span."""

    def count(self, kernel: str, flops: int) -> None:
        """A product is about to run."""

    def listen(self) -> None:
        _thread.listeners += (self,)
        _C._set_observer(_thread)

    def stop_listening(self) -> None:
        _thread.listeners = tuple(other for other in _thread.listeners if other is not self)
        if not _thread.listeners:
            _C._set_observer(None)


class _Observer(threading.local):
    """The object that csrc/tensor/observer.h calls."""

    def __init__(self) -> None:
        self.listeners: tuple[Listener, ...] = ()
        self.spans: list[tuple[Listener, ...]] = []  # who heard each open span begin

    def begin(self, subject: Any, inputs: tuple[Any, ...]) -> None:
        node = None if isinstance(subject, str) else subject
        name = subject if node is None else node.name()
        self.spans.append(self.listeners)
        for listener in self.listeners:
            listener.begin(name, inputs, node, False)

    def end(self, result: Any) -> None:
        for listener in self.spans.pop():
            listener.end(result)

    def count(self, kernel: str, flops: int) -> None:
        for listener in self.listeners:
            listener.count(kernel, flops)


_thread = _Observer()


class record_function(ContextDecorator):
    """Gives a block or a function a span of its own in a profile. `args` is kept as its input."""

    def __init__(self, name: str, args: str | None = None) -> None:
        self.name, self.args = name, args
        self._heard: list[tuple[Listener, ...]] = []

    def _recreate_cm(self) -> "record_function":
        return record_function(self.name, self.args)  # a decorated function may run in any thread

    def __enter__(self) -> "record_function":
        self._heard.append(_thread.listeners)
        for listener in _thread.listeners:
            listener.begin(self.name, () if self.args is None else (self.args,), None, True)
        return self

    def __exit__(self, *exception: object) -> None:
        for listener in self._heard.pop():
            listener.end(None)
