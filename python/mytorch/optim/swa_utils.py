"""Averaging a model's weights over training: equally (SWA) or exponentially (EMA)."""

import copy
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import mytorch
from mytorch import Tensor
from mytorch.nn import Module
from mytorch.nn.modules.batchnorm import _BatchNorm

from .lr_scheduler._base import LRScheduler, Rates, per_group, require_optimizer, scaled_rates
from .optimizer import Optimizer

__all__ = [
    "SWALR",
    "AveragedModel",
    "get_ema_avg_fn",
    "get_ema_multi_avg_fn",
    "get_swa_avg_fn",
    "get_swa_multi_avg_fn",
    "update_bn",
]

Average = Callable[[Tensor, Tensor, Any], Tensor]
MultiAverage = Callable[[Sequence[Tensor], Sequence[Tensor], Any], None]


def get_swa_avg_fn() -> Average:
    """The function (average, new value, count so far) that weighs all values equally."""
    return mytorch.no_grad()(lambda mean, value, count: mean + (value - mean) / (count + 1))


def get_ema_avg_fn(decay: float = 0.999) -> Average:
    """The function (average, new value, count so far) that keeps `decay` of the average."""
    if not 0 <= decay <= 1:
        raise ValueError(f"Invalid decay value {decay}: it must be in [0, 1]")
    return mytorch.no_grad()(lambda mean, value, count: decay * mean + (1 - decay) * value)


def _in_place(average: Average, weight: Callable[[Any], float]) -> MultiAverage:
    def update(means: Sequence[Tensor], values: Sequence[Tensor], count: Any) -> None:
        share = weight(count)
        with mytorch.no_grad():
            for mean, value in zip(means, values):
                if mean.is_floating_point() or mean.is_complex():
                    mean.lerp_(value, share)
                else:
                    mean.copy_(average(mean, value, count))

    return update


def get_swa_multi_avg_fn() -> MultiAverage:
    """`get_swa_avg_fn` for lists of tensors, in place."""
    return _in_place(get_swa_avg_fn(), lambda count: 1 / (int(count) + 1))


def get_ema_multi_avg_fn(decay: float = 0.999) -> MultiAverage:
    """`get_ema_avg_fn` for lists of tensors, in place."""
    return _in_place(get_ema_avg_fn(decay), lambda count: 1 - decay)


class AveragedModel(Module):
    """A copy of `model` that `update_parameters` keeps at the running average of its weights.

    Buffers are averaged with `use_buffers`, and otherwise copied.
    """

    def __init__(
        self,
        model: Module,
        device: Any = None,
        avg_fn: Average | None = None,
        multi_avg_fn: MultiAverage | None = None,
        use_buffers: bool = False,
    ) -> None:
        super().__init__()
        if avg_fn and multi_avg_fn:
            raise AssertionError("Only one of avg_fn and multi_avg_fn should be provided")
        twin = copy.deepcopy(model)
        self.module = twin if device is None else twin.to(device)
        self.register_buffer("n_averaged", mytorch.zeros((), dtype=mytorch.int64, device=device))
        self.avg_fn, self.multi_avg_fn, self.use_buffers = avg_fn, multi_avg_fn, use_buffers

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self.module(*args, **kwargs)

    def _average(self, means: list[Tensor], values: list[Tensor]) -> None:
        if self.multi_avg_fn is None:
            average = self.avg_fn or get_swa_avg_fn()
            for mean, value in zip(means, values):
                mean.copy_(average(mean, value, self.n_averaged.to(mean.device)))
            return
        alike: dict[Any, list[tuple[Tensor, Tensor]]] = {}
        for pair in zip(means, values):
            alike.setdefault((pair[0].device, pair[0].dtype), []).append(pair)
        for (device, _), pairs in alike.items():
            ours, theirs = zip(*pairs)
            self.multi_avg_fn(list(ours), list(theirs), self.n_averaged.to(device))

    def update_parameters(self, model: Module) -> None:
        """Takes the present weights of `model` into the average."""
        ours, theirs = ([*m.parameters(), *m.buffers()] for m in (self.module, model))
        means = [tensor.detach() for tensor in ours]
        values = [tensor.detach().to(mean.device) for mean, tensor in zip(means, theirs)]
        averaged = len(means) if self.use_buffers else len([*self.module.parameters()])
        split = averaged if self.n_averaged else 0
        self._average(means[:split], values[:split])
        for mean, value in zip(means[split:], values[split:]):
            mean.copy_(value)
        self.n_averaged.add_(1)


def update_bn(loader: Iterable[Any], model: Module, device: Any = None) -> None:
    """Recomputes batch norm's running statistics in one pass over `loader`.

    Of a batch that is a list or a tuple, the model gets the first item.
    """
    norms = [(m, m.momentum) for m in model.modules() if isinstance(m, _BatchNorm)]
    if not norms:
        return
    was_training = model.training
    try:
        for norm, _ in norms:
            norm.reset_running_stats()
            norm.momentum = None  # a plain average
        model.train()
        with mytorch.no_grad():
            for batch in loader:
                inputs = batch[0] if isinstance(batch, list | tuple) else batch
                model(inputs if device is None else inputs.to(device))
    finally:
        for norm, momentum in norms:
            norm.momentum = momentum
        model.train(was_training)


class SWALR(LRScheduler):
    """Anneals the rate to `swa_lr` over `anneal_epochs`, and holds it there."""

    def __init__(
        self,
        optimizer: Optimizer,
        swa_lr: Any,
        anneal_epochs: int = 10,
        anneal_strategy: str = "cos",
        last_epoch: int = -1,
    ) -> None:
        targets = per_group("swa_lr", require_optimizer(optimizer), swa_lr)
        if anneal_strategy not in ("cos", "linear"):
            raise ValueError(f"anneal_strategy must be 'cos' or 'linear', not {anneal_strategy!r}")
        if not isinstance(anneal_epochs, int) or anneal_epochs < 0:
            raise ValueError(f"anneal_epochs must be an integer of 0 or more, got {anneal_epochs}")
        for group, target in zip(optimizer.param_groups, targets):
            group["swa_lr"] = target
        self._anneal_strategy, self.anneal_epochs = anneal_strategy, anneal_epochs
        super().__init__(optimizer, last_epoch)

    def _progress(self, step: int) -> float:
        t = max(0, min(1, step / max(1, self.anneal_epochs)))
        return t if self._anneal_strategy == "linear" else (1 - math.cos(math.pi * t)) / 2

    def get_lr(self) -> Rates:
        step = max(self._step_count - 1, 0 if self.anneal_epochs else 1)
        before, now = self._progress(step - 1), self._progress(step)
        targets = [group["swa_lr"] for group in self.optimizer.param_groups]

        def advanced(rate: Any, target: Any) -> Any:
            origin = target if before == 1 else (rate - before * target) / (1 - before)
            return target * now + origin * (1 - now)

        return list(map(advanced, scaled_rates(self, 1), targets))
