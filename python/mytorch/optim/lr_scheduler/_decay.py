"""Schedules with a formula. `get_lr` is its ratio between epochs, so that they can be chained."""

import math
from collections import Counter
from collections.abc import Iterable

from ..optimizer import Optimizer
from ._base import LRScheduler, Rates, scaled_base_rates, scaled_rates


class StepLR(LRScheduler):
    """Multiplies the rate by `gamma` every `step_size` epochs."""

    def __init__(
        self, optimizer: Optimizer, step_size: int, gamma: float = 0.1, last_epoch: int = -1
    ) -> None:
        self.step_size, self.gamma = step_size, gamma
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> Rates:
        is_due = self.last_epoch and self.last_epoch % self.step_size == 0
        return scaled_rates(self, self.gamma if is_due else 1)

    def _get_closed_form_lr(self) -> Rates:
        return scaled_base_rates(self, self.gamma ** (self.last_epoch // self.step_size))


class MultiStepLR(LRScheduler):
    """Multiplies the rate by `gamma` at each of the `milestones`."""

    def __init__(
        self,
        optimizer: Optimizer,
        milestones: Iterable[int],
        gamma: float = 0.1,
        last_epoch: int = -1,
    ) -> None:
        self.milestones, self.gamma = Counter(milestones), gamma
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> Rates:
        return scaled_rates(self, self.gamma ** self.milestones.get(self.last_epoch, 0))

    def _get_closed_form_lr(self) -> Rates:
        passed = sum(times for epoch, times in self.milestones.items() if epoch <= self.last_epoch)
        return scaled_base_rates(self, self.gamma**passed)


class ConstantLR(LRScheduler):
    """Holds the rate at `factor` of its value for the first `total_iters` epochs."""

    def __init__(
        self,
        optimizer: Optimizer,
        factor: float = 1 / 3,
        total_iters: int = 5,
        last_epoch: int = -1,
    ) -> None:
        if not 0 <= factor <= 1:
            raise ValueError(f"factor is expected to be between 0 and 1, but got {factor}")
        self.factor, self.total_iters = factor, total_iters
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> Rates:
        if self.last_epoch == 0:
            return scaled_rates(self, self.factor)
        return scaled_rates(self, 1 / self.factor if self.last_epoch == self.total_iters else 1)

    def _get_closed_form_lr(self) -> Rates:
        return scaled_base_rates(self, self.factor if self.last_epoch < self.total_iters else 1)


class LinearLR(LRScheduler):
    """Scales the rate by a factor that goes from `start_factor` to `end_factor` in a line."""

    def __init__(
        self,
        optimizer: Optimizer,
        start_factor: float = 1 / 3,
        end_factor: float = 1.0,
        total_iters: int = 5,
        last_epoch: int = -1,
    ) -> None:
        if not 0 < start_factor <= 1:
            raise ValueError(
                f"start_factor is expected to be greater than 0 and at most 1, got {start_factor}"
            )
        if not 0 <= end_factor <= 1:
            raise ValueError(f"end_factor is expected to be between 0 and 1, but got {end_factor}")
        self.start_factor, self.end_factor = start_factor, end_factor
        self.total_iters = total_iters
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> Rates:
        epoch, rise = self.last_epoch, self.end_factor - self.start_factor
        if epoch == 0:
            return scaled_rates(self, self.start_factor)
        if self._is_initial or epoch > self.total_iters:
            return scaled_rates(self, 1)
        before = self.total_iters * self.start_factor + (epoch - 1) * rise
        return scaled_rates(self, 1 + rise / before)

    def _get_closed_form_lr(self) -> Rates:
        rise, done = self.end_factor - self.start_factor, min(self.total_iters, self.last_epoch)
        return scaled_base_rates(self, self.start_factor + rise * done / self.total_iters)


class ExponentialLR(LRScheduler):
    """Multiplies the rate by `gamma` every epoch."""

    def __init__(self, optimizer: Optimizer, gamma: float, last_epoch: int = -1) -> None:
        self.gamma = gamma
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> Rates:
        return scaled_rates(self, 1 if self._is_initial else self.gamma)

    def _get_closed_form_lr(self) -> Rates:
        return scaled_base_rates(self, self.gamma**self.last_epoch)


class PolynomialLR(LRScheduler):
    """Scales the rate by `(1 - epoch / total_iters) ** power`, down to zero."""

    def __init__(
        self, optimizer: Optimizer, total_iters: int = 5, power: float = 1.0, last_epoch: int = -1
    ) -> None:
        self.total_iters, self.power = total_iters, power
        super().__init__(optimizer, last_epoch)

    def _remaining(self, epoch: int) -> float:
        return 1 - min(epoch, self.total_iters) / self.total_iters

    def get_lr(self) -> Rates:
        epoch = self.last_epoch
        if self._is_initial or epoch > self.total_iters:
            return scaled_rates(self, 1)
        ratio = self._remaining(epoch) / self._remaining(epoch - 1)
        return scaled_rates(self, ratio**self.power)

    def _get_closed_form_lr(self) -> Rates:
        return scaled_base_rates(self, self._remaining(self.last_epoch) ** self.power)


class CosineAnnealingLR(LRScheduler):
    """Lowers the rate to `eta_min` along half a cosine wave of `T_max` epochs, and goes on."""

    def __init__(
        self, optimizer: Optimizer, T_max: int, eta_min: float = 0.0, last_epoch: int = -1
    ) -> None:
        self.T_max, self.eta_min = T_max, eta_min
        super().__init__(optimizer, last_epoch)

    def _wave(self, epoch: int) -> float:
        return 1 + math.cos(math.pi * epoch / self.T_max)

    def get_lr(self) -> Rates:
        epoch, floor, rates = self.last_epoch, self.eta_min, scaled_rates(self, 1)
        if self._is_initial:
            return rates
        if self._step_count == 1 and epoch > 0:
            return self._get_closed_form_lr()
        if (epoch - 1 - self.T_max) % (2 * self.T_max) == 0:  # no ratio leads out of a trough
            lift = 1 - math.cos(math.pi / self.T_max)
            return [rate + (base - floor) * lift / 2 for rate, base in zip(rates, self.base_lrs)]
        ratio = self._wave(epoch) / self._wave(epoch - 1)
        return [ratio * (rate - floor) + floor for rate in rates]

    def _get_closed_form_lr(self) -> Rates:
        floor, wave = self.eta_min, self._wave(self.last_epoch)
        return [floor + (base - floor) * wave / 2 for base in self.base_lrs]
