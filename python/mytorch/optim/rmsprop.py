"""The RMSprop optimizer."""

import mytorch
from mytorch._tensor import Tensor

from ._stepping import (
    Group,
    RuleOptimizer,
    State,
    average_in,
    functional_form,
    number,
    snapshot,
    with_decay,
)
from .optimizer import ParamsT


class RMSprop(RuleOptimizer):
    """Divides each gradient by its recent root mean square, or deviation if `centered`."""

    _state_names = ("square_avg",)
    _later_options = (*RuleOptimizer._later_options, "momentum", "centered")

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-2,
        alpha: float = 0.99,
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum: float = 0,
        centered: bool = False,
        capturable: bool = False,
        foreach: bool | None = None,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        defaults = {
            "lr": lr,
            "momentum": momentum,
            "alpha": alpha,
            "eps": eps,
            "centered": centered,
            "weight_decay": weight_decay,
            "capturable": capturable,
            "foreach": foreach,
            "maximize": maximize,
            "differentiable": differentiable,
        }
        super().__init__(params, defaults)

    def _new_state(self, param: Tensor, group: Group) -> State:
        wanted = {"momentum_buffer": group["momentum"] > 0, "grad_avg": group["centered"]}
        return super()._new_state(param, group) | {
            name: mytorch.zeros_like(param) for name in wanted if wanted[name]
        }

    def _apply_rule(self, param: Tensor, grad: Tensor, state: State, group: Group) -> None:
        grad = with_decay(grad, param, group)
        variance = average_in(state["square_avg"], grad * grad, group["alpha"])
        if group["centered"]:
            variance = variance - average_in(state["grad_avg"], grad, group["alpha"]).square()
        direction = grad / (variance.sqrt() + group["eps"])
        if group["momentum"] > 0:
            direction = snapshot(state["momentum_buffer"].mul_(group["momentum"]).add_(direction))
        param.sub_(number(group["lr"]) * direction)


__getattr__ = functional_form("rmsprop")
