"""The Muon optimizer."""

import mytorch
from mytorch._tensor import Tensor

from ._stepping import Group, RuleOptimizer, State, average_in, require
from .optimizer import ParamsT


class Muon(RuleOptimizer):
    """Momentum for matrices, whose steps are made nearly orthogonal in bfloat16."""

    __module__ = "mytorch.optim"
    _later_options = ()

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        weight_decay: float = 0.1,
        momentum: float = 0.95,
        nesterov: bool = True,
        ns_coefficients: tuple[float, float, float] = (3.4445, -4.775, 2.0315),
        eps: float = 1e-7,
        ns_steps: int = 5,
        adjust_lr_fn: str | None = None,
    ) -> None:
        require(adjust_lr_fn in (None, "original", "match_rms_adamw"), "adjust_lr_fn", adjust_lr_fn)
        require(
            len(ns_coefficients) == 3, "ns_coefficients, of which there must be 3", ns_coefficients
        )
        require(0 <= ns_steps < 100, "ns_steps, which must be below 100", ns_steps)
        defaults = {
            "lr": lr,
            "weight_decay": weight_decay,
            "momentum": momentum,
            "nesterov": nesterov,
            "ns_coefficients": ns_coefficients,
            "eps": eps,
            "ns_steps": ns_steps,
            "adjust_lr_fn": adjust_lr_fn,
        }
        super().__init__(params, defaults)

    def _check_new_params(self, params: list[Tensor], differentiable: bool | None) -> None:
        super()._check_new_params(params, differentiable)
        for param in params:
            if param.ndim != 2:
                raise ValueError(
                    f"Muon only supports 2D parameters, but one has shape {param.shape}"
                )

    def _new_state(self, param: Tensor, group: Group) -> State:
        if param.is_complex():
            raise RuntimeError("Muon does not support complex parameters")
        return {"momentum_buffer": mytorch.zeros_like(param)}

    def _apply_rule(self, param: Tensor, grad: Tensor, state: State, group: Group) -> None:
        lr, momentum, (rows, columns) = float(group["lr"]), group["momentum"], param.shape
        velocity = average_in(state["momentum_buffer"], grad, momentum)
        direction = _orthogonalised(
            grad.lerp(velocity, momentum) if group["nesterov"] else velocity, group
        )
        like_adamw = group["adjust_lr_fn"] == "match_rms_adamw"
        gain = 0.2 * max(rows, columns) ** 0.5 if like_adamw else max(1, rows / columns) ** 0.5
        param.mul_(1 - lr * group["weight_decay"]).sub_(direction, alpha=lr * gain)


def _orthogonalised(matrix: Tensor, group: Group) -> Tensor:
    """Newton-Schulz: an odd polynomial in the matrix pushes its singular values towards 1."""
    if matrix.size(0) > matrix.size(1):
        return _orthogonalised(matrix.t(), group).t()
    linear, cubic, quintic = group["ns_coefficients"]
    x = matrix.bfloat16()
    x = x / x.norm().clamp(min=group["eps"])
    for _ in range(group["ns_steps"]):
        gram = x @ x.t()
        x = x.addmm(gram.addmm(gram, gram, beta=cubic, alpha=quintic), x, beta=linear)
    return x
