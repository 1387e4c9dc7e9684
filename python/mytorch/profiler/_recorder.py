"""Turns the spans of one stretch of time into events."""

import os
import sys
import threading
import time
from dataclasses import dataclass
from types import FrameType
from typing import Any

import mytorch
from mytorch._tensor import Tensor

from ._events import EventList, FunctionEvent
from ._observer import Listener

_OWN_FOLDER = os.path.dirname(__file__)


@dataclass(frozen=True)
class Options:
    cuda: bool
    shapes: bool
    memory: bool
    stack: bool
    flops: bool


def _python_stack() -> list[str]:
    lines = []
    frame: FrameType | None = sys._getframe()
    while frame:
        if not frame.f_code.co_filename.startswith(_OWN_FOLDER):
            lines.append(f"{frame.f_code.co_filename}({frame.f_lineno}): {frame.f_code.co_name}")
        frame = frame.f_back
    return lines


def _tensors(value: Any) -> list[Tensor]:
    return [
        item
        for item in (value if isinstance(value, tuple) else (value,))
        if isinstance(item, Tensor)
    ]


def _mark_on_gpu() -> Any:
    if not mytorch.cuda.is_initialized() or mytorch.cuda.is_current_stream_capturing():
        return None
    mark = mytorch.cuda.Event(enable_timing=True)
    mark.record()
    return mark


class Recorder(Listener):
    """Its clock stands still while it works, so that its own cost stays out of the events."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.events = EventList()
        self._open: list[tuple[FunctionEvent, set[int], Any]] = []
        self._marks: list[tuple[FunctionEvent, Any, Any]] = []
        self._lost = 0

    def begin(self, name: str, inputs: tuple[Any, ...], node: Any, annotation: bool) -> None:
        now = time.perf_counter_ns()
        event = FunctionEvent(name, 1, id=len(self.events), thread=threading.get_native_id())
        event.is_user_annotation = annotation
        if node is not None:
            event.sequence_nr = node._sequence_nr()
        if self._open:
            event.cpu_parent = self._open[-1][0]
            event.cpu_parent.cpu_children.append(event)
        addresses = set()
        with mytorch._C.DisableTorchFunction():
            if self.options.shapes:
                event.input_shapes = [[*x.shape] if isinstance(x, Tensor) else [] for x in inputs]
            if self.options.memory:
                addresses = {x.untyped_storage().data_ptr() for x in _tensors(inputs)}
        if self.options.stack:
            event.stack = _python_stack()
        self.events.append(event)
        self._open.append((event, addresses, _mark_on_gpu() if self.options.cuda else None))
        event.time_range.start = (now - self._lost) / 1000
        self._lost += time.perf_counter_ns() - now

    def end(self, result: Any) -> None:
        now = time.perf_counter_ns()
        if not self._open:
            return  # `finish` has closed it
        event, addresses, mark = self._open.pop()
        event.time_range.end = (now - self._lost) / 1000
        if mark and (closing := _mark_on_gpu()) and closing.device == mark.device:
            self._marks.append((event, mark, closing))
        if self.options.memory:
            with mytorch._C.DisableTorchFunction():
                self._note_memory(event, addresses, result)
        self._lost += time.perf_counter_ns() - now

    def _note_memory(self, event: FunctionEvent, addresses: set[int], result: Any) -> None:
        for tensor in _tensors(result):
            storage = tensor.untyped_storage()
            if storage.data_ptr() not in addresses and not tensor.is_meta:
                addresses.add(storage.data_ptr())
                event.cpu_memory_usage += storage.nbytes() * tensor.is_cpu
                event.device_memory_usage += storage.nbytes() * tensor.is_cuda

    def count(self, kernel: str, flops: int) -> None:
        if self.options.flops and self._open:
            self._open[-1][0].flops += flops

    def finish(self) -> EventList:
        self.stop_listening()
        while self._open:
            self.end(None)
        for event, first, last in self._marks:
            first.synchronize()
            last.synchronize()
            event.device_time_total = first.elapsed_time(last) * 1000
        for event in reversed(self.events):
            event.settle()
        return self.events
