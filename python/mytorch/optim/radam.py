"""The RAdam optimizer."""

from mytorch._tensor import Tensor

from ._stepping import Group, RuleOptimizer, State, average_in, functional_form, number, with_decay
from .optimizer import ParamsT


class RAdam(RuleOptimizer):
    """Adam that uses plain momentum until the variance of its divisor is under control."""

    _state_names = ("exp_avg", "exp_avg_sq")
    _later_options = (*RuleOptimizer._later_options, "decoupled_weight_decay")

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        betas: tuple[float | Tensor, float | Tensor] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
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
            "maximize": maximize,
            "foreach": foreach,
            "capturable": capturable,
            "decoupled_weight_decay": decoupled_weight_decay,
            "differentiable": differentiable,
        }
        super().__init__(params, defaults)

    def _apply_rule(self, param: Tensor, grad: Tensor, state: State, group: Group) -> None:
        (beta1, beta2), count = map(float, group["betas"]), number(state["step"])
        grad = with_decay(grad, param, group)
        direction = average_in(state["exp_avg"], grad, beta1) / (1 - beta1**count)
        second = average_in(state["exp_avg_sq"], grad * grad, beta2)
        # The length of the simple moving average that the second moment amounts to, and its limit.
        limit = 2 / (1 - beta2) - 1
        length = limit - 2 * count * beta2**count / (1 - beta2**count)
        on_gpu = isinstance(length, Tensor)  # where asking would wait
        if on_gpu or length > 5:
            trust = (length - 4) * (length - 2) * limit / ((limit - 4) * (limit - 2) * length)
            adapted = (
                direction * (trust * (1 - beta2**count)) ** 0.5 / (second.sqrt() + group["eps"])
            )
            direction = adapted.where(length > 5, direction) if on_gpu else adapted
        param.sub_(number(group["lr"]) * direction)


__getattr__ = functional_form("radam")
