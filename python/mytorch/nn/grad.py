"""The gradients of convolutions as functions."""

from collections.abc import Callable, Sequence

import mytorch
from mytorch import Tensor
from mytorch.nn import functional as F

__all__ = [
    "conv1d_input",
    "conv1d_weight",
    "conv2d_input",
    "conv2d_weight",
    "conv3d_input",
    "conv3d_weight",
]

Sizes = int | Sequence[int]


def _transpose(
    apply: Callable[[Tensor, Tensor], Tensor], shape: Sequence[int], fixed: Tensor, grad: Tensor
) -> Tensor:
    """The gradient of a bilinear map by its first argument, which is the same at any point."""
    recording = mytorch.is_grad_enabled()
    with mytorch.inference_mode(False), mytorch.enable_grad():
        point = grad.new_zeros(shape, requires_grad=True)
        image = apply(point, fixed.clone() if fixed.is_inference() else fixed)
    (result,) = mytorch.autograd.grad(image, point, grad, create_graph=recording)
    return result


def _pair(rank: int) -> tuple[Callable[..., Tensor], Callable[..., Tensor]]:
    convolve = getattr(F, f"conv{rank}d")

    def by_input(
        input_size: Sequence[int],
        weight: Tensor,
        grad_output: Tensor,
        stride: Sizes = 1,
        padding: Sizes = 0,
        dilation: Sizes = 1,
        groups: int = 1,
    ) -> Tensor:
        """The gradient of a convolution by its input."""
        options = (None, stride, padding, dilation, groups)
        return _transpose(lambda x, w: convolve(x, w, *options), input_size, weight, grad_output)

    def by_weight(
        input: Tensor,
        weight_size: Sequence[int],
        grad_output: Tensor,
        stride: Sizes = 1,
        padding: Sizes = 0,
        dilation: Sizes = 1,
        groups: int = 1,
    ) -> Tensor:
        """The gradient of a convolution by its weight."""
        options = (None, stride, padding, dilation, groups)
        return _transpose(lambda w, x: convolve(x, w, *options), weight_size, input, grad_output)

    by_input.__name__ = by_input.__qualname__ = f"conv{rank}d_input"
    by_weight.__name__ = by_weight.__qualname__ = f"conv{rank}d_weight"
    return by_input, by_weight


conv1d_input, conv1d_weight = _pair(1)
conv2d_input, conv2d_weight = _pair(2)
conv3d_input, conv3d_weight = _pair(3)
