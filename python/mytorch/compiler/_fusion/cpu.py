"""Plans a kernel for the evaluator in csrc/cpu/fused.c. csrc/core/params/fused.h has the terms."""

import math
from collections import defaultdict
from typing import Any, NamedTuple

import mytorch

from .layout import TURNED_SIDE, Fold, Layout
from .lowering import SUM, Buffer, Reduce, Window
from .values import Value, Values

MOVE, MOVE_STEADY, SPREAD, STREAM, APPLY, FOLD_ALONG, FOLD_ACROSS, DIVIDE = range(8)
IN_SCRATCH = PACKED = -1

BLOCK_BYTES = 4096  # of the widest type; a few blocks fit a first-level cache
UNIT_ELEMENTS = 8192
MOST_BANDS, FEWEST_BAND_ROWS = 32, 16  # of a reduction across rows
LEAST_FETCHED_BYTES = 8 << 20  # less arrives soon enough from the caches
LEAST_STREAMED_BYTES = 16 << 20  # less may still be cached when it is read
LINE = 64
_NO_REDUCE = Reduce(SUM, 1, False)


class Place(NamedTuple):
    tensor: int
    dtype: mytorch.dtype
    offset: int
    unit_steps: tuple[int, ...]
    column_step: int
    row_step: int
    column_stride: int
    row_stride: int


def _round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


class _Tiling:
    """It depends on the shapes alone, so that no result depends on the number of threads."""

    def __init__(self, layout: Layout) -> None:
        (columns, rows, *_), folds = layout.sizes, layout.folds.values()
        capacity = BLOCK_BYTES // max(4, *(step.result.dtype.itemsize for step in layout.windows))
        if layout.turned:
            self.block_columns = min(columns, TURNED_SIDE)
        elif columns <= capacity * 3 // 2:
            self.block_columns = columns
        else:
            self.block_columns = capacity
        self.block_rows = min(rows, max(capacity // self.block_columns, 1))
        longest = UNIT_ELEMENTS // self.block_rows // self.block_columns * self.block_columns
        self.unit_columns = columns if Fold.WHOLE in folds else min(columns, longest)
        wanted = -(-UNIT_ELEMENTS // self.unit_columns)
        if Fold.ACROSS in folds:
            wanted = max(wanted, FEWEST_BAND_ROWS, -(-rows // MOST_BANDS))
        self.unit_rows = min(rows, _round_up(wanted, self.block_rows))
        self.pieces = -(-columns // self.unit_columns), -(-rows // self.unit_rows)


class _Planner:
    def __init__(self, layout: Layout, values: Values, tiling: _Tiling) -> None:
        self.layout, self.values, self.tiling = layout, values, tiling
        self.scratch = 0
        self.steps: list[tuple[Any, ...]] = []
        self.sweeps: list[tuple[int, int, bool]] = []
        self.place: dict[Value, Place] = {}
        self.spare: dict[mytorch.dtype, list[Place]] = defaultdict(list)
        self.borrowed: set[Value] = set()  # those whose places go back to `spare`
        self.packed: dict[Value, Place] = {}  # copies, which last for one sweep
        self.streamed: set[Place] = set()
        self.schedule = values.sweeps(lambda value: value.is_view)
        self.last_use = {
            source: (sweep, value)
            for sweep, members in self.schedule.items()
            for value in members
            for source in value.inputs
        }
        self.stores = {v.inputs[0]: v for v in values.values if v.kind == "store"}
        for sweep, members in self.schedule.items():
            first, self.sweep, self.packed = len(self.steps), sweep, {}
            for value in members:
                getattr(self, f"_{value.kind}")(value)
                self._release(value)
            if len(self.steps) > first:
                self.sweeps.append((first, len(self.steps), self.sweep % 2 == 0))

    def plan(self) -> tuple[Any, ...]:
        tiling = self.tiling
        places = dict.fromkeys(place for step in self.steps for place in step[1])
        fetched = [place for place in places if self._is_fetched(place)]
        numbers = {place: i for i, place in enumerate(dict.fromkeys([*fetched, *places]))}
        passes = sum(not per_row for _, _, per_row in self.sweeps)
        lead = tiling.unit_columns if passes > 1 else 2 * tiling.block_columns
        return (
            self.layout.sizes,
            (tiling.unit_columns, tiling.unit_rows),
            (tiling.block_columns, tiling.block_rows),
            self.scratch,
            len(fetched),
            lead * tiling.block_rows,
            tuple(numbers),
            tuple((s[0], tuple(map(numbers.get, s[1])), *s[2:]) for s in self.steps),
            tuple(self.sweeps),
        )

    def _bytes(self, place: Place) -> int:
        return math.prod(self.layout.sizes) * place.dtype.itemsize

    def _is_fetched(self, place: Place) -> bool:
        moves_on = place.row_step or self.layout.sizes[1] == 1
        return (
            bool(place.tensor != IN_SCRATCH and place.column_step and moves_on)
            and self._is_packed(place)
            and place not in self.streamed
            and self._bytes(place) >= LEAST_FETCHED_BYTES
        )

    def _is_packed(self, place: Place, per_row: bool = False) -> bool:
        size, columns = place.dtype.itemsize, 1 if per_row else self.layout.sizes[0]
        if place.column_stride != size and columns > 1:
            return False
        return (
            self.tiling.block_rows == 1
            or place.row_stride == PACKED
            or (columns <= self.tiling.block_columns and place.row_stride == columns * size)
        )

    def _in_tensor(self, window: Window, cut: int | None = None) -> Place:
        dtype = window.buffer.dtype
        strides = [stride * dtype.itemsize for stride in window.strides]
        unit_steps = [*strides]
        for axis, extent in enumerate((self.tiling.unit_columns, self.tiling.unit_rows)):
            if axis == cut:
                strides[axis] = 0
            else:
                unit_steps[axis] *= extent
        tensor, offset = self.values.slots[window.buffer], window.offset * dtype.itemsize
        return Place(tensor, dtype, offset, tuple(unit_steps), *strides[:2], *strides[:2])

    def _in_scratch(self, dtype: mytorch.dtype, columns: int) -> Place:
        size, offset = dtype.itemsize, self.scratch
        # The extra line staggers the blocks across the cache's sets.
        self.scratch += _round_up(columns * self.tiling.block_rows * size, LINE) + LINE
        step = size * (columns > self.tiling.block_columns)
        return Place(IN_SCRATCH, dtype, offset, (), step, 0, size, PACKED)

    def _is_streamed(self, place: Place) -> bool:
        long_runs = self.tiling.block_columns * self.tiling.block_rows * place.dtype.itemsize >= 512
        return self._bytes(place) >= LEAST_STREAMED_BYTES and long_runs and self._is_packed(place)

    def _room_for(self, value: Value) -> Place:
        if value.per_row:
            return self._in_scratch(value.dtype, 1)
        if store := self.stores.get(value):
            assert store.target
            place = self._in_tensor(store.target)
            if self._is_packed(place) and not self._is_streamed(place):
                return place
        if self.last_use[value][0] > self.sweep and not value.is_view:
            return self._in_scratch(value.dtype, self.tiling.unit_columns)
        self.borrowed.add(value)
        spare = self.spare[value.dtype]
        return spare.pop() if spare else self._in_scratch(value.dtype, self.tiling.block_columns)

    def _release(self, user: Value) -> None:
        for value in user.inputs:
            if value in self.borrowed and self.last_use[value] == (self.sweep, user):
                self.borrowed.remove(value)
                self.spare[value.dtype].append(self.place[value])

    def _emit(
        self, action: int, *places: Place, work: Any = None, reduce: Reduce = _NO_REDUCE
    ) -> None:
        scalars = tuple(self.values.slots[buffer] for buffer in work.scalars) if work else ()
        kernel, dtype = (work.kernel, work.common) if work else (None, mytorch.bool)
        self.steps.append((action, places, kernel, dtype, scalars, *reduce))

    def _repeating(self, value: Value) -> int | None:
        """The action that moves this value only when it has changed, if it seldom does."""
        if value.per_row:
            return None
        if value.kind == "spread":
            return SPREAD
        root = value
        while root.kind == "cast":
            root = root.inputs[0]
        if root.kind != "load":
            return None
        along, across, *_ = root.detail.strides
        one_block = self.tiling.block_columns == self.layout.sizes[0]
        steady = not along or (not across and one_block and self.layout.sizes[1] > 1)
        return MOVE_STEADY if not any(root.detail.strides) or (steady and root is value) else None

    def _as_packed(self, value: Value) -> Place:
        place = self.place[value]
        if self._is_packed(place, value.per_row):
            return place
        if value not in self.packed:
            columns = 1 if value.per_row else self.tiling.block_columns
            self.packed[value] = self._in_scratch(value.dtype, columns)
            self._emit(self._repeating(value) or MOVE, self.packed[value], place)
        return self.packed[value]

    def _load(self, value: Value) -> None:
        self.place[value] = self._in_tensor(value.detail)

    def _spread(self, value: Value) -> None:
        place = self.place[value.inputs[0]]
        stride = value.dtype.itemsize if place.row_stride == PACKED else place.row_stride
        self.place[value] = place._replace(column_stride=0, row_stride=stride)

    def _cast(self, value: Value) -> None:
        action = self._repeating(value.inputs[0])
        if action:
            self.place[value] = self._in_scratch(value.dtype, self.tiling.block_columns)
        else:
            self.place[value] = self._room_for(value)
        self._emit(action or MOVE, self.place[value], self.place[value.inputs[0]])

    def _apply(self, value: Value) -> None:
        sources = [*map(self._as_packed, value.inputs)]
        self._release(value)  # a loop may write over its input
        self.place[value] = self._room_for(value)
        self._emit(APPLY, self.place[value], *sources, work=value.detail)

    def _fold(self, value: Value) -> None:
        self.place[value] = self._in_scratch(value.dtype, 1)
        source = self._as_packed(value.inputs[0])
        self._emit(FOLD_ALONG, self.place[value], source, reduce=value.detail)

    def _finish(self, value: Value) -> None:
        place = self.place[value] = self.place[value.inputs[0]]
        if value.detail and (value.detail.divisor != 1 or value.detail.root):
            self._emit(DIVIDE, place, place, reduce=value.detail)

    def _across(self, value: Value) -> None:
        assert value.target
        source = self._as_packed(value.inputs[0])
        self._emit(FOLD_ACROSS, self._in_tensor(value.target, cut=1), source, reduce=value.detail)

    def _store(self, value: Value) -> None:
        assert value.target
        cut = 0 if value.target.buffer in self.values.partials else None
        target, source = self._in_tensor(value.target, cut), value.inputs[0]
        if not value.per_row and self._is_streamed(target):
            self.streamed.add(target)
            self._emit(STREAM, target, self._as_packed(source))
        elif target != self.place[source]:
            self._emit(MOVE, target, self.place[source])


def plan_for_cpu(layout: Layout, results: list[Buffer]) -> tuple[Values, tuple[Any, ...]]:
    tiling = _Tiling(layout)
    values = Values(layout, results, tiling.pieces, on_cpu=True)
    return values, _Planner(layout, values, tiling).plan()
