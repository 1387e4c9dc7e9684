"""Limiting gradients in place.

`foreach` only chooses among PyTorch's implementations, which give the same result; there is one.
"""

import warnings
from collections.abc import Iterable
from types import GeneratorType

import mytorch
from mytorch import Tensor

Tensors = Tensor | Iterable[Tensor]


def _listed(tensors: Tensors) -> list[Tensor]:
    return [tensors] if isinstance(tensors, Tensor) else list(tensors)


def _gradients(parameters: Tensors) -> list[Tensor]:
    return [grad for parameter in _listed(parameters) if (grad := parameter.grad) is not None]


def get_total_norm(
    tensors: Tensors,
    norm_type: float = 2.0,
    error_if_nonfinite: bool = False,
    foreach: bool | None = None,
) -> Tensor:
    """The norm of the tensors' norms, which is that of all their elements as one vector."""
    parts, order = _listed(tensors), float(norm_type)
    if not parts:
        return mytorch.tensor(0.0)
    home = parts[0].device
    with mytorch.no_grad():
        total = mytorch.stack([part.norm(order).to(home) for part in parts]).norm(order)
    if error_if_nonfinite and not total.isfinite():
        raise RuntimeError(
            f"The total norm of order {order} for gradients from `parameters` is non-finite "
            f"({total.item()}), so it cannot be clipped. error_if_nonfinite=False scales anyway."
        )
    return total


def _shrink(grads: list[Tensor], max_norm: float, total_norm: Tensor) -> None:
    with mytorch.no_grad():
        factor = (float(max_norm) / (total_norm + 1e-6)).clamp(max=1.0)
        if factor.is_cpu and factor.item() == 1:  # on a GPU, looking would stall the queue
            return
        for grad in grads:
            grad.mul_(factor.to(grad.device))


def clip_grads_with_norm_(
    parameters: Tensors, max_norm: float, total_norm: Tensor, foreach: bool | None = None
) -> None:
    """Scales the gradients by `max_norm / total_norm`, if that makes them smaller."""
    _shrink(_gradients(parameters), max_norm, total_norm)


def clip_grad_norm_(
    parameters: Tensors,
    max_norm: float,
    norm_type: float = 2.0,
    error_if_nonfinite: bool = False,
    foreach: bool | None = None,
) -> Tensor:
    """Scales the gradients so that their joint norm is at most `max_norm`. Returns the old norm."""
    listed = _listed(parameters)
    if not listed and isinstance(parameters, GeneratorType):
        warnings.warn(
            "`parameters` is an empty generator, no gradient clipping will occur.", stacklevel=2
        )
    grads = _gradients(listed)
    total = get_total_norm(grads, norm_type, error_if_nonfinite)
    _shrink(grads, max_norm, total)
    return total


def clip_grad_norm(
    parameters: Tensors,
    max_norm: float,
    norm_type: float = 2.0,
    error_if_nonfinite: bool = False,
    foreach: bool | None = None,
) -> Tensor:
    """The deprecated spelling of `clip_grad_norm_`."""
    warnings.warn("clip_grad_norm is deprecated: use clip_grad_norm_.", FutureWarning, 2)
    return clip_grad_norm_(parameters, max_norm, norm_type, error_if_nonfinite, foreach)


def clip_grad_value_(parameters: Tensors, clip_value: float, foreach: bool | None = None) -> None:
    """Clamps every element of the gradients to within `clip_value` of zero."""
    limit = float(clip_value)
    with mytorch.no_grad():
        for grad in _gradients(parameters):
            grad.clamp_(-limit, limit)
