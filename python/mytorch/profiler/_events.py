"""What a profile holds: events, their averages, a table of either, and a Chrome trace."""

from __future__ import annotations

import gzip
import json
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

_SUMMED = ("cpu_time_total", "device_time_total", "cpu_memory_usage", "device_memory_usage")
_TIME_UNITS = {"s": 1e6, "ms": 1e3, "us": 1}


@dataclass
class Interval:
    start: float
    end: float

    def elapsed_us(self) -> float:
        return self.end - self.start


@dataclass(eq=False, repr=False)
class _Totals:
    """Times are in microseconds. `self_` figures leave out those of the events inside."""

    key: str
    count: int = 0
    flops: int = 0
    cpu_time_total: float = 0
    self_cpu_time_total: float = 0
    device_time_total: float = 0
    self_device_time_total: float = 0
    cpu_memory_usage: int = 0
    self_cpu_memory_usage: int = 0
    device_memory_usage: int = 0
    self_device_memory_usage: int = 0
    input_shapes: list[list[int]] = field(default_factory=list)
    stack: list[str] = field(default_factory=list)
    is_user_annotation: bool = False
    cpu_parent: FunctionEvent | None = None

    @property
    def cpu_time(self) -> float:
        """The mean microseconds of a call, on the host."""
        return self.cpu_time_total / max(self.count, 1)

    @property
    def device_time(self) -> float:
        """The mean microseconds of a call, on the device."""
        return self.device_time_total / max(self.count, 1)

    def __repr__(self) -> str:
        time = _time_text(self.cpu_time_total)
        return f"<{type(self).__name__} key={self.key} count={self.count} cpu_time_total={time}>"


@dataclass(eq=False, repr=False)
class FunctionEvent(_Totals):
    """One call of an operator, run of a backward node, or `record_function` block."""

    id: int = 0
    thread: int = 0
    sequence_nr: int = -1
    time_range: Interval = field(default_factory=lambda: Interval(0, 0))
    cpu_children: list[FunctionEvent] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.key

    def settle(self) -> None:
        """Works out the figures that depend on the children's, which must be settled."""
        self.cpu_time_total = self.time_range.elapsed_us()
        for name in _SUMMED:
            inner = sum(getattr(child, name) for child in self.cpu_children)
            total = max(getattr(self, name), inner)
            setattr(self, name, total)
            setattr(self, f"self_{name}", total - inner)


class FunctionEventAvg(_Totals):
    """The sum of like events."""

    def add(self, other: _Totals) -> FunctionEventAvg:
        for name in ("count", "flops", *_SUMMED, *(f"self_{name}" for name in _SUMMED)):
            setattr(self, name, getattr(self, name) + getattr(other, name))
        return self


def _time_text(microseconds: float, unit: str | None = None) -> str:
    unit = unit or next((u for u, size in _TIME_UNITS.items() if microseconds >= size), "us")
    return f"{microseconds / _TIME_UNITS[unit]:.3f}{unit}"


def _memory_text(nbytes: int) -> str:
    for power, unit in ((30, "GB"), (20, "MB"), (10, "KB")):
        if nbytes >> power:
            return f"{nbytes / 2**power:.2f} {unit}"
    return f"{nbytes} B"


def _clipped(text: str, width: int | None) -> str:
    return text if width is None or len(text) <= width else text[: max(width - 3, 0)] + "..."


def text_table(rows: list[list[str]], align: Callable[[int, str, int], str]) -> list[str]:
    """Lines of columns, with a rule under the first row. `align` pads a column's cell."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    ruled = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return ["  ".join(map(align, range(len(row)), row, widths)).rstrip() for row in ruled]


class EventList(list[Any]):
    """Events, or their averages."""

    @property
    def self_cpu_time_total(self) -> float:
        """The microseconds of all events, each without those nested in it."""
        return sum(event.self_cpu_time_total for event in self)

    def key_averages(
        self, group_by_input_shapes: bool = False, group_by_stack_n: int = 0
    ) -> EventList:
        """A sum for each name, and if asked for each input shape and top of the Python stack."""
        groups: dict[Any, FunctionEventAvg] = {}
        for event in self:
            shapes = event.input_shapes if group_by_input_shapes else []
            stack = event.stack[:group_by_stack_n]
            key = (event.key, str(shapes), *stack)
            if key not in groups:
                groups[key] = FunctionEventAvg(event.key, input_shapes=shapes, stack=stack)
                groups[key].is_user_annotation = event.is_user_annotation
                groups[key].cpu_parent = event.cpu_parent
            groups[key].add(event)
        return EventList(groups.values())

    def total_average(self) -> FunctionEventAvg:
        """One row that sums all the events."""
        total = FunctionEventAvg("Total")
        for event in self:
            total.add(event)
        return total

    def _time_columns(self, place: str, unit: str | None) -> dict[str, Callable[[Any], str]]:
        title, own, whole = (
            "CPU" if place == "cpu" else "CUDA",
            f"self_{place}_time_total",
            f"{place}_time_total",
        )
        total = sum(getattr(event, own) for event in self) or 1
        return {
            f"Self {title} %": lambda e: f"{getattr(e, own) / total:.2%}",
            f"Self {title}": lambda e: _time_text(getattr(e, own), unit),
            f"{title} total %": lambda e: f"{getattr(e, whole) / total:.2%}",
            f"{title} total": lambda e: _time_text(getattr(e, whole), unit),
            f"{title} time avg": lambda e: _time_text(getattr(e, f"{place}_time"), unit),
        }

    def table(
        self,
        sort_by: str | None = None,
        row_limit: int = 100,
        max_src_column_width: int | None = 75,
        max_name_column_width: int | None = 55,
        max_shapes_column_width: int | None = 80,
        header: str | None = None,
        top_level_events_only: bool = False,
        time_unit: str | None = None,
    ) -> str:
        """Largest first by the attribute `sort_by`. A `row_limit` of -1 shows all."""
        if time_unit not in (None, *_TIME_UNITS):
            raise ValueError(f"time_unit must be one of {[*_TIME_UNITS]}, not {time_unit!r}")
        if not self:
            return ""
        shown = [event for event in self if not (top_level_events_only and event.cpu_parent)]
        if sort_by:
            shown.sort(key=lambda e: getattr(e, sort_by.replace("cuda", "device")), reverse=True)
        total = self.total_average()
        columns: dict[str, Callable[[Any], str]] = {
            "Name": lambda e: _clipped(e.key, max_name_column_width)
        }
        columns |= self._time_columns("cpu", time_unit)
        if total.device_time_total:
            columns |= self._time_columns("device", time_unit)
        if total.cpu_memory_usage:
            columns["CPU Mem"] = lambda e: _memory_text(e.cpu_memory_usage)
            columns["Self CPU Mem"] = lambda e: _memory_text(e.self_cpu_memory_usage)
        if total.device_memory_usage:
            columns["CUDA Mem"] = lambda e: _memory_text(e.device_memory_usage)
            columns["Self CUDA Mem"] = lambda e: _memory_text(e.self_device_memory_usage)
        columns["# of Calls"] = lambda e: str(e.count)
        if any(event.input_shapes for event in self):
            columns["Input Shapes"] = lambda e: _clipped(
                str(e.input_shapes), max_shapes_column_width
            )
        if any(event.stack for event in self):
            columns["Source Location"] = lambda e: _clipped(
                " < ".join(e.stack), max_src_column_width
            )
        if total.flops:
            columns["Total FLOPs"] = lambda e: f"{e.flops:,}" if e.flops else "--"
        rows = [
            [cell(e) for cell in columns.values()]
            for e in shown[: None if row_limit < 0 else row_limit]
        ]
        lines = text_table([list(columns), *rows], lambda _, text, width: text.rjust(width))
        lines += [
            lines[1],
            f"Self CPU time total: {_time_text(total.self_cpu_time_total, time_unit)}",
        ]
        if total.device_time_total:
            lines.append(
                f"Self CUDA time total: {_time_text(total.self_device_time_total, time_unit)}"
            )
        return "\n".join([*[header or ""] * bool(header), lines[1], *lines, ""])

    def __str__(self) -> str:
        return self.table()

    def export_chrome_trace(
        self, path: str | os.PathLike[str], metadata: Iterable[Any] = ()
    ) -> None:
        """Writes JSON for Perfetto or chrome://tracing, compressed if `path` ends in ".gz"."""
        events = [
            {
                "ph": "X",
                "cat": "user_annotation" if event.is_user_annotation else "cpu_op",
                "name": event.name,
                "pid": os.getpid(),
                "tid": event.thread,
                "ts": event.time_range.start,
                "dur": event.cpu_time_total,
                "args": {name: value for name, value in _details(event).items() if value},
            }
            for event in self
        ]
        text = json.dumps({**dict(metadata), "traceEvents": events})
        with (gzip.open if os.fspath(path).endswith(".gz") else open)(path, "wb") as file:
            file.write(text.encode())


def _details(event: FunctionEvent) -> dict[str, Any]:
    return {
        "Input Dims": event.input_shapes,
        "Call stack": event.stack,
        "FLOPs": event.flops,
        "CUDA time (us)": event.device_time_total,
        "Bytes": event.cpu_memory_usage + event.device_memory_usage,
    }
