"""The Adafactor optimizer."""

import mytorch
from mytorch._tensor import Tensor

from ._stepping import Group, RuleOptimizer, State, require, scalar
from .optimizer import ParamsT


class Adafactor(RuleOptimizer):
    """Keeps the second moment of a matrix as one average per row and one per column."""

    __module__ = "mytorch.optim"
    _later_options = ()

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-2,
        beta2_decay: float = -0.8,
        eps: tuple[float | None, float] = (None, 1e-3),
        d: float = 1.0,
        weight_decay: float = 0.0,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
    ) -> None:
        require(beta2_decay <= 0, "beta2_decay, which should be <= 0", beta2_decay)
        require(all((each or 0) >= 0 for each in eps), "epsilon values, which should be >= 0", eps)
        require(d >= 1, "clipping threshold d, which should be >= 1", d)
        defaults = {
            "lr": lr,
            "beta2_decay": beta2_decay,
            "eps": eps,
            "d": d,
            "weight_decay": weight_decay,
            "foreach": foreach,
            "maximize": maximize,
        }
        super().__init__(params, defaults)

    def _new_state(self, param: Tensor, group: Group) -> State:
        if param.is_complex():
            raise RuntimeError("Adafactor does not support complex parameters")
        if param.ndim < 2:
            return {"step": scalar(), "variance": mytorch.zeros_like(param)}
        *batch, rows, columns = param.shape
        return {
            "step": scalar(),
            "row_var": param.new_zeros(*batch, rows, 1),
            "col_var": param.new_zeros(*batch, 1, columns),
        }

    def _apply_rule(self, param: Tensor, grad: Tensor, state: State, group: Group) -> None:
        lr, count, (floor, least_size) = float(group["lr"]), state["step"].item(), group["eps"]
        floor = mytorch.finfo(param.dtype).eps if floor is None else floor
        share, squares = count ** group["beta2_decay"], grad * grad
        if grad.ndim < 2:
            variance = state["variance"].lerp_(squares, share)
        else:
            by_row = state["row_var"].lerp_(squares.mean(-1, keepdim=True), share)
            by_column = state["col_var"].lerp_(squares.mean(-2, keepdim=True), share)
            variance = by_row * by_column / by_row.mean(-2, keepdim=True).clamp(min=floor)
        direction = grad * variance.clamp(min=floor * floor).rsqrt()
        size = max(least_size, _root_mean_square(param)) * min(lr, count**-0.5)
        param.mul_(1 - lr * group["weight_decay"])
        param.sub_(direction, alpha=size / max(1.0, _root_mean_square(direction) / group["d"]))


def _root_mean_square(tensor: Tensor) -> float:
    return tensor.norm().item() / max(tensor.numel(), 1) ** 0.5
