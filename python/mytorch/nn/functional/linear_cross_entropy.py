"""A projection to classes and its cross entropy, whole or a few samples at a time."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from mytorch import Tensor
from mytorch._C._nn import cross_entropy
from mytorch.nn.functional._overriding import overridable
from mytorch.nn.functional.linear import linear

if TYPE_CHECKING:
    from mytorch.nn.modules.linear_cross_entropy_options import LinearCrossEntropyOptions

__all__ = ["linear_cross_entropy"]


@overridable
def linear_cross_entropy(
    input: Tensor,
    linear_weight: Tensor,
    target: Tensor,
    *,
    linear_bias: Tensor | None = None,
    weight: Tensor | None = None,
    reduction: str = "mean",
    ignore_index: int | None = None,
    label_smoothing: float = 0.0,
    options: LinearCrossEntropyOptions | None = None,
) -> Tensor:
    """`cross_entropy` of `linear`, for a weight of shape `(classes, *positions, features)`.

    With `options` the batch is taken in chunks, and only one chunk's logits exist at a time.
    """
    scores = tuple(linear_weight.shape[:-1])
    _check_shapes(input, linear_weight, linear_bias)
    if ignore_index is not None and target.shape == (*input.shape[:-1], *scores):
        raise RuntimeError("ignore_index cannot be specified when target contains probabilities")
    settings: dict[str, Any] = {
        "weight": weight,
        "ignore_index": -100 if ignore_index is None else ignore_index,
        "label_smoothing": label_smoothing,
    }
    matrix = linear_weight.flatten(0, -2)
    bias = None if linear_bias is None else linear_bias.flatten()

    # One sample is one chunk, and `cross_entropy` has the words for a target that does not fit.
    if options is None or input.ndim == 1 or not len(input) or target.shape[:1] != input.shape[:1]:
        logits = linear(input, matrix, bias).unflatten(-1, scores)
        return cross_entropy(logits, target, reduction=reduction, **settings)
    from mytorch.nn.functional._chunked_loss import chunked_cross_entropy

    return chunked_cross_entropy(input, matrix, bias, target, scores, reduction, settings, options)


def _check_shapes(input: Tensor, weight: Tensor, bias: Tensor | None) -> None:
    shape, wanted = tuple(input.shape), tuple(weight.shape)
    if input.ndim not in (1, 2):
        problem = f"expected input with dimensionality 1 or 2, got {input.ndim}"
    elif weight.ndim < 2:
        problem = f"expected linear_weight with dimensionality at least 2, got {weight.ndim}"
    elif shape[-1] != wanted[-1]:
        problem = f"expected equal input and linear_weight last dimensions, got {shape}, {wanted}"
    elif weight.ndim > 2 and input.ndim == 1:
        problem = f"a K-dimensional loss with linear_weight {wanted} requires batched input"
    elif bias is not None and bias.shape != wanted[:-1]:
        problem = f"expected linear_bias shape {wanted[:-1]}, got {tuple(bias.shape)}"
    else:
        return
    raise RuntimeError(f"linear_cross_entropy: {problem}")
