"""Whether a group makes one kernel that is worth having, and how that kernel treats its rows."""

import enum
import math
from dataclasses import dataclass

from .groups import Group
from .lowering import Buffer, Reduce, Step, Window

MOST_AXES, MOST_TENSORS = 8, 128  # as in csrc/core/params/fused.h
LONGEST_ROW = 1 << 16  # whose values stay in a cache until its reductions are known
FEWEST_FOLDED = 16  # a partial total must stand for so many values, or it saves no traffic
LONG_ENOUGH_ROW = 64
WARP = 32  # a GPU gives each row at least so many threads
SMALLEST_PLANE = 256  # of the first two axes, which hold a block; with less, overheads take over
TURNED_SIDE = 32  # of the square blocks in which the CPU transposes
SHORT_ROW = 512  # several make a block
DISTANT = 16  # a stride at which each element is in a cache line of its own


class Fold(enum.Enum):
    WHOLE = "the kernel finishes each row's total, and may go on to use it"
    ALONG = "the kernel gives a total for each piece of a row, which an ordinary reduction combines"
    ACROSS = "the same for each piece of a column"


@dataclass
class Layout:
    """The group on at least two axes: the first runs along a row, and the second counts rows."""

    sizes: tuple[int, ...]
    windows: dict[Step, list[Window]]
    folds: dict[Step, Fold]
    turned: bool  # some tensor is packed along the second axis, and far from it along the first


def _fold_of(sizes: tuple[int, ...], kept: tuple[int, ...]) -> Fold | None:
    if (
        not kept[0]
        and sizes[0] <= LONGEST_ROW
        and all(k or n == 1 for k, n in zip(kept[1:], sizes[1:]))
    ):
        return Fold.WHOLE
    across = not kept[1] and sizes[1] >= FEWEST_FOLDED
    if not kept[0] and sizes[0] >= (LONG_ENOUGH_ROW if across else FEWEST_FOLDED):
        return Fold.ALONG
    return Fold.ACROSS if across else None


def _turned_axis(group: Group) -> int | None:
    for window in group.every_window():
        if 1 in window.strides[1:] and window.strides[0] >= DISTANT:
            return window.strides.index(1)
    return None


def gathered_reads(group: Group) -> set[Buffer]:
    """The whole operands that the CPU must copy, block by block, before a loop can read them."""
    columns, turned = math.prod(group.sizes[:1]), _turned_axis(group)

    def is_gathered(strides: tuple[int, ...]) -> bool:
        if strides[0] != 1 or (turned and columns > TURNED_SIDE):
            return True
        return columns < SHORT_ROW and len(strides) > 1 and strides[turned or 1] != columns

    reads = {read for windows in group.windows.values() for read in windows[1:]}
    whole = (r for r in reads if r.buffer.writer not in group.windows and all(r.strides or [0]))
    return {read.buffer for read in whole if is_gathered(read.strides)}


def layout_of(group: Group) -> Layout | None:
    tensors = {buffer for step in group.windows for buffer in (step.result, *step.reads)}
    if len(group.sizes) > MOST_AXES or len(tensors) > MOST_TENSORS:
        return None
    order, turned = [*range(len(group.sizes))], _turned_axis(group)
    if turned:
        order[1], order[turned] = turned, 1
    padding = max(2 - len(order), 0)
    sizes = (*(group.sizes[axis] for axis in order), *[1] * padding)
    if sizes[0] * sizes[1] < SMALLEST_PLANE < math.prod(sizes[2:]):
        return None
    windows = {
        step: [w._replace(strides=(*(w.strides[a] for a in order), *[0] * padding)) for w in own]
        for step, own in group.windows.items()
    }

    folds = {}
    used = {read.buffer for read, _ in group.inner_reads()}
    for step, (result, *sources) in group.windows.items():
        if isinstance(step.work, Reduce):
            fold = _fold_of(sizes, windows[step][0].strides)
            if not fold or not all(sources[0].strides) or turned:
                return None
            if fold != Fold.WHOLE and result.buffer in used:
                return None
            folds[step] = fold
    on_gpu = next(iter(windows)).result.device.type == "cuda"
    if folds and on_gpu and sizes[0] < WARP:
        return None
    # A smaller result would be computed again for each point that it is broadcast to. Only one with
    # a value for each row is not, where rows are computed whole.
    for step, (result, *_) in group.windows.items():
        per_row = Fold.WHOLE in folds.values()
        if step not in folds and not all(result.strides[per_row:]):
            return None
    return Layout(sizes, windows, folds, bool(turned))
