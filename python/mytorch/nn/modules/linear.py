"""Layers that apply a linear map."""

from __future__ import annotations

from typing import Any

import mytorch
from mytorch import Tensor

from .. import functional as F
from .. import init
from ..parameter import Parameter, UninitializedParameter, is_lazy
from .lazy import LazyModuleMixin
from .module import Module

__all__ = ["Bilinear", "Identity", "LazyLinear", "Linear"]


class Identity(Module):
    """Returns its input. It accepts any arguments, so that it can stand in for another layer."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__()

    def forward(self, input: Tensor) -> Tensor:
        return input


def _add_parameters(layer: Module, shape: tuple[int, ...], bias: bool, **placement: Any) -> None:
    layer.weight = Parameter(mytorch.empty(shape, **placement))
    offsets = Parameter(mytorch.empty(shape[0], **placement)) if bias else None
    layer.register_parameter("bias", offsets)


def _fill_uniformly(tensor: Tensor | None, inputs: int) -> None:
    if tensor is not None:
        limit = 1 / inputs**0.5 if inputs else 0
        init.uniform_(tensor, -limit, limit)


class Linear(Module):
    """Computes `input @ weight.T + bias` over the last dimension.

    `weight` is `out_features` by `in_features`. Both parameters start uniform within
    `1 / sqrt(in_features)` of zero.
    """

    __constants__ = ["in_features", "out_features"]
    weight: Tensor
    bias: Tensor

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        device: Any = None,
        dtype: mytorch.dtype | None = None,
    ) -> None:
        super().__init__()
        self.in_features, self.out_features = in_features, out_features
        _add_parameters(self, (out_features, in_features), bias, device=device, dtype=dtype)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draws the weight and bias uniformly within 1 / sqrt(in_features) of 0."""
        # This slope gives the bias's range. Libraries skip initialisation by patching this call.
        init.kaiming_uniform_(self.weight, a=5**0.5)
        _fill_uniformly(self.bias, self.weight.size(1))

    def forward(self, input: Tensor) -> Tensor:
        return F.linear(input, self.weight, self.bias)

    def extra_repr(self) -> str:
        sizes = f"in_features={self.in_features}, out_features={self.out_features}"
        return f"{sizes}, bias={self.bias is not None}"


class NonDynamicallyQuantizableLinear(Linear):
    """A `Linear` under the class name that checkpoints give to attention's output projection."""


class LazyLinear(LazyModuleMixin, Linear):
    """A `Linear` that takes `in_features` from its first input."""

    cls_to_become = Linear
    weight: Any
    bias: Any

    def __init__(
        self,
        out_features: int,
        bias: bool = True,
        device: Any = None,
        dtype: mytorch.dtype | None = None,
    ) -> None:
        super().__init__(0, 0, False)
        self.out_features = out_features
        for name in ("weight", "bias") if bias else ("weight",):
            setattr(self, name, UninitializedParameter(device=device, dtype=dtype))

    def reset_parameters(self) -> None:
        """As for `Linear`, once the first input has given the shapes."""
        if self.in_features and not self.has_uninitialized_params():
            super().reset_parameters()

    def initialize_parameters(self, input: Tensor) -> None:
        self.in_features = input.shape[-1] if is_lazy(self.weight) else self.weight.shape[1]
        if self.has_uninitialized_params():
            shapes = {"weight": (self.out_features, self.in_features), "bias": self.out_features}
            for name, parameter in self._shapeless_tensors().items():
                parameter.materialize(shapes[name])
            self.reset_parameters()


class Bilinear(Module):
    """Computes `input1 @ weight[o] @ input2 + bias[o]` for each output feature `o`.

    Both parameters start uniform within `1 / sqrt(in1_features)` of zero.
    """

    __constants__ = ["in1_features", "in2_features", "out_features"]
    weight: Tensor
    bias: Tensor

    def __init__(
        self,
        in1_features: int,
        in2_features: int,
        out_features: int,
        bias: bool = True,
        device: Any = None,
        dtype: mytorch.dtype | None = None,
    ) -> None:
        super().__init__()
        if in1_features <= 0:
            raise ValueError(f"Bilinear: in1_features must be > 0, but it is {in1_features}")
        self.in1_features, self.in2_features = in1_features, in2_features
        self.out_features = out_features
        shape = (out_features, in1_features, in2_features)
        _add_parameters(self, shape, bias, device=device, dtype=dtype)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draws the weight and bias uniformly within 1 / sqrt(in1_features) of 0."""
        for tensor in (self.weight, self.bias):
            _fill_uniformly(tensor, self.weight.size(1))

    def forward(self, input1: Tensor, input2: Tensor) -> Tensor:
        return F.bilinear(input1, input2, self.weight, self.bias)

    def extra_repr(self) -> str:
        sizes = (f"{name}={getattr(self, name)}" for name in Bilinear.__constants__)
        return f"{', '.join(sizes)}, bias={self.bias is not None}"
