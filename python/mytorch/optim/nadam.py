"""The NAdam optimizer."""

from mytorch._tensor import Tensor

from ._stepping import (
    Group,
    RuleOptimizer,
    State,
    average_in,
    functional_form,
    number,
    scalar,
    with_decay,
)
from .optimizer import ParamsT


class NAdam(RuleOptimizer):
    """Adam with Nesterov momentum, whose strength grows on a schedule."""

    _state_names = ("exp_avg", "exp_avg_sq")
    _scalar_state = ("step", "mu_product")
    _later_options = (*RuleOptimizer._later_options, "decoupled_weight_decay")

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 2e-3,
        betas: tuple[float | Tensor, float | Tensor] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum_decay: float = 4e-3,
        decoupled_weight_decay: bool = False,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
    ) -> None:
        defaults = {
            "lr": lr,
            "betas": betas,
            "eps": eps,
            "weight_decay": weight_decay,
            "momentum_decay": momentum_decay,
            "decoupled_weight_decay": decoupled_weight_decay,
            "maximize": maximize,
            "foreach": foreach,
            "capturable": capturable,
            "differentiable": differentiable,
        }
        super().__init__(params, defaults)

    def _new_state(self, param: Tensor, group: Group) -> State:
        return {"step": None, "mu_product": scalar(1.0)} | super()._new_state(param, group)

    def _apply_rule(self, param: Tensor, grad: Tensor, state: State, group: Group) -> None:
        (beta1, beta2), count = map(float, group["betas"]), number(state["step"])
        now, ahead = (
            beta1 * (1 - 0.96 ** (at * group["momentum_decay"]) / 2) for at in (count, count + 1)
        )
        product = number(state["mu_product"].mul_(now))
        grad = with_decay(grad, param, group)
        first = average_in(state["exp_avg"], grad, beta1)
        second = average_in(state["exp_avg_sq"], grad * grad, beta2)
        direction = (1 - now) / (1 - product) * grad + ahead / (1 - product * ahead) * first
        param.sub_(
            number(group["lr"]) * direction / ((second / (1 - beta2**count)).sqrt() + group["eps"])
        )


__getattr__ = functional_form("nadam")
