"""Convolution layers."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import mytorch
from mytorch import Tensor
from mytorch.nn import functional as F
from mytorch.nn import init
from mytorch.nn.modules.lazy import LazyModuleMixin
from mytorch.nn.modules.module import Module
from mytorch.nn.modules.utils import _ntuple, _reverse_repeat_tuple
from mytorch.nn.parameter import Parameter, UninitializedParameter

__all__ = [
    "Conv1d",
    "Conv2d",
    "Conv3d",
    "ConvTranspose1d",
    "ConvTranspose2d",
    "ConvTranspose3d",
    "LazyConv1d",
    "LazyConv2d",
    "LazyConv3d",
    "LazyConvTranspose1d",
    "LazyConvTranspose2d",
    "LazyConvTranspose3d",
]

Sizes = int | Sequence[int]
_PADDING_MODES = ("zeros", "reflect", "replicate", "circular")


def _edge_padding(
    padding: str | tuple[int, ...], kernel_size: tuple[int, ...], dilation: tuple[int, ...]
) -> Sequence[int]:
    """The padding before and after each dimension, as `pad` takes it."""
    if not isinstance(padding, str):
        return _reverse_repeat_tuple(padding, 2)
    totals = [gap * (size - 1) * (padding == "same") for size, gap in zip(kernel_size, dilation)]
    return [side for total in totals[::-1] for side in (total // 2, (total + 1) // 2)]


class _ConvNd(Module):
    """The settings and parameters of any convolution. Every size is a tuple."""

    weight: Tensor
    bias: Tensor | None

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: tuple[int, ...],
        stride: tuple[int, ...],
        padding: str | tuple[int, ...],
        dilation: tuple[int, ...],
        transposed: bool,
        output_padding: tuple[int, ...],
        groups: int,
        bias: bool,
        padding_mode: str,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        self.in_channels, self.out_channels = in_channels, out_channels
        self.kernel_size, self.stride, self.padding = kernel_size, stride, padding
        self.dilation, self.transposed, self.output_padding = dilation, transposed, output_padding
        self.groups, self.padding_mode = groups, padding_mode
        self._check_padding()
        self._reversed_padding_repeated_twice = _edge_padding(padding, kernel_size, dilation)
        shape = self._weight_shape(in_channels)
        self.weight = Parameter(mytorch.empty(shape, device=device, dtype=dtype))
        offsets = Parameter(mytorch.empty(out_channels, device=device, dtype=dtype))
        self.register_parameter("bias", offsets if bias else None)
        self.reset_parameters()

    def _check_padding(self) -> None:
        if isinstance(self.padding, str) and self.padding not in ("same", "valid"):
            raise ValueError(f"Invalid padding string {self.padding!r}: use 'same' or 'valid'")
        if self.padding == "same" and set(self.stride) != {1}:
            raise ValueError(
                f"padding='same' is not supported for strided convolutions, got {self.stride}"
            )
        if self.padding_mode not in _PADDING_MODES:
            raise ValueError(
                f"padding_mode must be one of {_PADDING_MODES}, got {self.padding_mode!r}"
            )
        if self.transposed and self.padding_mode != "zeros":
            raise ValueError(
                f'Only "zeros" padding mode is supported for {type(self).__name__}, '
                f"got {self.padding_mode!r}"
            )

    def _weight_shape(self, in_channels: int) -> tuple[int, ...]:
        groups, counts = self.groups, {"in": in_channels, "out": self.out_channels}
        if groups <= 0:
            raise ValueError(f"groups must be a positive integer, got {groups}")
        for side, count in counts.items():
            if count % groups:
                raise ValueError(
                    f"{side}_channels must be divisible by groups, got {count} and {groups}"
                )
        whole, split = (counts[side] for side in (counts if self.transposed else ("out", "in")))
        return (whole, split // groups, *self.kernel_size)

    def reset_parameters(self) -> None:
        """Draws weight and bias uniformly from within 1 / sqrt(fan in) of zero."""
        weight = self.weight
        if weight.is_contiguous():
            init.kaiming_uniform_(weight, a=math.sqrt(5))
        else:  # draws follow memory order, and a seed should give one result in any format
            drawn = mytorch.empty_like(weight, memory_format=mytorch.contiguous_format)
            weight.detach().copy_(init.kaiming_uniform_(drawn, a=math.sqrt(5)))
        if self.bias is not None and (fan_in := math.prod(weight.shape[1:])):
            limit = 1 / math.sqrt(fan_in)
            init.uniform_(self.bias, -limit, limit)

    def extra_repr(self) -> str:
        unusual = {
            "padding": isinstance(self.padding, str) or any(self.padding),
            "dilation": set(self.dilation) != {1},
            "output_padding": any(self.output_padding),
            "groups": self.groups != 1,
            "bias": self.bias is None,
            "padding_mode": self.padding_mode != "zeros",
        }
        names = ["kernel_size", "stride", *filter(unusual.get, unusual)]
        settings = [f"{name}={False if name == 'bias' else getattr(self, name)}" for name in names]
        return f"{self.in_channels}, {self.out_channels}, {', '.join(settings)}"


class _Conv(_ConvNd):
    _rank: int

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: str | Sizes = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        each = _ntuple(self._rank)
        edges = padding if isinstance(padding, str) else each(padding)
        layout = in_channels, out_channels, each(kernel_size), each(stride), edges, each(dilation)
        super().__init__(*layout, False, each(0), groups, bias, padding_mode, device, dtype)

    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        convolve = getattr(F, ("conv1d", "conv2d", "conv3d")[self._rank - 1])
        padding: str | Sizes = self.padding
        if self.padding_mode != "zeros":
            edges = self._reversed_padding_repeated_twice
            input, padding = F.pad(input, edges, mode=self.padding_mode), 0
        return convolve(input, weight, bias, self.stride, padding, self.dilation, self.groups)

    def forward(self, input: Tensor) -> Tensor:
        return self._conv_forward(input, self.weight, self.bias)


class Conv1d(_Conv):
    """Slides learned filters over input of shape ([batch,] channels, length)."""

    _rank = 1


class Conv2d(_Conv):
    """Slides learned filters over input of shape ([batch,] channels, height, width)."""

    _rank = 2


class Conv3d(_Conv):
    """Slides learned filters over input of shape ([batch,] channels, depth, height, width)."""

    _rank = 3


class _ConvTransposeNd(_ConvNd):
    def _output_padding(
        self,
        input: Tensor,
        output_size: Sequence[int] | None,
        stride: Sequence[int],
        padding: Any,
        kernel_size: Sequence[int],
        num_spatial_dims: int,
        dilation: Sequence[int] | None = None,
    ) -> Sequence[int]:
        """The output padding that gives `output_size`, which may include the leading sizes."""
        if output_size is None:
            return self.output_padding
        rank = num_spatial_dims
        if len(output_size) not in (rank, input.dim()):
            raise ValueError(
                f"ConvTranspose{rank}D: for {input.dim()}D input, output_size must have {rank} or "
                f"{input.dim()} elements (got {len(output_size)})"
            )
        wanted, given = tuple(output_size)[-rank:], input.shape[-rank:]
        axes = zip(given, stride, padding, kernel_size, dilation or [1] * rank)
        least = [(n - 1) * step - 2 * pad + gap * (k - 1) + 1 for n, step, pad, k, gap in axes]
        extra = [size - low for size, low in zip(wanted, least)]
        if not all(0 <= more < step for more, step in zip(extra, stride)):
            most = [low + step - 1 for low, step in zip(least, stride)]
            raise ValueError(
                f"requested an output size of {wanted}, but valid sizes range from {least} to "
                f"{most} (for an input of {given})"
            )
        return extra


class _ConvTranspose(_ConvTransposeNd):
    _rank: int

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Sizes = 0,
        output_padding: Sizes = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: Sizes = 1,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        each = _ntuple(self._rank)
        window = each(kernel_size), each(stride), each(padding), each(dilation)
        layout = in_channels, out_channels, *window, True, each(output_padding)
        super().__init__(*layout, groups, bias, padding_mode, device, dtype)

    def forward(self, input: Tensor, output_size: Sequence[int] | None = None) -> Tensor:
        self._check_padding()
        steps = self.stride, self.padding
        extra = self._output_padding(
            input, output_size, *steps, self.kernel_size, self._rank, self.dilation
        )
        spread = getattr(F, f"conv_transpose{self._rank}d")
        return spread(input, self.weight, self.bias, *steps, extra, self.groups, self.dilation)


class ConvTranspose1d(_ConvTranspose):
    """The adjoint of Conv1d, in which a stride enlarges the input."""

    _rank = 1


class ConvTranspose2d(_ConvTranspose):
    """The adjoint of Conv2d, in which a stride enlarges the input."""

    _rank = 2


class ConvTranspose3d(_ConvTranspose):
    """The adjoint of Conv3d, in which a stride enlarges the input."""

    _rank = 3


class _LazyConvXdMixin(LazyModuleMixin):
    """Takes the arguments of its layer from `out_channels` on."""

    def __init__(self: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(0, *args, **kwargs)
        for name, sized in list(self.named_parameters(recurse=False)):
            setattr(self, name, UninitializedParameter(device=sized.device, dtype=sized.dtype))

    def reset_parameters(self: Any) -> None:
        """Draws the parameters, once the first input has given their shapes."""
        if self.in_channels and not self.has_uninitialized_params():
            _ConvNd.reset_parameters(self)

    def initialize_parameters(self: Any, input: Tensor, *args: Any, **kwargs: Any) -> None:
        rank = self._rank
        if input.dim() - rank not in (1, 2):
            raise RuntimeError(
                f"Expected {rank + 1}D (unbatched) or {rank + 2}D (batched) input to "
                f"{type(self).__name__}, but got input of size: {input.shape}"
            )
        if not self.has_uninitialized_params():  # a state dict gave the shapes
            whole, split = self.weight.shape[:2]
            self.in_channels = whole if self.transposed else split * self.groups
            return
        self.weight.materialize(self._weight_shape(input.shape[-rank - 1]))
        if self.bias is not None:
            self.bias.materialize((self.out_channels,))
        self.in_channels = input.shape[-rank - 1]
        self.reset_parameters()


class LazyConv1d(_LazyConvXdMixin, Conv1d):
    """A Conv1d that takes `in_channels` from its first input."""

    cls_to_become = Conv1d


class LazyConv2d(_LazyConvXdMixin, Conv2d):
    """A Conv2d that takes `in_channels` from its first input."""

    cls_to_become = Conv2d


class LazyConv3d(_LazyConvXdMixin, Conv3d):
    """A Conv3d that takes `in_channels` from its first input."""

    cls_to_become = Conv3d


class LazyConvTranspose1d(_LazyConvXdMixin, ConvTranspose1d):
    """A ConvTranspose1d that takes `in_channels` from its first input."""

    cls_to_become = ConvTranspose1d


class LazyConvTranspose2d(_LazyConvXdMixin, ConvTranspose2d):
    """A ConvTranspose2d that takes `in_channels` from its first input."""

    cls_to_become = ConvTranspose2d


class LazyConvTranspose3d(_LazyConvXdMixin, ConvTranspose3d):
    """A ConvTranspose3d that takes `in_channels` from its first input."""

    cls_to_become = ConvTranspose3d
