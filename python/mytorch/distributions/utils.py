"""Conversions between parameters, and small tensor helpers."""

import math
from collections.abc import Callable, Sequence
from functools import update_wrapper
from numbers import Number
from typing import Any

import mytorch
from mytorch import Tensor
from mytorch.overrides import is_tensor_like

__all__ = [
    "broadcast_all",
    "clamp_probs",
    "lazy_property",
    "logits_to_probs",
    "probs_to_logits",
    "tril_matrix_to_vec",
    "vec_to_tril_matrix",
]

euler_constant = 0.5772156649015329


class lazy_property:
    """An attribute computed at first use. It is kept, so it records gradients even in no_grad."""

    def __init__(self, wrapped: Callable[[Any], Any]) -> None:
        self.wrapped = wrapped
        update_wrapper(self, wrapped)  # type: ignore[arg-type]

    def __get__(self, instance: object, obj_type: type | None = None) -> Any:
        if instance is None:
            return self
        with mytorch.enable_grad():
            return vars(instance).setdefault(self.wrapped.__name__, self.wrapped(instance))


def broadcast_all(*values: Any) -> tuple[Tensor, ...]:
    """Tensors of one shape. Numbers take the dtype and device of the first tensor."""
    numbers = [isinstance(value, Number) for value in values]
    for value, is_number in zip(values, numbers, strict=True):
        if not (is_number or is_tensor_like(value)):
            raise ValueError(
                "Input arguments must all be instances of Number, Tensor or objects implementing "
                f"__torch_function__, but got {type(value).__name__}"
            )
    if not any(numbers):
        return tuple(mytorch.broadcast_tensors(*values))
    model = next((value for value in values if isinstance(value, Tensor)), None)
    dtype, device = (
        (mytorch.get_default_dtype(), None) if model is None else (model.dtype, model.device)
    )
    return broadcast_all(
        *(
            mytorch.tensor(value, dtype=dtype, device=device) if is_number else value
            for value, is_number in zip(values, numbers, strict=True)
        )
    )


def clamp_probs(probs: Tensor) -> Tensor:
    """Moves probabilities one rounding error away from 0 and 1."""
    margin = mytorch.finfo(probs.dtype).eps
    return probs.clamp(margin, 1 - margin)


def logits_to_probs(logits: Tensor, is_binary: bool = False) -> Tensor:
    """From log-odds if `is_binary`, or else from log-weights along the last dimension."""
    return logits.sigmoid() if is_binary else logits.softmax(-1)


def probs_to_logits(probs: Tensor, is_binary: bool = False) -> Tensor:
    """Finite log-odds if `is_binary`, or else finite log-probabilities."""
    inside = clamp_probs(probs)
    return inside.log() - (-inside).log1p() if is_binary else inside.log()


def tril_matrix_to_vec(mat: Tensor, diag: int = 0) -> Tensor:
    """The entries on and below diagonal `diag`, row by row."""
    size = mat.shape[-1]
    if not -size <= diag < size:
        raise ValueError(f"diag ({diag}) provided is outside [{-size}, {size - 1}].")
    rows, columns = mytorch.tril_indices(size, size, diag, device=mat.device)
    return mat[..., rows, columns]


def vec_to_tril_matrix(vec: Tensor, diag: int = 0) -> Tensor:
    """The inverse of `tril_matrix_to_vec`, with zeros elsewhere."""
    length, above = vec.shape[-1], max(diag, 0)
    # With the corner that sticks out of the square, the entries form a whole triangle.
    whole = length + above * (above + 1)
    side = (math.isqrt(8 * whole + 1) - 1) // 2
    size = side - diag
    rows, columns = mytorch.tril_indices(max(size, 0), max(size, 0), diag, device=vec.device)
    if len(rows) != length:
        raise ValueError(
            f"The size of last dimension is {length}, which cannot be expressed as the lower "
            f"triangular part of a square matrix up to diagonal {diag}"
        )
    matrix = vec.new_zeros((*vec.shape[:-1], size, size))
    matrix[..., rows, columns] = vec
    return matrix


def _standard_normal(shape: Sequence[int], dtype: Any, device: Any) -> Tensor:
    return mytorch.randn(shape, dtype=dtype, device=device)


def _merge_rightmost(value: Tensor, count: int) -> Tensor:
    return value.flatten(-count) if count else value.unsqueeze(-1)


def _sum_rightmost(value: Tensor, dim: int) -> Tensor:
    return value.flatten(-dim).sum(-1) if dim else value


def _diagonal(matrices: Tensor) -> Tensor:
    return matrices.diagonal(0, -2, -1)


def _softplus(x: Tensor) -> Tensor:
    return -mytorch.nn.functional.logsigmoid(-x)


def _log_beta(a: Tensor, b: Tensor) -> Tensor:
    return a.lgamma() + b.lgamma() - (a + b).lgamma()
