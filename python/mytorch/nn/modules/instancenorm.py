"""Instance normalization layers."""

from __future__ import annotations

import warnings
from typing import Any

from mytorch import Tensor
from mytorch.nn import functional as F
from mytorch.nn.modules.batchnorm import _LazyNormBase, _NormBase

__all__ = [
    "InstanceNorm1d",
    "InstanceNorm2d",
    "InstanceNorm3d",
    "LazyInstanceNorm1d",
    "LazyInstanceNorm2d",
    "LazyInstanceNorm3d",
]


class _InstanceNorm(_NormBase):
    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = False,
        track_running_stats: bool = False,
        device: Any = None,
        dtype: Any = None,
        *,
        bias: bool = True,
    ) -> None:
        options = affine, track_running_stats, device, dtype
        super().__init__(num_features, eps, momentum, *options, bias=bias)

    def _channel_dim(self, input: Tensor) -> int:
        return input.dim() - self._input_dims[0]

    def forward(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        dim = self._channel_dim(input)
        if input.shape[dim] != self.num_features:
            if self.affine:
                raise ValueError(
                    f"expected input's size at dim={dim} to match num_features "
                    f"({self.num_features}), but got: {input.shape[dim]}."
                )
            warnings.warn(
                f"input's size at dim={dim} does not match num_features: "
                f"{input.shape[dim]} and {self.num_features}",
                stacklevel=2,
            )
        vectors = self.running_mean, self.running_var, self.weight, self.bias
        own_statistics = self.training or not self.track_running_stats
        batch = input if dim else input.unsqueeze(0)
        output = F.instance_norm(batch, *vectors, own_statistics, self.momentum or 0.0, self.eps)
        return output if dim else output.squeeze(0)


class _LazyInstanceNorm(_LazyNormBase, _InstanceNorm):
    def _count_channels(self, input: Tensor) -> int:
        return input.shape[self._channel_dim(input)]


class InstanceNorm1d(_InstanceNorm):
    """Normalizes each channel of each sample in ([batch,] channels, length)."""

    _input_dims = (2, 3)


class InstanceNorm2d(_InstanceNorm):
    """Normalizes each channel of each sample in ([batch,] channels, height, width)."""

    _input_dims = (3, 4)


class InstanceNorm3d(_InstanceNorm):
    """Normalizes each channel of each sample in ([batch,] channels, depth, height, width)."""

    _input_dims = (4, 5)


class LazyInstanceNorm1d(_LazyInstanceNorm):
    """An InstanceNorm1d that takes `num_features` from its first input."""

    cls_to_become, _input_dims = InstanceNorm1d, InstanceNorm1d._input_dims


class LazyInstanceNorm2d(_LazyInstanceNorm):
    """An InstanceNorm2d that takes `num_features` from its first input."""

    cls_to_become, _input_dims = InstanceNorm2d, InstanceNorm2d._input_dims


class LazyInstanceNorm3d(_LazyInstanceNorm):
    """An InstanceNorm3d that takes `num_features` from its first input."""

    cls_to_become, _input_dims = InstanceNorm3d, InstanceNorm3d._input_dims
