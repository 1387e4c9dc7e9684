"""The SGD optimizer."""

from typing import Any

import mytorch
from mytorch import _C
from mytorch._tensor import Tensor

from ._stepping import (
    FusedOptimizer,
    Group,
    Scaling,
    State,
    functional_form,
    number,
    snapshot,
    with_decay,
)
from .optimizer import ParamsT


class SGD(FusedOptimizer):
    """Gradient descent, with optional classical or Nesterov momentum."""

    _splits_complex = False
    _later_options = (*FusedOptimizer._later_options, "nesterov")

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        momentum: float = 0,
        dampening: float = 0,
        weight_decay: float | Tensor = 0,
        nesterov: bool = False,
        *,
        maximize: bool = False,
        foreach: bool | None = None,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        if nesterov and (momentum <= 0 or dampening != 0):
            raise ValueError(
                "Nesterov momentum requires a momentum and zero dampening, but got "
                f"{momentum} and {dampening}"
            )
        defaults = {
            "lr": lr,
            "momentum": momentum,
            "dampening": dampening,
            "weight_decay": weight_decay,
            "nesterov": nesterov,
            "maximize": maximize,
            "foreach": foreach,
            "differentiable": differentiable,
            "fused": fused,
        }
        super().__init__(params, defaults)

    def _states_of(self, params: list[Tensor], group: Group) -> list[State]:
        """A momentum buffer is made by the first step that is not skipped."""
        return [self.state[param] if group["momentum"] else {} for param in params]

    def _apply_rule(self, param: Tensor, grad: Tensor, state: State, group: Group) -> None:
        direction = with_decay(grad, param, group)
        if momentum := group["momentum"]:
            if (velocity := state.get("momentum_buffer")) is None:
                velocity = state["momentum_buffer"] = direction.clone()
            else:
                velocity.mul_(momentum).add_(direction, alpha=1 - group["dampening"])
            direction = direction + momentum * velocity if group["nesterov"] else snapshot(velocity)
        param.sub_(number(group["lr"]) * direction)

    def _apply_fused(
        self,
        group: Group,
        params: list[Tensor],
        grads: list[Tensor],
        states: list[State],
        scaling: Scaling,
    ) -> None:
        if group["momentum"] and not group["dampening"] and params[0].is_cuda:
            # Zeros give the same first step, and the host need not learn whether it is skipped.
            for param, state in zip(params, states):
                if state.get("momentum_buffer") is None:
                    state["momentum_buffer"] = mytorch.zeros_like(param)
        options = (*scaling, group["momentum"], group["dampening"], bool(group["nesterov"]))
        buffers: list[Any] = [state.get("momentum_buffer") for state in states if group["momentum"]]
        if all(buffer is not None for buffer in buffers):
            _C._sgd_step_(params, grads, buffers, *options, False)
        elif not getattr(self, "found_inf", False):
            for param, grad, state, buffer in zip(params, grads, states, buffers):
                velocity = mytorch.empty_like(param) if buffer is None else buffer
                _C._sgd_step_([param], [grad], [velocity], *options, buffer is None)
                state["momentum_buffer"] = velocity  # only once it has values


__getattr__ = functional_form("sgd")
