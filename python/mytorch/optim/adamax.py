"""The Adamax optimizer."""

from mytorch._tensor import Tensor

from ._stepping import Group, RuleOptimizer, State, average_in, functional_form, number, with_decay
from .optimizer import ParamsT


class Adamax(RuleOptimizer):
    """Adam with a decaying maximum in place of the root mean square."""

    _state_names = ("exp_avg", "exp_inf")

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 2e-3,
        betas: tuple[float | Tensor, float | Tensor] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        foreach: bool | None = None,
        *,
        maximize: bool = False,
        differentiable: bool = False,
        capturable: bool = False,
    ) -> None:
        defaults = {
            "lr": lr,
            "betas": betas,
            "eps": eps,
            "weight_decay": weight_decay,
            "foreach": foreach,
            "maximize": maximize,
            "differentiable": differentiable,
            "capturable": capturable,
        }
        super().__init__(params, defaults)

    def _apply_rule(self, param: Tensor, grad: Tensor, state: State, group: Group) -> None:
        beta1, beta2 = map(number, group["betas"])
        grad = with_decay(grad, param, group)
        first = average_in(state["exp_avg"], grad, beta1)
        peak = (state["exp_inf"] * beta2).maximum(grad.abs() + group["eps"])
        state["exp_inf"].copy_(peak)
        param.sub_(number(group["lr"]) / (1 - beta1 ** number(state["step"])) * (first / peak))


__getattr__ = functional_form("adamax")
