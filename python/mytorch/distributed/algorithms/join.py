"""Loops in which the ranks have different amounts of data.

Each iteration starts with a count of the ranks that are still in the loop. A rank that has left
it keeps answering the count, and the collectives that follow, until that comes to zero.
"""

from __future__ import annotations

import abc
from typing import Any, NamedTuple

import mytorch
from mytorch import distributed as dist

__all__ = ["Join", "JoinHook", "Joinable"]


class JoinHook:
    """What a rank does for one object after it has run out of data."""

    def main_hook(self) -> None:
        """Matches the collectives that the object makes in one iteration on the other ranks."""

    def post_hook(self, is_last_joiner: bool) -> None:
        """Runs on every rank once all have finished."""


class _JoinConfig(NamedTuple):
    enable: bool = False
    throw_on_early_termination: bool = False
    is_first_joinable: bool = False


class Joinable(abc.ABC):
    """Something that communicates in each iteration, after `Join.notify_join_context(self)`."""

    @abc.abstractmethod
    def __init__(self) -> None:
        self._join_config = _JoinConfig()

    @abc.abstractmethod
    def join_hook(self, **kwargs: Any) -> JoinHook:
        """Gets the keyword arguments of `Join`."""

    @property
    @abc.abstractmethod
    def join_device(self) -> mytorch.device:
        """Where the count of ranks is kept."""

    @property
    @abc.abstractmethod
    def join_process_group(self) -> Any:
        """The ranks that take part."""


def _count(joinable: Joinable, present: bool) -> tuple[mytorch.Tensor, Any]:
    total = mytorch.full((1,), float(present), dtype=mytorch.float32, device=joinable.join_device)
    return total, dist.all_reduce(total, group=joinable.join_process_group, async_op=True)


class Join:
    """A context around the loop. `joinables` are in the order in which an iteration uses them.

    With `throw_on_early_termination`, all ranks raise as soon as one has finished. That also
    serves modules with collectives of their own, such as SyncBatchNorm.
    """

    def __init__(
        self,
        joinables: list[Joinable],
        enable: bool = True,
        throw_on_early_termination: bool = False,
        **kwargs: Any,
    ) -> None:
        if not joinables:
            raise ValueError("The join context manager requires at least one joinable")
        if any(j.join_process_group != joinables[0].join_process_group for j in joinables):
            raise ValueError("Using join context manager with multiple process groups")
        self._joinables, self._options = list(joinables), kwargs
        self._enable, self._throws = enable, throw_on_early_termination
        self._hooks: list[JoinHook] = []

    def __enter__(self) -> None:
        self._hooks = [joinable.join_hook(**self._options) for joinable in self._joinables]
        for place, joinable in enumerate(self._joinables):
            joinable._join_config = _JoinConfig(self._enable, self._throws, place == 0)

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        try:
            if self._enable and kind is None:
                self._shadow_the_others()
        finally:
            for joinable in self._joinables:
                joinable._join_config = _JoinConfig()

    def _shadow_the_others(self) -> None:
        for joinable in self._joinables:  # a hook may call what would announce an iteration
            joinable._join_config = joinable._join_config._replace(is_first_joinable=False)
        shadowed = 0
        while True:
            active, work = _count(self._joinables[0], False)
            work.wait()
            if not active.item():
                break
            if self._throws:
                raise RuntimeError(f"Rank {dist.get_rank()} exhausted all inputs.")
            for hook in self._hooks:
                hook.main_hook()
            shadowed += 1
        for hook in self._hooks:
            hook.post_hook(not shadowed)

    @staticmethod
    def notify_join_context(joinable: Joinable) -> Any:
        """Says that this rank has another iteration. Returns the `Work` of the count, if any."""
        config = getattr(joinable, "_join_config", None)
        if config is None:
            raise AssertionError(f"{type(joinable).__name__} must call Joinable.__init__()")
        if not (config.enable and config.is_first_joinable):
            return None
        active, work = _count(joinable, True)
        if config.throw_on_early_termination:
            work.wait()
            if active.item() < dist.get_world_size(joinable.join_process_group):
                raise RuntimeError(
                    "Detected at least one rank that exhausted inputs. Throwing across all ranks."
                )
        return work
