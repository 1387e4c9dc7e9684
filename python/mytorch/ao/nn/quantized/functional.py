"""Functions on quantized tensors. `linear` and the convolutions pack their weight at each call."""

from typing import Any

from mytorch import _C, Tensor, clamp
from mytorch.nn import functional as F
from mytorch.nn.functional import (
    adaptive_avg_pool2d,
    adaptive_avg_pool3d,
    avg_pool2d,
    avg_pool3d,
    hardsigmoid,
    hardtanh,
    interpolate,
    max_pool1d,
    max_pool2d,
    threshold,
    upsample,
    upsample_bilinear,
    upsample_nearest,
)

from ._base import input_grid, requantized
from ._convolution import convolve
from ._weights import PackedWeights

__all__ = [
    "adaptive_avg_pool2d", "adaptive_avg_pool3d", "avg_pool2d", "avg_pool3d", "celu", "clamp",
    "conv1d", "conv2d", "conv3d", "elu", "hardsigmoid", "hardswish", "hardtanh", "interpolate",
    "leaky_relu", "linear", "max_pool1d", "max_pool2d", "threshold", "upsample",
    "upsample_bilinear", "upsample_nearest",
]  # fmt: skip


def linear(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    scale: float | None = None,
    zero_point: int | None = None,
) -> Tensor:
    """The result has the grid of the input, unless another is given."""
    grid = input_grid("linear", input)
    scale = grid.scale if scale is None else scale
    zero_point = grid.zero_point if zero_point is None else zero_point
    return PackedWeights(weight, bias).run(_C._quantized_linear, input, False, scale, zero_point)


def _convolution(rank: int) -> Any:
    def conv(
        input: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        stride: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        groups: int = 1,
        padding_mode: str = "zeros",
        scale: float = 1.0,
        zero_point: int = 0,
        dtype: _C.dtype = _C.quint8,
    ) -> Tensor:
        """Convolves with a qint8 weight and a float bias, onto the given grid."""
        if padding_mode != "zeros":
            raise NotImplementedError(f"Only zero-padding is supported, not {padding_mode!r}")
        if input.dtype is not dtype or weight.ndim != rank + 2:
            raise NotImplementedError(
                f"conv{rank}d takes an input of {dtype} and a weight of {rank + 2} dimensions, but "
                f"got {input.dtype} and {weight.ndim}"
            )
        window = [(n,) if isinstance(n, int) else n for n in (stride, padding, dilation)]
        packed = PackedWeights(weight, bias, groups)
        return convolve(packed, input, False, scale, zero_point, *window)

    conv.__name__ = conv.__qualname__ = f"conv{rank}d"
    return conv


conv1d, conv2d, conv3d = map(_convolution, (1, 2, 3))


def _through_floats(function: Any, input: Tensor, scale: Any, zero_point: Any, *rest: Any) -> Any:
    dtype = input_grid(function.__name__, input).dtype
    return requantized(function(input.dequantize(), *rest), dtype, scale, zero_point)


def hardswish(input: Tensor, scale: float, zero_point: int) -> Tensor:
    """Hardswish, onto the given grid."""
    return _through_floats(F.hardswish, input, scale, zero_point)


def elu(input: Tensor, scale: float, zero_point: int, alpha: float = 1.0) -> Tensor:
    """ELU, onto the given grid."""
    return _through_floats(F.elu, input, scale, zero_point, alpha)


def celu(input: Tensor, scale: float, zero_point: int, alpha: float = 1.0) -> Tensor:
    """CELU, onto the given grid."""
    return _through_floats(F.celu, input, scale, zero_point, alpha)


def leaky_relu(
    input: Tensor,
    negative_slope: float = 0.01,
    inplace: bool = False,
    scale: float | None = None,
    zero_point: int | None = None,
) -> Tensor:
    """Leaky ReLU, onto the given grid or that of the input."""
    if scale is None and zero_point is None:
        return F.leaky_relu(input, negative_slope, inplace)
    if inplace or scale is None or zero_point is None:
        raise AssertionError("leaky_relu rescales with both scale and zero_point, and not in place")
    return _through_floats(F.leaky_relu, input, scale, zero_point, negative_slope)
