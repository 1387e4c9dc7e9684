"""The Rprop optimizer."""

import mytorch
from mytorch._tensor import Tensor

from ._stepping import Group, RuleOptimizer, State, as_real, functional_form, require, snapshot
from .optimizer import ParamsT


class Rprop(RuleOptimizer):
    """Steps by the gradient's sign, further while the sign holds and less far once it flips."""

    _state_names = ("prev",)

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-2,
        etas: tuple[float, float] = (0.5, 1.2),
        step_sizes: tuple[float, float] = (1e-6, 50),
        *,
        capturable: bool = False,
        foreach: bool | None = None,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        require(0 < etas[0] < 1 < etas[1], "eta values", f"{etas[0]}, {etas[1]}")
        defaults = {
            "lr": lr,
            "etas": etas,
            "step_sizes": step_sizes,
            "foreach": foreach,
            "maximize": maximize,
            "differentiable": differentiable,
            "capturable": capturable,
        }
        super().__init__(params, defaults)

    def _new_state(self, param: Tensor, group: Group) -> State:
        sizes = mytorch.empty_like(param)
        as_real(sizes).fill_(float(group["lr"]))
        return super()._new_state(param, group) | {"step_size": sizes}

    def _apply_rule(self, param: Tensor, grad: Tensor, state: State, group: Group) -> None:
        shrink, grow = group["etas"]
        agreement = grad * state["prev"]
        factor = (
            mytorch.ones_like(grad)
            .masked_fill_(agreement > 0, grow)
            .masked_fill_(agreement < 0, shrink)
        )
        sizes = snapshot(state["step_size"].mul_(factor).clamp_(*group["step_sizes"]))
        grad = grad.masked_fill(agreement < 0, 0)  # after overshooting, sit one step out
        param.sub_(grad.sign() * sizes)
        state["prev"].copy_(grad)


__getattr__ = functional_form("rprop")
