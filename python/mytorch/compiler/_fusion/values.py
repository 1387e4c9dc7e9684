"""What a kernel computes at one point, with every conversion that eager makes spelled out.

The values fall into sweeps. An odd sweep runs along a row, and an even one computes a value for
each row from the totals of the sweep before.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import mytorch

from .layout import Fold, Layout
from .lowering import Buffer, Pointwise, Reduce, Step, Window

Kind = Literal["load", "spread", "cast", "apply", "fold", "finish", "across", "store"]


def arithmetic_of(dtype: mytorch.dtype) -> mytorch.dtype:
    """The type that loops compute in, as dtype_info has it."""
    if dtype.is_complex:
        return dtype if dtype.itemsize > 4 else mytorch.complex64
    if dtype.is_floating_point:
        return dtype if dtype.itemsize > 2 else mytorch.float32
    if dtype in (mytorch.bool, mytorch.int32):
        return dtype
    return mytorch.int32 if dtype.itemsize < 4 else mytorch.int64


@dataclass(eq=False)
class Value:
    kind: Kind
    dtype: mytorch.dtype
    inputs: tuple["Value", ...]
    per_row: bool  # whether it is computed in an even sweep
    sweep: int  # the first in which it can be
    detail: Any = None  # a Window, Pointwise or Reduce
    target: Window | None = None  # what it writes

    @property
    def is_view(self) -> bool:
        """Whether it only shows, perhaps converted, something that outlasts a sweep."""
        return self.kind in ("load", "spread") or (self.kind == "cast" and self.inputs[0].is_view)


@dataclass
class Partials:
    """The totals that a kernel leaves for an ordinary reduction to combine."""

    step: Step
    window: Window
    dims: list[int]


class Values:
    """`pieces` says into how many the first two axes are cut for partial totals."""

    def __init__(
        self, layout: Layout, results: list[Buffer], pieces: tuple[int, int], on_cpu: bool
    ) -> None:
        self.layout, self.pieces, self.on_cpu = layout, pieces, on_cpu
        self.values: list[Value] = []
        self.outputs: list[Buffer] = []
        self.partials: dict[Buffer, Partials] = {}
        self._known: dict[Any, Value] = {}
        self._computed: dict[Buffer, Value] = {}
        for step, (target, *sources) in layout.windows.items():
            wanted = step.result in results
            if step in layout.folds:
                value = self._reduce(step, target, sources[0])
            else:
                value = self._compute(step, target, sources)
            if value:
                value = self._computed[step.result] = self._cast(value, step.result.dtype)
                if wanted:
                    self._write("store", value.dtype, value, target)
        read = [v.detail.buffer for v in self.values if v.kind == "load"]
        read += [buffer for v in self.values if v.kind == "apply" for buffer in v.detail.scalars]
        self.inputs = [buffer for buffer in dict.fromkeys(read) if not buffer.constant]
        self.constants = [buffer for buffer in dict.fromkeys(read) if buffer.constant]
        self.slots = {b: i for i, b in enumerate([*self.outputs, *self.inputs, *self.constants])}

    def _add(
        self, kind: Kind, dtype: mytorch.dtype, inputs: Any, per_row: bool, detail: Any = None
    ) -> Value:
        key = kind, dtype, tuple(inputs), per_row, detail[1:] if kind == "apply" else detail
        if key not in self._known:
            sweep = max((value.sweep for value in inputs), default=0)
            sweep += sweep % 2 == per_row
            self._known[key] = Value(kind, dtype, tuple(inputs), per_row, sweep, detail)
            self.values.append(self._known[key])
        return self._known[key]

    def _write(
        self, kind: Kind, dtype: mytorch.dtype, value: Value, target: Window, detail: Any = None
    ) -> None:
        self.values.append(Value(kind, dtype, (value,), value.per_row, value.sweep, detail, target))
        self.outputs.append(target.buffer)

    def _cast(self, value: Value, dtype: mytorch.dtype) -> Value:
        return value if value.dtype == dtype else self._add("cast", dtype, [value], value.per_row)

    def _read(self, window: Window, per_row: bool, *dtypes: mytorch.dtype) -> Value:
        buffer = window.buffer
        value = self._computed.get(buffer) or self._add("load", buffer.dtype, [], per_row, window)
        for dtype in dtypes:
            value = self._cast(value, dtype)
        return (
            value if value.per_row == per_row else self._add("spread", value.dtype, [value], False)
        )

    def _compute(self, step: Step, target: Window, sources: list[Window]) -> Value:
        per_row, work = bool(self.layout.folds) and not target.strides[0], step.work
        if not isinstance(work, Pointwise):
            return self._read(sources[0], per_row)
        common = work.common
        as_bits = self.on_cpu and work.takes_bits and common != arithmetic_of(common)
        arithmetic = common if as_bits else arithmetic_of(common)
        inputs = []
        for i, source in enumerate(sources):
            # As needs_rounding() in csrc/core/params/pointwise.h.
            inexact = common.is_floating_point or common.is_complex
            rounded = work.has_dims[i] or not inexact or work.gives_bool
            way = [mytorch.bool] if work.masks >> i & 1 else [*[common] * rounded, arithmetic]
            inputs.append(self._read(source, per_row, *way))
        dtype = common if as_bits else arithmetic_of(step.result.dtype)
        return self._add("apply", dtype, inputs, per_row, work._replace(common=arithmetic))

    def _reduce(self, step: Step, target: Window, source: Window) -> Value | None:
        work, fold, dtype = step.work, self.layout.folds[step], step.result.dtype
        assert isinstance(work, Reduce)
        arithmetic = arithmetic_of(dtype) if dtype.is_floating_point else mytorch.int64
        wide = mytorch.float64 if dtype.is_floating_point and self.on_cpu else arithmetic
        value = self._read(source, False, arithmetic)
        if fold == Fold.ACROSS:
            self._write("across", wide, value, self._partials(step, target, wide, 1), work)
            return None
        total = self._add("fold", wide, [value], False, work)
        total = self._add("finish", wide, [total], True, work if fold == Fold.WHOLE else None)
        if fold == Fold.WHOLE:
            return total
        self._write("store", wide, total, self._partials(step, target, wide, 0))
        return None

    def _partials(self, step: Step, target: Window, dtype: mytorch.dtype, cut: int) -> Window:
        """Along the axis `cut`, the window's stride is from piece to piece."""
        sizes = [*self.layout.sizes]
        sizes[cut] = self.pieces[cut]
        strides = mytorch.empty(sizes[::-1], device="meta").stride()[::-1]
        # The dimensions that are kept come first, in the result's order.
        order = sorted(range(len(sizes)), key=lambda axis: -target.strides[axis])
        example = mytorch.empty_strided(
            [sizes[a] for a in order], [strides[a] for a in order], dtype=dtype, device="meta"
        )
        window = Window(Buffer(example, step.result.device), 0, strides)
        dims = [dim for dim, axis in enumerate(order) if not target.strides[axis]]
        self.partials[window.buffer] = Partials(step, window, dims)
        return window

    def sweeps(self, recomputed: Callable[[Value], bool]) -> dict[int, list[Value]]:
        """The values of each sweep. One that runs along a row waits for the first that needs it."""
        needed: dict[Value, set[int]] = defaultdict(set)
        for value in reversed(self.values):
            if value.target or (value in needed and (value.per_row or value.kind == "fold")):
                needed[value] = {value.sweep}
            elif value not in needed:
                continue
            elif not recomputed(value):
                needed[value] = {min(needed[value])}
            for source in value.inputs:
                needed[source] |= needed[value]
        sweeps = defaultdict(list)
        for value in self.values:
            for sweep in needed.get(value, ()):
                sweeps[sweep].append(value)
        return dict(sorted(sweeps.items()))
