"""Schedules given by functions of the epoch."""

from typing import Any

from ..optimizer import Optimizer
from ._base import (
    LRScheduler,
    Rates,
    State,
    function_state,
    per_group,
    require_optimizer,
    scaled_rates,
    warn_outside_step,
)


class _FunctionScheduler(LRScheduler):
    def __init__(self, optimizer: Optimizer, lr_lambda: Any, last_epoch: int = -1) -> None:
        self.lr_lambdas = per_group("lr_lambda", require_optimizer(optimizer), lr_lambda)
        for function in self.lr_lambdas:
            if not callable(function):
                raise TypeError(
                    f"lr_lambda should be a function, but got {type(function).__name__}"
                )
        super().__init__(optimizer, last_epoch)

    def _times_factors(self, rates: Rates) -> Rates:
        return [rate * function(self.last_epoch) for rate, function in zip(rates, self.lr_lambdas)]

    def state_dict(self) -> State:
        return super().state_dict() | {"lr_lambdas": list(map(function_state, self.lr_lambdas))}

    def load_state_dict(self, state_dict: State) -> None:
        super().load_state_dict(state_dict | {"lr_lambdas": self.lr_lambdas})
        for function, attributes in zip(self.lr_lambdas, state_dict["lr_lambdas"]):
            if attributes:
                vars(function).update(attributes)


class LambdaLR(_FunctionScheduler):
    """Sets the rate to its initial value times `lr_lambda(epoch)`: one function, or one a group."""

    def get_lr(self) -> Rates:
        warn_outside_step(self)
        return self._times_factors(self.base_lrs)


class MultiplicativeLR(_FunctionScheduler):
    """Multiplies the rate by `lr_lambda(epoch)` every epoch: one function, or one a group."""

    def get_lr(self) -> Rates:
        rates = scaled_rates(self, 1)
        return rates if self._is_initial else self._times_factors(rates)
