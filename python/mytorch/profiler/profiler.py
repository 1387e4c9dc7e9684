"""`profile`, and the schedules that say which steps of a loop it records."""

from __future__ import annotations

import enum
import json
import os
import time
import warnings
from collections.abc import Callable, Iterable
from typing import Any

import mytorch

from ._events import EventList
from ._observer import record_function
from ._recorder import Options, Recorder

ProfilerActivity = enum.Enum("ProfilerActivity", "CPU XPU CUDA HPU MTIA PrivateUse1", start=0)
ProfilerAction = enum.Enum("ProfilerAction", "NONE WARMUP RECORD RECORD_AND_SAVE", start=0)
ProfilerActivity.__doc__ = "The kinds of device whose work may be asked for."
ProfilerAction.__doc__ = "What a schedule asks of the profiler at a step."
Schedule = Callable[[int], ProfilerAction]


def supported_activities() -> set[ProfilerActivity]:
    """The activities that can be recorded here."""
    return {ProfilerActivity.CPU, *[ProfilerActivity.CUDA] * mytorch.cuda.is_available()}


def _default_schedule_fn(step: int) -> ProfilerAction:
    return ProfilerAction.RECORD


def schedule(
    *,
    wait: int,
    warmup: int,
    active: int,
    repeat: int = 0,
    skip_first: int = 0,
    skip_first_wait: int = 0,
) -> Schedule:
    """After `skip_first` steps come `repeat` cycles of the three phases. 0 means without end."""
    if min(wait, warmup, repeat, skip_first) < 0 or active <= 0:
        raise AssertionError(
            f"Invalid profiler schedule: {active=} must be above 0, and none of {wait=}, "
            f"{warmup=}, {repeat=} and {skip_first=} below"
        )
    cycle = [ProfilerAction.NONE] * wait + [ProfilerAction.WARMUP] * warmup
    cycle += [ProfilerAction.RECORD] * (active - 1) + [ProfilerAction.RECORD_AND_SAVE]

    def action(step: int) -> ProfilerAction:
        turn, place = divmod(step - skip_first + wait * bool(skip_first_wait), len(cycle))
        return ProfilerAction.NONE if step < skip_first or 0 < repeat <= turn else cycle[place]

    return action


def tensorboard_trace_handler(
    dir_name: str, worker_name: str | None = None, use_gzip: bool = False
) -> Callable[[profile], None]:
    """An `on_trace_ready` that writes each trace into a folder."""

    def write(finished: profile) -> None:
        os.makedirs(dir_name, exist_ok=True)
        worker = worker_name or f"{os.uname().nodename}_{os.getpid()}"
        name = f"{worker}.{time.time_ns()}.pt.trace.json" + ".gz" * use_gzip
        finished.export_chrome_trace(os.path.join(dir_name, name))

    return write


class profile:
    """Records the operators and backward nodes that run on this thread.

    `profile_memory` counts the bytes of new results. With the CUDA activity, each event also gets
    the time between its ends on the current stream. `with_modules` concerns TorchScript alone.
    """

    def __init__(
        self,
        *,
        activities: Iterable[ProfilerActivity] | None = None,
        schedule: Schedule | None = None,
        on_trace_ready: Callable[[profile], Any] | None = None,
        record_shapes: bool = False,
        profile_memory: bool = False,
        with_stack: bool = False,
        with_flops: bool = False,
        with_modules: bool = False,
        experimental_config: Any = None,
        execution_trace_observer: Any = None,
        acc_events: bool = False,
        use_cuda: bool | None = None,
    ) -> None:
        if experimental_config is not None or execution_trace_observer is not None:
            raise NotImplementedError(
                "profile: mytorch has no experimental_config or execution traces"
            )
        supported = supported_activities()
        wanted = supported if activities is None else set(activities)
        if use_cuda is not None:
            wanted = wanted - {ProfilerActivity.CUDA} | {*[ProfilerActivity.CUDA] * use_cuda}
        if absent := sorted(activity.name for activity in wanted - supported):
            warnings.warn(f"profile: {absent} cannot be profiled on this machine", stacklevel=2)
        self.activities = wanted & supported
        cuda = ProfilerActivity.CUDA in self.activities
        self._options = Options(cuda, record_shapes, profile_memory, with_stack, with_flops)
        self.schedule, self.on_trace_ready, self.acc_events = schedule, on_trace_ready, acc_events
        self.step_num, self.current_action = 0, ProfilerAction.NONE
        self._recorder: Recorder | None = None
        self._step_span: record_function | None = None
        self._events: EventList | None = None
        self._metadata: dict[str, Any] = {}

    def __enter__(self) -> profile:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def _follow_schedule(self) -> None:
        action = (self.schedule or _default_schedule_fn)(self.step_num)
        self.current_action = action
        if action not in (ProfilerAction.RECORD, ProfilerAction.RECORD_AND_SAVE):
            self._save()
            return
        if not self._recorder:
            self._recorder = Recorder(self._options)
            self._recorder.listen()
        if self.schedule:
            self._step_span = record_function(f"ProfilerStep#{self.step_num}").__enter__()

    def _end_step(self) -> None:
        if self._step_span:
            self._step_span.__exit__()
            self._step_span = None

    def _save(self) -> None:
        recorder, self._recorder = self._recorder, None
        if recorder:
            earlier = self._events if self.acc_events and self._events else []
            self._events = EventList([*earlier, *recorder.finish()])
            if self.on_trace_ready:
                self.on_trace_ready(self)

    def start(self) -> None:
        """Begins profiling, as entering the `with` block does."""
        if self._recorder:
            raise RuntimeError("Profiler is already enabled")
        self._follow_schedule()

    def stop(self) -> None:
        """Ends profiling, as leaving the `with` block does."""
        self._end_step()
        self._save()

    def step(self) -> None:
        """Tells the schedule that the loop's next step begins."""
        self._end_step()
        if self.current_action is ProfilerAction.RECORD_AND_SAVE:
            self._save()
        self.step_num += 1
        self._follow_schedule()

    def events(self) -> EventList:
        """Those of the latest finished cycle, or with `acc_events` of all."""
        if self._events is None and self._recorder:
            raise RuntimeError("Profiler didn't finish running")
        return EventList() if self._events is None else self._events

    def key_averages(
        self, group_by_input_shape: bool = False, group_by_stack_n: int = 0
    ) -> EventList:
        """The events summed by name. Call `table` on the result to read them."""
        return self.events().key_averages(group_by_input_shape, group_by_stack_n)

    def add_metadata(self, key: str, value: str) -> None:
        """Adds an entry to the exported trace."""
        self._metadata[key] = value

    def add_metadata_json(self, key: str, value: str) -> None:
        """Adds an entry to the exported trace. The value is JSON text."""
        self._metadata[key] = json.loads(value)

    def export_chrome_trace(self, path: str | os.PathLike[str]) -> None:
        """Writes the events as JSON that Perfetto and Chrome can show."""
        self.events().export_chrome_trace(path, self._metadata.items())

    def export_stacks(self, path: str, metric: str = "self_cpu_time_total") -> None:
        """Writes the folded stacks that flame graphs are made from. It needs `with_stack`."""
        with open(path, "w", encoding="utf-8") as file:
            for event in self.events():
                if event.stack and (
                    value := round(getattr(event, metric.replace("cuda", "device")))
                ):
                    frames = ";".join([*reversed(event.stack), event.name]).replace(" ", "_")
                    file.write(f"{frames} {value}\n")
