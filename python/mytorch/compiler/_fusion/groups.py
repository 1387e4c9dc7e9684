"""Steps that share one grid of points, and how two such grids are laid over each other.

Only addresses matter here. A step may join the step that it reads from if, at every point, it reads
the very element that the other writes. That covers broadcasts, reshapes and transposes alike.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from .lowering import Reduce, Step, Window


class _Piece(NamedTuple):
    """A factor of an axis: `size` points, `scale` apart. With no axis, its group stands still."""

    axis: int | None
    scale: int
    size: int


_STILL = _Piece(None, 0, 1)


@dataclass(eq=False)
class Group:
    """Axis 0 is the innermost in memory. No axis has size 1, and no two could be one."""

    sizes: tuple[int, ...]
    windows: dict[Step, list[Window]]  # in the order of the steps

    @staticmethod
    def of(step: Step) -> "Group":
        return Group(step.sizes or (), {step: step.windows})._simplified()

    def every_window(self) -> Iterator[Window]:
        return (window for windows in self.windows.values() for window in windows)

    def inner_reads(self) -> Iterator[tuple[Window, Window]]:
        """Each read of a result of this group, with the write."""
        for windows in self.windows.values():
            for read in windows[1:]:
                if (writer := read.buffer.writer) and writer in self.windows:
                    yield read, self.windows[writer][0]

    def _on(self, pieces: list[_Piece]) -> dict[Step, list[Window]]:
        def moved(window: Window) -> Window:
            strides = (0 if axis is None else window.strides[axis] * by for axis, by, _ in pieces)
            return Window(window.buffer, window.offset, tuple(strides))

        return {step: [*map(moved, windows)] for step, windows in self.windows.items()}

    def _simplified(self) -> "Group":
        if not any(self.windows.values()):
            return self
        axes = [axis for axis, size in enumerate(self.sizes) if size > 1]
        reduced = [w[1] for step, w in self.windows.items() if isinstance(step.work, Reduce)]
        written = [windows[0] for windows in reversed(self.windows.values())]
        leader = max([*reduced, *written], key=lambda w: sum(w.strides[a] > 0 for a in axes))
        every = {window.strides for window in self.every_window()}
        pieces: list[_Piece] = []
        for axis in sorted(axes, key=leader.strides.__getitem__):
            inner, _, size = pieces[-1] if pieces else _STILL
            if inner is not None and all(s[axis] == s[inner] * size for s in every):
                pieces[-1] = _Piece(inner, 1, size * self.sizes[axis])
            else:
                pieces.append(_Piece(axis, 1, self.sizes[axis]))
        return Group(tuple(piece.size for piece in pieces), self._on(pieces))


class _Overlay:
    """Pairs the pieces of two groups' axes."""

    def __init__(self, a: Group, b: Group) -> None:
        self.free = [[_Piece(axis, 1, size) for axis, size in enumerate(g.sizes)] for g in (a, b)]
        self.pairs: list[tuple[_Piece, _Piece]] = []

    def pair(self, x: _Piece, y: _Piece) -> bool:
        size = math.gcd(x.size, y.size)
        if size == 1:
            return False
        self.pairs.append((x._replace(size=size), y._replace(size=size)))
        for free, piece in zip(self.free, (x, y)):
            at, rest = free.index(piece), piece.size // size
            free[at : at + 1] = [_Piece(piece.axis, piece.scale * size, rest)] * (rest > 1)
        return True

    def follow(self, *windows: Window) -> None:
        """Pairs the pieces that take the same stride through a buffer that both groups touch."""
        while True:
            xs, ys = (
                {window.strides[piece.axis or 0] * piece.scale: piece for piece in free}
                for free, window in zip(self.free, windows)
            )
            if not any(self.pair(xs[s], ys[s]) for s in sorted(xs.keys() & ys.keys() - {0})):
                return

    def finish(self) -> bool:
        """What is left is paired in order, or is new to one of the groups."""
        xs, ys = self.free
        if xs and ys and math.prod(x.size for x in xs) != math.prod(y.size for y in ys):
            return False
        while xs and ys:
            if not self.pair(xs[0], ys[0]):
                return False
        self.pairs += [(x, _STILL) for x in xs] + [(_STILL, y) for y in ys]
        return True


def joined(a: Group, b: Group) -> Group | None:
    """One group with the steps of both, unless some step would read what another point writes."""
    overlay, theirs = _Overlay(a, b), {window.buffer: window for window in b.every_window()}
    shared = [window for window in dict.fromkeys(a.every_window()) if window.buffer in theirs]
    steps = {*a.windows, *b.windows}
    for window in sorted(shared, key=lambda window: window.buffer.writer not in steps):
        overlay.follow(window, theirs[window.buffer])
    if not overlay.finish():
        return None
    windows = a._on([x for x, _ in overlay.pairs]) | b._on([y for _, y in overlay.pairs])
    group = Group(
        tuple(max(x.size, y.size) for x, y in overlay.pairs),
        dict(sorted(windows.items(), key=lambda item: item[0].position)),
    )
    fits = all(read == written for read, written in group.inner_reads())
    return group._simplified() if fits else None
