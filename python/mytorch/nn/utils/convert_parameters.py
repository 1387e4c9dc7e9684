"""A model's parameters as one vector, and back."""

from collections.abc import Iterable

import mytorch
from mytorch import Tensor


def _on_one_device(parameters: Iterable[Tensor]) -> list[Tensor]:
    listed = list(parameters)
    if len(devices := {str(parameter.device) for parameter in listed}) > 1:
        raise TypeError(f"Found parameters on different devices: {sorted(devices)}")
    return listed


def parameters_to_vector(parameters: Iterable[Tensor]) -> Tensor:
    """The parameters, flattened and joined."""
    return mytorch.cat([parameter.reshape(-1) for parameter in _on_one_device(parameters)])


def vector_to_parameters(vec: Tensor, parameters: Iterable[Tensor]) -> None:
    """Makes the parameters show consecutive pieces of `vec`, sharing its memory."""
    if not isinstance(vec, Tensor):
        raise TypeError(f"expected a Tensor, but got: {type(vec).__name__}")
    listed = _on_one_device(parameters)
    counts = [parameter.numel() for parameter in listed]
    if sum(counts) > len(vec):
        raise RuntimeError(f"the parameters have {sum(counts)} elements, but vec has {len(vec)}")
    for parameter, piece in zip(listed, vec.data[: sum(counts)].split(counts) if counts else ()):
        parameter.data = piece.view(parameter.shape)
