"""The Adagrad optimizer."""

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
    scalar,
    with_decay,
)
from .optimizer import ParamsT


class Adagrad(FusedOptimizer):
    """Divides each gradient by the root of the sum of all its squares so far."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-2,
        lr_decay: float = 0,
        weight_decay: float = 0,
        initial_accumulator_value: float = 0,
        eps: float = 1e-10,
        foreach: bool | None = None,
        *,
        maximize: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        defaults = {
            "lr": lr,
            "lr_decay": lr_decay,
            "eps": eps,
            "weight_decay": weight_decay,
            "initial_accumulator_value": initial_accumulator_value,
            "foreach": foreach,
            "maximize": maximize,
            "differentiable": differentiable,
            "fused": fused,
        }
        super().__init__(params, defaults)

    def add_param_group(self, param_group: Group) -> None:
        """The state exists from the start, so that `share_memory` can come before any step."""
        super().add_param_group(param_group)
        self._states_of(param_group["params"], param_group)

    def share_memory(self) -> None:
        """Moves the sums of squares to memory that other processes can share."""
        for state in self.state.values():
            state["sum"].share_memory_()

    def _new_state(self, param: Tensor, group: Group) -> State:
        start = group["initial_accumulator_value"]
        return {
            "step": scalar(),
            "sum": mytorch.full_like(param, complex(start, start) if param.is_complex() else start),
        }

    def _apply_rule(self, param: Tensor, grad: Tensor, state: State, group: Group) -> None:
        grad = with_decay(grad, param, group)
        rate = number(group["lr"]) / (1 + (number(state["step"]) - 1) * group["lr_decay"])
        param.sub_(rate * grad / (state["sum"].addcmul_(grad, grad).sqrt() + group["eps"]))

    def _apply_fused(
        self,
        group: Group,
        params: list[Tensor],
        grads: list[Tensor],
        states: list[State],
        scaling: Scaling,
    ) -> None:
        sums, counts = ([state[name] for state in states] for name in ("sum", "step"))
        _C._adagrad_step_(params, grads, sums, counts, *scaling, group["lr_decay"], group["eps"])


__getattr__ = functional_form("adagrad")
