"""Functions that inject noise: the dropout family and the Gumbel softmax."""

import warnings

import mytorch
from mytorch import Tensor
from mytorch._C._nn import dropout
from mytorch.overrides import wrap_torch_function

__all__ = [
    "alpha_dropout",
    "dropout",
    "dropout1d",
    "dropout2d",
    "dropout3d",
    "feature_alpha_dropout",
    "gumbel_softmax",
]

_overridable = wrap_torch_function(lambda *args, **kwargs: (*args, *kwargs.values()))


def _check_probability(p: float) -> None:
    if not 0 <= p <= 1:
        raise ValueError(f"dropout probability has to be between 0 and 1, but got {p}")


def _drop_channels(input: Tensor, p: float, training: bool, inplace: bool, batched: bool) -> Tensor:
    _check_probability(p)
    batch = input if batched else input.unsqueeze(0)
    if inplace:
        mytorch.feature_dropout_(batch, p, training)
        return input
    result = mytorch.feature_dropout(batch, p, training)
    return result if batched else result.squeeze(0)


def _warn_of_rank(name: str, input: Tensor, spatial: int) -> None:
    if input.ndim - spatial not in (1, 2):
        warnings.warn(
            f"{name}: Received a {input.ndim}-D input, which is deprecated. It is meant for "
            f"{spatial + 1}-D or {spatial + 2}-D inputs; use dropout to drop single elements.",
            stacklevel=4,
        )


@_overridable
def dropout1d(
    input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
) -> Tensor:
    """Dropout of whole channels of an (N, C, L) or (C, L) input."""
    if input.ndim not in (2, 3):
        raise RuntimeError(
            f"dropout1d: Expected 2D or 3D input, but received a {input.ndim}D input "
            f"of shape {list(input.shape)}"
        )
    return _drop_channels(input, p, training, inplace, batched=input.ndim == 3)


@_overridable
def dropout2d(
    input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
) -> Tensor:
    """Dropout of whole channels of an (N, C, H, W) input."""
    _warn_of_rank("dropout2d", input, 2)
    if input.ndim == 3:
        warnings.warn(
            "dropout2d: Received a 3D input, and read it as (N, C, L), not (C, H, W). "
            "Call dropout1d for that, or add a batch dimension.",
            stacklevel=3,
        )
    return _drop_channels(input, p, training, inplace, batched=True)


@_overridable
def dropout3d(
    input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
) -> Tensor:
    """Dropout of whole channels of an (N, C, D, H, W) or (C, D, H, W) input."""
    _warn_of_rank("dropout3d", input, 3)
    return _drop_channels(input, p, training, inplace, batched=input.ndim == 5)


@_overridable
def alpha_dropout(
    input: Tensor, p: float = 0.5, training: bool = False, inplace: bool = False
) -> Tensor:
    """The dropout for SELU networks, which keeps a mean of 0 and a variance of 1."""
    _check_probability(p)
    return (mytorch.alpha_dropout_ if inplace else mytorch.alpha_dropout)(input, p, training)


@_overridable
def feature_alpha_dropout(
    input: Tensor, p: float = 0.5, training: bool = False, inplace: bool = False
) -> Tensor:
    """Alpha dropout of whole channels of an (N, C, ...) input."""
    _check_probability(p)
    drop = mytorch.feature_alpha_dropout_ if inplace else mytorch.feature_alpha_dropout
    return drop(input, p, training)


@_overridable
def gumbel_softmax(
    logits: Tensor, tau: float = 1, hard: bool = False, eps: float = 1e-10, dim: int = -1
) -> Tensor:
    """A differentiable sample of a categorical distribution, sharper as `tau` falls.

    With `hard`, the result is one-hot but has the gradient of the soft sample.
    """
    if eps != 1e-10:
        warnings.warn("`eps` parameter is deprecated and has no effect.", stacklevel=3)
    waits = logits.new_empty(logits.shape).exponential_()
    soft = ((logits - waits.log()) / tau).softmax(dim)
    if not hard:
        return soft
    winners = logits.new_zeros(logits.shape).scatter_(dim, soft.argmax(dim, keepdim=True), 1)
    return winners - soft.detach() + soft
