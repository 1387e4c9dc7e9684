"""What all schedulers share: counting steps, writing rates to the groups, and state dicts."""

import functools
import types
import warnings
import weakref
from collections.abc import Iterable
from typing import Any

from mytorch import Tensor

from ..optimizer import Optimizer

Rates = list[Any]  # a float, or a one-element tensor, for each parameter group
State = dict[str, Any]


def detached(value: Any) -> Any:
    return value.clone() if isinstance(value, Tensor) else value


def group_values(optimizer: Optimizer, key: str) -> Rates:
    return [detached(group[key]) for group in optimizer.param_groups]


def set_rate(group: State, rate: Any) -> None:
    """A rate that is a tensor stays the same tensor."""
    if isinstance(group["lr"], Tensor):
        group["lr"].fill_(float(rate))
    else:
        group["lr"] = rate


def per_group(name: str, optimizer: Optimizer, value: Any) -> list[Any]:
    """An option that is given once, or once for each group."""
    count = len(optimizer.param_groups)
    values = value if isinstance(value, list | tuple) else [value] * count
    if len(values) != count:
        raise ValueError(
            f"{name} must have the same length as optimizer.param_groups. "
            f"{name} has {len(values)} values, param_groups has {count}."
        )
    return [detached(item) for item in values]


def require_optimizer(optimizer: Any) -> Optimizer:
    if not isinstance(optimizer, Optimizer):
        raise TypeError(f"{type(optimizer).__name__} is not an Optimizer")
    return optimizer


def function_state(function: Any) -> State | None:
    """Callable objects have their attributes saved. Plain functions are the program's to give."""
    is_plain = isinstance(function, types.FunctionType) or not hasattr(function, "__dict__")
    return None if is_plain else dict(vars(function))


def _watch_first_step(optimizer: Any) -> None:
    """Sets `_opt_called` at the optimizer's first step, and then gets out of its way."""
    if "step" in vars(optimizer):
        if not hasattr(optimizer.step, "_wrapped_by_lr_sched"):
            optimizer._opt_called = True  # someone else's wrapper hides the steps
        return
    owner, unbound = weakref.ref(optimizer), type(optimizer).step

    @functools.wraps(unbound)
    def step(*args: Any, **kwargs: Any) -> Any:
        target: Any = owner()
        target._opt_called = True
        if vars(target).get("step") is step:
            del target.step
        return unbound(target, *args, **kwargs)

    vars(step)["_wrapped_by_lr_sched"] = True
    optimizer.step = step


class LRScheduler:
    """The base class. A subclass defines `get_lr`; call `step` after each `optimizer.step`.

    To resume, load the state dicts of both, or pass the `last_epoch` reached.
    """

    _get_lr_called_within_step = False
    _is_initial = False  # during the step that the constructor takes

    def __init__(self, optimizer: Optimizer, last_epoch: int = -1) -> None:
        self.optimizer = require_optimizer(optimizer)
        for number, group in enumerate(optimizer.param_groups):
            if "initial_lr" in group:
                continue
            if last_epoch != -1:
                raise KeyError(
                    f"param 'initial_lr' is not specified in param_groups[{number}] when resuming "
                    "a scheduler: load the optimizer's state dict first"
                )
            group["initial_lr"] = detached(group["lr"])
        self.base_lrs = group_values(optimizer, "initial_lr")
        self.last_epoch: Any = last_epoch
        _watch_first_step(optimizer)
        self._initial_step()

    def _initial_step(self) -> None:
        self._step_count, self._is_initial = 0, True
        try:
            self.step()
        finally:
            self._is_initial = False

    def get_lr(self) -> Rates:
        """The rates for `last_epoch`. It may read the present ones, so only `step` calls it."""
        raise NotImplementedError(f"{type(self).__name__} must define get_lr()")

    def get_last_lr(self) -> Rates:
        """The rates that this scheduler last set."""
        return self._last_lr

    def step(self, epoch: Any = None) -> None:
        """Moves to the next epoch. Passing `epoch` is deprecated."""
        if self._step_count == 1 and not getattr(self.optimizer, "_opt_called", False):
            warnings.warn(
                "Detected call of `lr_scheduler.step()` before `optimizer.step()`, which skips "
                "the first value of the schedule. Call them in the opposite order.",
                stacklevel=2,
            )
        if epoch is not None:
            warnings.warn(
                "The epoch parameter in `scheduler.step()` was not necessary and is being "
                "deprecated where possible. It uses the schedule's closed form, if there is one.",
                stacklevel=2,
            )
        self._step_count += 1
        self._update_lr(epoch)

    def _update_lr(self, epoch: Any = None) -> None:
        if epoch is None:
            self.last_epoch += 1
            self._set_rates(self._within_step(self.get_lr))
        else:
            self.last_epoch = epoch
            self._set_rates(self._within_step(getattr(self, "_get_closed_form_lr", self.get_lr)))

    def _within_step(self, compute: Any) -> Rates:
        self._get_lr_called_within_step = True
        try:
            return compute()
        finally:
            self._get_lr_called_within_step = False

    def _set_rates(self, rates: Iterable[Any]) -> None:
        for group, rate in zip(self.optimizer.param_groups, rates):
            set_rate(group, rate)
        self._last_lr = group_values(self.optimizer, "lr")

    def state_dict(self) -> State:
        """Every attribute but the optimizer."""
        state = dict(vars(self))
        state.pop("optimizer", None)
        return state

    def load_state_dict(self, state_dict: State) -> None:
        """Continues from where `state_dict` was taken. Load the optimizer's state too."""
        vars(self).update(state_dict)


class _LRScheduler(LRScheduler):
    """The base class's older name."""


def warn_outside_step(scheduler: LRScheduler) -> None:
    if not scheduler._get_lr_called_within_step:
        warnings.warn(
            "To get the last learning rate computed by the scheduler, please use `get_last_lr()`.",
            stacklevel=3,
        )


def scaled_rates(scheduler: LRScheduler, factor: float) -> Rates:
    """The present rates times `factor`. Schedules that work this way can be chained."""
    warn_outside_step(scheduler)
    return [group["lr"] * factor for group in scheduler.optimizer.param_groups]


def scaled_base_rates(scheduler: LRScheduler, factor: float) -> Rates:
    return [rate * factor for rate in scheduler.base_lrs]
