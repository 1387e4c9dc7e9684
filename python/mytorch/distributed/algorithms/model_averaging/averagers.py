"""When to average the replicas' parameters."""

import abc
from collections.abc import Iterable
from typing import Any

from mytorch import distributed as dist

__all__ = ["ModelAverager", "PeriodicModelAverager"]


class ModelAverager(abc.ABC):
    """Is called after each step of the optimizer, on every rank of the group."""

    def __init__(self, process_group: Any = None) -> None:
        self.process_group, self.step = process_group, 0

    @abc.abstractmethod
    def average_parameters(self, params: Iterable[Any]) -> None:
        """Takes parameters, or an optimizer's groups of them."""


class PeriodicModelAverager(ModelAverager):
    """Averages at step `warmup_steps`, and then at every `period`-th."""

    def __init__(self, period: int, warmup_steps: int = 0, process_group: Any = None) -> None:
        if period < 1 or warmup_steps < 0:
            raise ValueError(
                f"expected period >= 1 and warmup_steps >= 0, but got {period} and {warmup_steps}"
            )
        super().__init__(process_group)
        self.period, self.warmup_steps = period, warmup_steps

    def average_parameters(self, params: Iterable[Any]) -> None:
        """Counts a step. If it is due, averages the parameters that have a gradient."""
        since, self.step = self.step - self.warmup_steps, self.step + 1
        if since < 0 or since % self.period:
            return
        works = [
            dist.all_reduce(param.data, dist.ReduceOp.AVG, self.process_group, async_op=True)
            for entry in params
            for param in (entry["params"] if isinstance(entry, dict) else [entry])
            if param.grad is not None
        ]
        for work in works:
            work.wait()
