"""Schedules made of other schedules."""

import bisect
from collections.abc import Sequence

from ..optimizer import Optimizer
from ._base import LRScheduler, State, group_values, set_rate
from ._plateau import ReduceLROnPlateau


class _Composite(LRScheduler):
    def __init__(self, schedulers: Sequence[LRScheduler], optimizer: Optimizer | None) -> None:
        owner = type(self).__name__
        if not schedulers:
            raise ValueError(f"{owner} expects at least one scheduler, but got none")
        for number, member in enumerate(schedulers):
            if not hasattr(member, "optimizer"):
                raise TypeError(f"{owner}: the item at index {number} is not a scheduler")
            if isinstance(member, ReduceLROnPlateau):
                raise ValueError(
                    f"{owner} does not support `ReduceLROnPlateau` (at index {number}), "
                    "whose step needs a metric"
                )
            optimizer = member.optimizer if optimizer is None else optimizer
            if member.optimizer is not optimizer:
                raise ValueError(
                    f"{owner} expects all schedulers to belong to the same optimizer, but the one "
                    f"at index {number} has another"
                )
        self.optimizer, self._schedulers = schedulers[0].optimizer, schedulers

    def state_dict(self) -> State:
        return super().state_dict() | {"_schedulers": [s.state_dict() for s in self._schedulers]}

    def load_state_dict(self, state_dict: State) -> None:
        pairs = list(zip(self._schedulers, state_dict["_schedulers"], strict=True))
        super().load_state_dict(state_dict | {"_schedulers": self._schedulers})
        for member, state in pairs:
            member.load_state_dict(state)


class ChainedScheduler(_Composite):
    """Steps all its schedulers, in order, at every step."""

    def __init__(
        self, schedulers: Sequence[LRScheduler], optimizer: Optimizer | None = None
    ) -> None:
        super().__init__(schedulers, optimizer)
        self._last_lr = group_values(self.optimizer, "lr")

    def step(self) -> None:  # type: ignore[override]
        for member in self._schedulers:
            member.step()
        self._last_lr = group_values(self.optimizer, "lr")


class SequentialLR(_Composite):
    """Hands over to the next scheduler, from its beginning, at each of the `milestones`."""

    def __init__(
        self,
        optimizer: Optimizer,
        schedulers: Sequence[LRScheduler],
        milestones: Sequence[int],
        last_epoch: int = -1,
    ) -> None:
        super().__init__(schedulers, optimizer)
        if len(schedulers) != len(milestones) + 1:
            raise ValueError(
                "SequentialLR expects the number of schedulers to be one more than the number of "
                f"milestones, but got {len(schedulers)} and {len(milestones)}"
            )
        self._milestones, self.last_epoch = milestones, last_epoch + 1
        # Every member took a step when it was made. Only the first one's should stand.
        for group in optimizer.param_groups:
            set_rate(group, group["initial_lr"])
        self.recursive_undo()
        schedulers[0]._initial_step()
        self._last_lr = schedulers[0].get_last_lr()

    def recursive_undo(self, sched: LRScheduler | None = None) -> None:
        """Takes back the epoch that each innermost scheduler counted when it was made."""
        target = sched or self
        for member in getattr(target, "_schedulers", ()):
            self.recursive_undo(member)
        if not hasattr(target, "_schedulers"):
            target.last_epoch -= 1

    def step(self) -> None:  # type: ignore[override]
        self.last_epoch += 1
        active = self._schedulers[bisect.bisect(self._milestones, self.last_epoch)]
        if self.last_epoch in self._milestones:
            active._update_lr(0)
        else:
            active.step()
        self._last_lr = active.get_last_lr()
