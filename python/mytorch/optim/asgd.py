"""The ASGD optimizer."""

from mytorch._tensor import Tensor

from ._stepping import Group, RuleOptimizer, State, functional_form, number, scalar, with_decay
from .optimizer import ParamsT


class ASGD(RuleOptimizer):
    """Gradient descent that keeps in `ax` the average of the parameters since step `t0`."""

    _scalar_state = ("step", "eta", "mu")

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-2,
        lambd: float = 1e-4,
        alpha: float = 0.75,
        t0: float = 1e6,
        weight_decay: float = 0,
        foreach: bool | None = None,
        maximize: bool = False,
        differentiable: bool = False,
        capturable: bool = False,
    ) -> None:
        defaults = {
            "lr": lr,
            "lambd": lambd,
            "alpha": alpha,
            "t0": t0,
            "weight_decay": weight_decay,
            "foreach": foreach,
            "maximize": maximize,
            "differentiable": differentiable,
            "capturable": capturable,
        }
        super().__init__(params, defaults)

    def _new_state(self, param: Tensor, group: Group) -> State:
        return {
            "step": scalar(),
            "eta": scalar(float(group["lr"])),
            "mu": scalar(1.0),
            "ax": param.detach().clone().zero_(),
        }

    def _apply_rule(self, param: Tensor, grad: Tensor, state: State, group: Group) -> None:
        lr, lambd, count = number(group["lr"]), group["lambd"], number(state["step"])
        rate, share = number(state["eta"]), number(state["mu"])
        grad = with_decay(grad, param, group)
        param.mul_(1 - lambd * rate).sub_(rate * grad)
        state["ax"].lerp_(param, share)
        state["eta"].fill_(lr / (1 + lambd * lr * count) ** group["alpha"])
        state["mu"].copy_(1 / (state["step"] - group["t0"]).clamp(min=1))


__getattr__ = functional_form("asgd")
