"""The Adadelta optimizer."""

from mytorch._tensor import Tensor

from ._stepping import (
    Group,
    RuleOptimizer,
    State,
    average_in,
    functional_form,
    number,
    require,
    with_decay,
)
from .optimizer import ParamsT


class Adadelta(RuleOptimizer):
    """Scales each gradient by the ratio of the recent sizes of steps and of gradients."""

    _state_names = ("square_avg", "acc_delta")

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1.0,
        rho: float = 0.9,
        eps: float = 1e-6,
        weight_decay: float = 0,
        foreach: bool | None = None,
        *,
        capturable: bool = False,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        require(0 <= rho <= 1, "rho value", rho)
        defaults = {
            "lr": lr,
            "rho": rho,
            "eps": eps,
            "weight_decay": weight_decay,
            "maximize": maximize,
            "capturable": capturable,
            "foreach": foreach,
            "differentiable": differentiable,
        }
        super().__init__(params, defaults)

    def _apply_rule(self, param: Tensor, grad: Tensor, state: State, group: Group) -> None:
        rho, eps = group["rho"], group["eps"]
        grad = with_decay(grad, param, group)
        squares = average_in(state["square_avg"], grad * grad, rho)
        change = (state["acc_delta"] + eps).sqrt() / (squares + eps).sqrt() * grad
        average_in(state["acc_delta"], change * change, rho)
        param.sub_(number(group["lr"]) * change)


__getattr__ = functional_form("adadelta")
