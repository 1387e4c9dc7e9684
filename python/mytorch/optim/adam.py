"""The Adam optimizer."""

import mytorch
from mytorch import _C
from mytorch._tensor import Tensor

from ._stepping import (
    FusedOptimizer,
    Group,
    Scaling,
    State,
    average_in,
    functional_form,
    number,
    snapshot,
    with_decay,
)
from .optimizer import ParamsT


class Adam(FusedOptimizer):
    """Steps along the average gradient, divided by the root of the average squared one."""

    _state_names = ("exp_avg", "exp_avg_sq")
    _later_options = (
        *FusedOptimizer._later_options,
        "amsgrad",
        "capturable",
        "decoupled_weight_decay",
    )

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        betas: tuple[float | Tensor, float | Tensor] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        amsgrad: bool = False,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
        decoupled_weight_decay: bool = False,
    ) -> None:
        defaults = {
            "lr": lr,
            "betas": betas,
            "eps": eps,
            "weight_decay": weight_decay,
            "amsgrad": amsgrad,
            "maximize": maximize,
            "foreach": foreach,
            "capturable": capturable,
            "differentiable": differentiable,
            "fused": fused,
            "decoupled_weight_decay": decoupled_weight_decay,
        }
        super().__init__(params, defaults)

    def _new_state(self, param: Tensor, group: Group) -> State:
        largest = {"max_exp_avg_sq": mytorch.zeros_like(param)} if group["amsgrad"] else {}
        return super()._new_state(param, group) | largest

    def _apply_rule(self, param: Tensor, grad: Tensor, state: State, group: Group) -> None:
        (beta1, beta2), count = map(number, group["betas"]), number(state["step"])
        grad = with_decay(grad, param, group)
        first = average_in(state["exp_avg"], grad, beta1)
        second = average_in(state["exp_avg_sq"], grad * grad, beta2)
        if group["amsgrad"]:
            second = mytorch.maximum(snapshot(state["max_exp_avg_sq"]), second)
            state["max_exp_avg_sq"].copy_(second)
        spread = second.sqrt() / (1 - beta2**count) ** 0.5 + group["eps"]
        param.sub_(number(group["lr"]) / (1 - beta1**count) * (first / spread))

    def _apply_fused(
        self,
        group: Group,
        params: list[Tensor],
        grads: list[Tensor],
        states: list[State],
        scaling: Scaling,
    ) -> None:
        amsgrad, (beta1, beta2) = bool(group["amsgrad"]), group["betas"]
        names = (*self._state_names, "max_exp_avg_sq") if amsgrad else self._state_names
        averages = [state[name] for name in names for state in states]
        options = (
            float(beta1),
            float(beta2),
            group["eps"],
            amsgrad,
            bool(group["decoupled_weight_decay"]),
        )
        _C._adam_step_(
            params, grads, averages, [state["step"] for state in states], *scaling, *options
        )


__getattr__ = functional_form("adam")
