"""The profiler's older interface, and NVTX ranges for NVIDIA's tools."""

from typing import Any

import mytorch
from mytorch import profiler
from mytorch.profiler._events import EventList, FunctionEvent, FunctionEventAvg
from mytorch.profiler._observer import Listener, _thread, record_function
from mytorch.profiler._recorder import Recorder

__all__ = [
    "EventList",
    "FunctionEvent",
    "FunctionEventAvg",
    "emit_nvtx",
    "profile",
    "record_function",
]


def _profiler_enabled() -> bool:
    return any(isinstance(listener, Recorder) for listener in _thread.listeners)


def _disable_profiler() -> None:
    for listener in _thread.listeners:
        if isinstance(listener, Recorder):
            listener.stop_listening()


class profile(profiler.profile):
    """`profiler.profile` with no schedule. There is one recorder, whatever `use_kineto` says."""

    def __init__(
        self,
        enabled: bool = True,
        *,
        use_cuda: bool = False,
        use_device: str | None = None,
        use_kineto: bool = False,
        **options: Any,
    ) -> None:
        if use_device not in (None, "cuda"):
            raise ValueError(f"use_device must be None or 'cuda', not {use_device!r}")
        super().__init__(use_cuda=use_cuda or use_device == "cuda", **options)
        self.enabled = enabled

    def __enter__(self) -> Any:
        return super().__enter__() if self.enabled else None

    @property
    def function_events(self) -> EventList:
        """The recorded calls."""
        return self.events()

    @property
    def self_cpu_time_total(self) -> float:
        """The microseconds of all events, each without those nested in it."""
        return self.events().self_cpu_time_total

    def total_average(self) -> FunctionEventAvg:
        """One row that sums all the events."""
        return self.events().total_average()

    def table(self, *args: Any, **kwargs: Any) -> str:
        """The recorded calls as text, a row for each."""
        return self.events().table(*args, **kwargs)

    def __str__(self) -> str:
        return self.table()


class emit_nvtx(Listener):
    """Puts an NVTX range around each operator and backward node."""

    def __init__(self, enabled: bool = True, record_shapes: bool = False) -> None:
        self.enabled, self.record_shapes = enabled, record_shapes

    def __enter__(self) -> "emit_nvtx":
        if self.enabled:
            self.listen()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop_listening()

    def begin(self, name: str, inputs: tuple[Any, ...], node: Any, annotation: bool) -> None:
        if self.record_shapes:
            name += f", sizes = {[list(getattr(x, 'shape', ())) for x in inputs]}"
        mytorch.cuda.nvtx.range_push(name)

    def end(self, result: Any) -> None:
        mytorch.cuda.nvtx.range_pop()
