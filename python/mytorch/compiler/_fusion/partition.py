"""Decides which steps share a kernel, and the order in which the kernels run."""

import heapq
import itertools
from collections import defaultdict
from collections.abc import Iterator

from .groups import Group, joined
from .layout import gathered_reads, layout_of
from .lowering import Buffer, Step


def _gathers_more(group: Group, a: Group, b: Group) -> bool:
    """A copy of its own rearranges a result faster than a kernel rearranges its operands."""
    if next(iter(group.windows)).result.device.type != "cpu":
        return False
    gathered = gathered_reads(group)
    return bool(gathered and gathered - gathered_reads(a) - gathered_reads(b))


class Partition:
    def __init__(self, steps: list[Step]) -> None:
        self.group_of = {step: Group.of(step) for step in steps}
        self.readers: dict[Buffer, list[Step]] = defaultdict(list)
        for step in steps:
            for buffer in dict.fromkeys(step.reads):
                self.readers[buffer].append(step)
        self._refused: set[tuple[Group, Group]] = set()
        # A join can make a refused one possible, as when it brings a reduction to a row's value.
        while self._join_all(self._chained()) or self._join_all(self._side_by_side()):
            pass

    def _chained(self) -> Iterator[tuple[Step, Step]]:
        for step in self.group_of:
            for buffer in step.reads:
                if buffer.writer:
                    yield buffer.writer, step

    def _side_by_side(self) -> Iterator[tuple[Step, Step]]:
        """Steps that would each read the same large tensor."""
        for buffer, readers in self.readers.items():
            whole = [
                step
                for step in readers
                for window in self.group_of[step].windows[step]
                if window.buffer is buffer and window.strides and all(window.strides)
            ]
            yield from itertools.pairwise(whole)

    def _join_all(self, pairs: Iterator[tuple[Step, Step]]) -> bool:
        return sum(self._join(*pair) for pair in pairs) > 0

    def _join(self, first: Step, second: Step) -> bool:
        a, b = self.group_of[first], self.group_of[second]
        if a is b or first.sizes is None or second.sizes is None or (a, b) in self._refused:
            return False
        if first.result.device != second.result.device or self._detour(a, b) or self._detour(b, a):
            return False
        group = joined(a, b)
        if group is None or layout_of(group) is None or _gathers_more(group, a, b):
            self._refused.add((a, b))
            return False
        self.group_of.update(dict.fromkeys(group.windows, group))
        return True

    def _followers(self, group: Group) -> set[Group]:
        readers = (reader for step in group.windows for reader in self.readers.get(step.result, ()))
        return {self.group_of[reader] for reader in readers} - {group}

    def _detour(self, a: Group, b: Group) -> bool:
        """Whether a third group must run after `a` and before `b`."""
        waiting = self._followers(a) - {b}
        seen = set(waiting)
        while waiting and b not in seen:
            fresh = self._followers(waiting.pop()) - seen
            seen |= fresh
            waiting |= fresh
        return b in seen

    def in_order(self) -> Iterator[Group]:
        """Each group runs where its last step stood, or as soon after that as it can."""
        followers = {group: self._followers(group) for group in set(self.group_of.values())}
        waits = dict.fromkeys(followers, 0)
        for group in itertools.chain(*followers.values()):
            waits[group] += 1

        def entry(group: Group) -> tuple[int, Group]:
            return next(reversed(group.windows)).position, group

        ready = sorted(entry(group) for group, count in waits.items() if not count)
        while ready:
            _, group = heapq.heappop(ready)
            yield group
            for follower in followers[group]:
                waits[follower] -= 1
                if not waits[follower]:
                    heapq.heappush(ready, entry(follower))
