"""The mathematics that both styles of weight norm and of spectral norm share."""

from typing import Any

import mytorch
from mytorch import Tensor

from .. import functional as F
from ..parameter import is_lazy


def slice_norms(weight: Tensor, dim: int, p: Any = 2) -> Tensor:
    """The norm of each slice along `dim`, shaped to broadcast. -1 stands for the whole tensor."""
    if dim == -1:
        return weight.norm(p)
    shape = [1] * weight.ndim
    shape[dim] = weight.size(dim)
    return as_matrix(weight, dim).norm(p, 1).view(shape)


def with_magnitude(direction: Tensor, magnitude: Tensor, dim: int) -> Tensor:
    return direction * (magnitude / slice_norms(direction, dim))


def as_matrix(weight: Tensor, dim: int) -> Tensor:
    """A row for each slice along `dim`."""
    return weight.movedim(dim, 0).reshape(weight.size(dim), -1)


def output_dim(module: Any) -> int:
    """Transposed convolutions keep their output channels second."""
    is_transposed = getattr(module, "transposed", False) is True and hasattr(module, "kernel_size")
    return int(is_transposed)


def check_iterations(count: int) -> int:
    if count <= 0:
        raise ValueError(f"Expected n_power_iterations to be positive, but got {count}")
    return count


def unit(vector: Tensor, eps: float) -> Tensor:
    return F.normalize(vector, dim=0, eps=eps)


def random_singular_vectors(matrix: Tensor, eps: float) -> list[Tensor]:
    with mytorch.no_grad():
        return [unit(matrix.new_empty(size).normal_(), eps) for size in matrix.shape]


def singular_value(matrix: Tensor, left: Tensor, right: Tensor) -> Tensor:
    # The next call updates the vectors in place, perhaps before this call's backward pass.
    return mytorch.vdot(left.clone(), matrix.mv(right.clone()))


def materialized(module: Any, name: str, purpose: str) -> Tensor:
    tensor = getattr(module, name)
    if is_lazy(tensor):
        raise ValueError(
            f"The module passed to `{purpose}` can't have uninitialized parameters. "
            "Run it on a dummy batch first."
        )
    return tensor


def find_hook(module: Any, kind: Any, name: str) -> int | None:
    """The key of the forward pre-hook of this class that computes the tensor `name`."""
    hooks = module._forward_pre_hooks.items()
    return next((key for key, hook in hooks if isinstance(hook, kind) and hook.name == name), None)
