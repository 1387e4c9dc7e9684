"""Batch normalization layers."""

from __future__ import annotations

import sys
from typing import Any

import mytorch
from mytorch import Tensor
from mytorch.nn import functional as F
from mytorch.nn import init
from mytorch.nn.modules.lazy import LazyModuleMixin
from mytorch.nn.modules.module import Module
from mytorch.nn.parameter import Parameter, UninitializedBuffer, UninitializedParameter, is_lazy

__all__ = [
    "BatchNorm1d",
    "BatchNorm2d",
    "BatchNorm3d",
    "LazyBatchNorm1d",
    "LazyBatchNorm2d",
    "LazyBatchNorm3d",
    "SyncBatchNorm",
]


class _NormBase(Module):
    """The optional gain, shift and running statistics of each channel."""

    _version = 2  # version 1 had no num_batches_tracked
    _input_dims: tuple[int, ...]
    weight: Any
    bias: Any
    running_mean: Any
    running_var: Any
    num_batches_tracked: Any

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        device: Any = None,
        dtype: Any = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__()
        self.num_features, self.eps, self.momentum = num_features, eps, momentum
        self.affine, self.track_running_stats = affine, track_running_stats

        def filled(value: int) -> Tensor:
            return mytorch.empty(num_features, device=device, dtype=dtype).fill_(value)

        self.register_parameter("weight", Parameter(filled(1)) if affine else None)
        self.register_parameter("bias", Parameter(filled(0)) if affine and bias else None)
        statistics = {
            "running_mean": filled(0),
            "running_var": filled(1),
            "num_batches_tracked": mytorch.zeros((), device=device, dtype=mytorch.int64),
        }
        for name, start in statistics.items():
            self.register_buffer(name, start if track_running_stats else None)
        self.reset_parameters()

    def reset_running_stats(self) -> None:
        """Forgets the batches seen so far."""
        if self.track_running_stats:
            for name, start in (
                ("running_mean", 0),
                ("running_var", 1),
                ("num_batches_tracked", 0),
            ):
                getattr(self, name).fill_(start)

    def reset_parameters(self) -> None:
        """Also resets the running statistics."""
        self.reset_running_stats()
        for parameter, fill in ((self.weight, init.ones_), (self.bias, init.zeros_)):
            if self.affine and parameter is not None:
                fill(parameter)

    def _check_input_dim(self, input: Tensor) -> None:
        if input.dim() not in self._input_dims:
            allowed = " or ".join(f"{count}D" for count in self._input_dims)
            raise ValueError(f"expected {allowed} input (got {input.dim()}D input)")

    def extra_repr(self) -> str:
        return (
            f"{self.num_features}, eps={self.eps}, momentum={self.momentum}, affine={self.affine}, "
            f"bias={self.bias is not None}, track_running_stats={self.track_running_stats}"
        )

    def _load_from_state_dict(
        self, state_dict: Any, prefix: str, local_metadata: Any, *args: Any, **kwargs: Any
    ) -> None:
        if self.track_running_stats and (local_metadata.get("version") or 1) < 2:
            count = self.num_batches_tracked
            if count is None or count.is_meta:
                count = mytorch.zeros((), dtype=mytorch.int64)
            state_dict.setdefault(f"{prefix}num_batches_tracked", count)
        super()._load_from_state_dict(state_dict, prefix, local_metadata, *args, **kwargs)


class _BatchNorm(_NormBase):
    def forward(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        mean, variance, momentum = self.running_mean, self.running_var, self.momentum
        count = self.num_batches_tracked if self.training and self.track_running_stats else None
        if self.training and not self.track_running_stats:
            mean = variance = None
        if momentum is None:  # every batch counts the same
            momentum = 0.0 if count is None else 1 / (float(count) + 1)
        own_statistics = self.training or (mean is None and variance is None)
        output = self._normalize(input, mean, variance, own_statistics, momentum)
        if count is not None:
            count.add_(1)
        return output

    def _normalize(
        self, input: Tensor, mean: Any, variance: Any, own_statistics: bool, momentum: float
    ) -> Tensor:
        return F.batch_norm(
            input, mean, variance, self.weight, self.bias, own_statistics, momentum, self.eps
        )


class _LazyNormBase(LazyModuleMixin, _NormBase):
    """Takes the arguments of its layer from `eps` on."""

    def __init__(
        self,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        device: Any = None,
        dtype: Any = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(0, eps, momentum, affine, track_running_stats, device, dtype, bias=bias)
        for name, vector in self._vectors().items():
            kind = UninitializedParameter if name in self._parameters else UninitializedBuffer
            setattr(self, name, kind(device=vector.device, dtype=vector.dtype))

    def _vectors(self) -> dict[str, Any]:
        names = ("weight", "bias", "running_mean", "running_var")
        return {name: vector for name in names if (vector := getattr(self, name)) is not None}

    def _count_channels(self, input: Tensor) -> int:
        return input.shape[1]

    def reset_parameters(self) -> None:
        if self.num_features and not self.has_uninitialized_params():
            super().reset_parameters()

    def initialize_parameters(self, input: Tensor) -> None:
        self._check_input_dim(input)
        self.num_features = self._count_channels(input)
        if self.has_uninitialized_params():
            for vector in filter(is_lazy, self._vectors().values()):
                vector.materialize((self.num_features,))
            self.reset_parameters()


class BatchNorm1d(_BatchNorm):
    """Normalizes each channel of (batch, channels[, length]) over the whole batch."""

    _input_dims = (2, 3)


class BatchNorm2d(_BatchNorm):
    """Normalizes each channel of (batch, channels, height, width) over the whole batch."""

    _input_dims = (4,)


class BatchNorm3d(_BatchNorm):
    """Normalizes each channel of (batch, channels, depth, height, width) over the whole batch."""

    _input_dims = (5,)


class LazyBatchNorm1d(_LazyNormBase, _BatchNorm):
    """A BatchNorm1d that takes `num_features` from its first input."""

    cls_to_become, _input_dims = BatchNorm1d, BatchNorm1d._input_dims


class LazyBatchNorm2d(_LazyNormBase, _BatchNorm):
    """A BatchNorm2d that takes `num_features` from its first input."""

    cls_to_become, _input_dims = BatchNorm2d, BatchNorm2d._input_dims


class LazyBatchNorm3d(_LazyNormBase, _BatchNorm):
    """A BatchNorm3d that takes `num_features` from its first input."""

    cls_to_become, _input_dims = BatchNorm3d, BatchNorm3d._input_dims


class SyncBatchNorm(_BatchNorm):
    """In training, normalizes each channel over the batches of all ranks of the group together."""

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        process_group: Any = None,
        device: Any = None,
        dtype: Any = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(
            num_features, eps, momentum, affine, track_running_stats, device, dtype, bias=bias
        )
        self.process_group = process_group

    def _check_input_dim(self, input: Tensor) -> None:
        if input.dim() < 2:
            raise ValueError(f"expected at least 2D input (got {input.dim()}D input)")
        if input.size(1) == 0:
            raise ValueError("SyncBatchNorm number of input channels should be non-zero")

    def _normalize(
        self, input: Tensor, mean: Any, variance: Any, own_statistics: bool, momentum: float
    ) -> Tensor:
        dist = sys.modules.get("mytorch.distributed") if self.training else None
        world = dist.get_world_size(self.process_group) if dist and dist.is_initialized() else 1
        if world < 2:
            return super()._normalize(input, mean, variance, own_statistics, momentum)
        from ._functions import SyncBatchNorm as Synchronized

        state = (self.weight, self.bias, mean, variance)
        return Synchronized.apply(input, *state, self.eps, momentum, self.process_group, world)

    @classmethod
    def convert_sync_batchnorm(cls, module: Module, process_group: Any = None) -> Module:
        """Replaces each BatchNorm in the module by one of these, which shares its tensors."""
        converted = module
        if isinstance(module, _BatchNorm):
            options = (module.eps, module.momentum, module.affine, module.track_running_stats)
            converted = SyncBatchNorm(module.num_features, *options, process_group)
            for name in (*converted._parameters, *converted._buffers, "training", "qconfig"):
                if hasattr(module, name):
                    setattr(converted, name, getattr(module, name))
        for name, child in list(module._modules.items()):
            if child is not None:
                converted.add_module(name, cls.convert_sync_batchnorm(child, process_group))
        return converted
