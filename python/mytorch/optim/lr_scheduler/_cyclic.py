"""Schedules that rise and fall."""

import math
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

from ..optimizer import Optimizer
from ._base import (
    LRScheduler,
    Rates,
    State,
    function_state,
    per_group,
    require_optimizer,
    set_rate,
    warn_outside_step,
)


def _require_positive_integer(name: str, value: Any) -> None:
    if not isinstance(value, int) or value < 1:
        raise ValueError(f"Expected positive integer {name}, but got {value}")


def _set_momentum(group: State, value: float, use_beta1: bool) -> None:
    if use_beta1:
        group["betas"] = (value, *group["betas"][1:])
    else:
        group["momentum"] = value


def _momentum_is_beta1(optimizer: Optimizer) -> bool:
    if optimizer.defaults.keys().isdisjoint({"momentum", "betas"}):
        raise ValueError(
            "optimizer must support momentum or beta1 with `cycle_momentum` option enabled, "
            f"and {type(optimizer).__name__} has neither"
        )
    return "betas" in optimizer.defaults


def _start_momentum(scheduler: Any, optimizer: Optimizer, lows: Rates, highs: Rates) -> None:
    for group, low, high in zip(optimizer.param_groups, lows, highs):
        _set_momentum(group, high, scheduler.use_beta1)
        group.update(max_momentum=high, base_momentum=low)


class CosineAnnealingWarmRestarts(LRScheduler):
    """Cosine decay to `eta_min`, restarted after `T_0` epochs. Runs grow by `T_mult` times."""

    def __init__(
        self,
        optimizer: Optimizer,
        T_0: int,
        T_mult: int = 1,
        eta_min: float = 0.0,
        last_epoch: int = -1,
    ) -> None:
        _require_positive_integer("T_0", T_0)
        _require_positive_integer("T_mult", T_mult)
        if not isinstance(eta_min, int | float):
            raise ValueError(f"Expected float or int eta_min, but got {eta_min!r}")
        self.T_0, self.T_i, self.T_mult, self.eta_min = T_0, T_0, T_mult, eta_min
        self.T_cur: float = last_epoch
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> Rates:
        warn_outside_step(self)
        floor, wave = self.eta_min, 1 + math.cos(math.pi * self.T_cur / self.T_i)
        return [floor + (base - floor) * wave / 2 for base in self.base_lrs]

    def _advance(self) -> None:
        self.T_cur += 1
        if self.T_cur >= self.T_i:
            self.T_cur, self.T_i = self.T_cur % self.T_i, self.T_i * self.T_mult

    def _seek(self, epoch: float) -> None:
        if epoch < 0:
            raise ValueError(f"Expected non-negative epoch, but got {epoch}")
        start, length = 0, self.T_0
        while self.T_mult > 1 and epoch >= start + length:
            start, length = start + length, length * self.T_mult
        self.T_cur, self.T_i = (epoch - start) % length, length

    def step(self, epoch: float | None = None) -> None:
        """Moves to the next epoch, or to `epoch`, which may be fractional."""
        if epoch is None and self.last_epoch >= 0:
            self._advance()
            self.last_epoch += 1
        else:
            self._seek(epoch or 0)
            self.last_epoch = math.floor(epoch or 0)
        self._set_rates(self._within_step(self.get_lr))


class CyclicLR(LRScheduler):
    """Moves the rate between `base_lr` and `max_lr` in triangles, and momentum the other way.

    `mode` keeps the height ("triangular"), halves it each cycle ("triangular2") or scales it by
    `gamma ** step` ("exp_range"). `scale_fn`, of the "cycle" or of the "iterations", overrides it.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        base_lr: Any,
        max_lr: Any,
        step_size_up: int = 2000,
        step_size_down: int | None = None,
        mode: str = "triangular",
        gamma: float = 1.0,
        scale_fn: Callable[[float], float] | None = None,
        scale_mode: str = "cycle",
        cycle_momentum: bool = True,
        base_momentum: Any = 0.8,
        max_momentum: Any = 0.9,
        last_epoch: int = -1,
    ) -> None:
        lows = per_group("base_lr", require_optimizer(optimizer), base_lr)
        self.max_lrs = per_group("max_lr", optimizer, max_lr)
        if scale_fn is None:
            if mode not in ("triangular", "triangular2", "exp_range"):
                raise ValueError(f"mode is invalid and scale_fn is None: got {mode!r}")
            scale_mode = "iterations" if mode == "exp_range" else "cycle"
        down = step_size_up if step_size_down is None else step_size_down
        self.total_size = float(step_size_up + down)
        self.step_ratio = step_size_up / self.total_size
        self.mode, self.gamma, self.scale_mode = mode, gamma, scale_mode
        self._scale_fn_custom, self.cycle_momentum = scale_fn, cycle_momentum
        self._follow_mode()
        if cycle_momentum:
            self.use_beta1 = _momentum_is_beta1(optimizer)
            self.base_momentums = per_group("base_momentum", optimizer, base_momentum)
            self.max_momentums = per_group("max_momentum", optimizer, max_momentum)
        if last_epoch == -1:
            for group, low in zip(optimizer.param_groups, lows):
                set_rate(group, low)
            if cycle_momentum:
                _start_momentum(self, optimizer, self.base_momentums, self.max_momentums)
        super().__init__(optimizer, last_epoch)
        self.base_lrs = lows

    def scale_fn(self, x: float) -> float:
        """The height of the triangle, as a part of the full range."""
        return (self._scale_fn_custom or self._scale_fn_ref)(x)

    def _follow_mode(self) -> None:
        """PyTorch's pickles name this attribute, and the three functions."""
        shrinking: dict[str, Callable[[float], float]] = {
            "triangular2": self._triangular2_scale_fn,
            "exp_range": partial(self._exp_range_scale_fn, self.gamma),
        }
        self._scale_fn_ref = shrinking.get(self.mode, self._triangular_scale_fn)

    @staticmethod
    def _triangular_scale_fn(cycle: float) -> float:
        return 1.0

    @staticmethod
    def _triangular2_scale_fn(cycle: float) -> float:
        return 0.5 ** (cycle - 1)

    @staticmethod
    def _exp_range_scale_fn(gamma: float, step: float) -> float:
        return gamma**step

    def get_lr(self) -> Rates:
        warn_outside_step(self)
        position, peak = 1 + self.last_epoch / self.total_size, self.step_ratio
        cycle = math.floor(position)
        phase = position - cycle
        level = phase / peak if phase <= peak else (phase - 1) / (peak - 1)
        scale = self.scale_fn(cycle if self.scale_mode == "cycle" else self.last_epoch)
        if self.cycle_momentum:
            ranges = zip(self.base_momentums, self.max_momentums)
            for group, (low, high) in zip(self.optimizer.param_groups, ranges):
                _set_momentum(group, high - (high - low) * level * scale, self.use_beta1)
        return [
            low + (high - low) * level * scale for low, high in zip(self.base_lrs, self.max_lrs)
        ]

    def state_dict(self) -> State:
        state = {k: v for k, v in super().state_dict().items() if k != "_scale_fn_ref"}
        return state | {"_scale_fn_custom": function_state(self._scale_fn_custom)}

    def load_state_dict(self, state_dict: State) -> None:
        super().load_state_dict(state_dict | {"_scale_fn_custom": self._scale_fn_custom})
        self._follow_mode()
        if attributes := state_dict.get("_scale_fn_custom"):
            vars(self._scale_fn_custom).update(attributes)


def _count_steps(total_steps: Any, epochs: Any, steps_per_epoch: Any) -> int:
    if total_steps is not None:
        _require_positive_integer("total_steps", total_steps)
        return total_steps
    if epochs is None or steps_per_epoch is None:
        raise ValueError("You must define either total_steps OR (epochs AND steps_per_epoch)")
    _require_positive_integer("epochs", epochs)
    _require_positive_integer("steps_per_epoch", steps_per_epoch)
    return epochs * steps_per_epoch


def _phases(total: int, pct_start: float, three_phase: bool) -> list[State]:
    """Each phase names the entries of a parameter group that it goes between."""
    climb = pct_start * total
    stops = [(0, "initial_lr", "max_momentum"), (climb - 1, "max_lr", "base_momentum")]
    stops += [(2 * climb - 2, "initial_lr", "max_momentum")] * three_phase
    stops += [(total - 1, "min_lr", "max_momentum")]
    keys = ("end_step", "start_lr", "end_lr", "start_momentum", "end_momentum")
    return [dict(zip(keys, (b[0], a[1], b[1], a[2], b[2]))) for a, b in pairwise(stops)]


class OneCycleLR(LRScheduler):
    """Raises the rate to `max_lr` over `pct_start` of all steps, then anneals it to almost zero.

    It starts at `max_lr / div_factor` and ends `final_div_factor` below that. Momentum moves the
    other way. Step it after every batch.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        max_lr: Any,
        total_steps: int | None = None,
        epochs: int | None = None,
        steps_per_epoch: int | None = None,
        pct_start: float = 0.3,
        anneal_strategy: str = "cos",
        cycle_momentum: bool = True,
        base_momentum: Any = 0.85,
        max_momentum: Any = 0.95,
        div_factor: float = 25.0,
        final_div_factor: float = 1e4,
        three_phase: bool = False,
        last_epoch: int = -1,
    ) -> None:
        peaks = per_group("max_lr", require_optimizer(optimizer), max_lr)
        self.total_steps = _count_steps(total_steps, epochs, steps_per_epoch)
        if not isinstance(pct_start, float) or not 0 <= pct_start <= 1:
            raise ValueError(f"Expected float between 0 and 1 pct_start, but got {pct_start}")
        if anneal_strategy not in ("cos", "linear"):
            raise ValueError(f"anneal_strategy must be 'cos' or 'linear', not {anneal_strategy!r}")
        self._schedule_phases = _phases(self.total_steps, pct_start, bool(three_phase))
        self._anneal_func_type, self.cycle_momentum = anneal_strategy, cycle_momentum
        if cycle_momentum:
            self.use_beta1 = _momentum_is_beta1(optimizer)
            lows = per_group("base_momentum", optimizer, base_momentum)
            highs = per_group("max_momentum", optimizer, max_momentum)
            if last_epoch == -1:
                _start_momentum(self, optimizer, lows, highs)
        for group, peak in zip(optimizer.param_groups, peaks if last_epoch == -1 else ()):
            start = peak / div_factor
            group.update(initial_lr=start, max_lr=peak, min_lr=start / final_div_factor)
        super().__init__(optimizer, last_epoch)

    def _anneal_func(self, start: float, end: float, pct: float) -> float:
        if self._anneal_func_type == "linear":
            return start + (end - start) * pct
        return end + (start - end) / 2 * (1 + math.cos(math.pi * pct))

    def _phase_and_progress(self) -> tuple[State, float]:
        start, phases = 0, list(self._schedule_phases)
        while len(phases) > 1 and self.last_epoch > phases[0]["end_step"]:
            start = phases.pop(0)["end_step"]
        length = phases[0]["end_step"] - start
        return phases[0], (self.last_epoch - start) / length if length else 1.0

    def get_lr(self) -> Rates:
        warn_outside_step(self)
        if self.last_epoch > self.total_steps:
            raise ValueError(
                f"Tried to step {self.last_epoch} times. "
                f"The specified number of total steps is {self.total_steps}"
            )
        phase, progress = self._phase_and_progress()

        def annealed(group: State, kind: str) -> float:
            ends = group[phase[f"start_{kind}"]], group[phase[f"end_{kind}"]]
            return self._anneal_func(*ends, progress)

        for group in self.optimizer.param_groups if self.cycle_momentum else ():
            _set_momentum(group, annealed(group, "momentum"), self.use_beta1)
        return [annealed(group, "lr") for group in self.optimizer.param_groups]
