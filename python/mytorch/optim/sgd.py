"""The SGD optimizer."""

from typing import Any

import mytorch
from mytorch import _C
from mytorch._tensor import Tensor

from ._stepping import FusedOptimizer, Group, State, number, snapshot, with_decay
from .optimizer import ParamsT


class SGD(FusedOptimizer):
    """Gradient descent, with optional classical or Nesterov momentum."""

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
            velocity = state["momentum_buffer"]
            if state["fresh"]:
                velocity.copy_(direction)
            else:
                velocity.mul_(momentum).add_(direction, alpha=1 - group["dampening"])
            direction = direction + momentum * velocity if group["nesterov"] else snapshot(velocity)
        param.sub_(number(group["lr"]) * direction)

    def _step_group(
        self, group: Group, params: list[Tensor], grads: list[Tensor], states: list[State]
    ) -> None:
        if not group["momentum"]:
            super()._step_group(group, params, grads, states)
            return
        fresh = [state.get("momentum_buffer") is None for state in states]
        if any(fresh) and self.__dict__.get("found_inf"):
            return
        for kind in set(fresh):
            chosen = [i for i, flag in enumerate(fresh) if flag is kind]
            buffers = [
                mytorch.zeros_like(params[i]) if kind else states[i]["momentum_buffer"]
                for i in chosen
            ]
            marked = [{"momentum_buffer": buffer, "fresh": kind} for buffer in buffers]
            super()._step_group(
                group, [params[i] for i in chosen], [grads[i] for i in chosen], marked
            )
            for i, buffer in zip(chosen, buffers):
                states[i]["momentum_buffer"] = buffer

    def _apply_fused(
        self,
        group: Group,
        params: list[Tensor],
        grads: list[Tensor],
        states: list[State],
        scaling: tuple[Any, ...],
    ) -> None:
        buffers = [state["momentum_buffer"] for state in states if state]
        options = (
            group["momentum"],
            group["dampening"],
            bool(group["nesterov"]),
            states[0].get("fresh", False),
        )
        _C._sgd_step_(params, grads, buffers, *scaling, *options)
