"""The ends of a quantized region, and the layers that compute in float32 between two grids."""

from typing import Any

import mytorch
from mytorch import _C, Tensor, nn, uint8
from mytorch._quantized.creation import check_float, tensor_grid
from mytorch._quantized.tensor import on_grid
from mytorch.ao.nn._family import RANKS, check_source, define
from mytorch.ao.nn.intrinsic import _FusedModule
from mytorch.nn import functional as F

from ._base import QuantizedModule, input_grid, observed_grid, requantized, without_autocast

__all__ = [
    "ELU",
    "DeQuantize",
    "Dropout",
    "GroupNorm",
    "Hardswish",
    "LayerNorm",
    "LeakyReLU",
    "PReLU",
    "Quantize",
    "ReLU6",
    "Sigmoid",
    "Softmax",
]


class Quantize(nn.Module):
    """What a QuantStub becomes."""

    _grid: Any = (None,) * 4  # from the buffers, as they last were

    def __init__(
        self, scale: float, zero_point: int, dtype: _C.dtype, factory_kwargs: Any = None
    ) -> None:
        super().__init__()
        device = nn.factory_kwargs(factory_kwargs).get("device")
        self.dtype = dtype
        self.register_buffer("scale", mytorch.tensor([scale], dtype=mytorch.float32, device=device))
        self.register_buffer("zero_point", mytorch.tensor([zero_point], device=device))

    def forward(self, X: Tensor) -> Tensor:
        buffers: Any = self._buffers or vars(self)  # where jit.freeze moves them
        grid, scale, zero_point = self._grid, buffers["scale"].item(), buffers["zero_point"].item()
        if scale != grid[1] or zero_point != grid[2] or self.dtype is not grid[0]:
            grid = self._grid = tensor_grid(self.dtype, scale, zero_point)
        if type(X) is Tensor and X.is_cpu and grid[0] is _C.quint8:  # the usual case, in short
            return on_grid(_C._quantize_bytes(X, scale, zero_point, uint8), grid)
        check_float(X)
        return grid.quantize(X)

    def extra_repr(self) -> str:
        return f"scale={self.scale}, zero_point={self.zero_point}, dtype={self.dtype}"

    @classmethod
    def from_float(cls, mod: Any, use_precomputed_fake_quant: bool = False) -> Any:
        """The replacement of a float layer."""
        return cls(*observed_grid(mod), mod.activation_post_process.dtype).train(mod.training)


class DeQuantize(nn.Module):
    """What a DeQuantStub becomes."""

    def forward(self, Xq: Tensor) -> Tensor:
        values = _C._dequantize_plain(Xq)
        return Xq.dequantize() if values is None else values

    @classmethod
    def from_float(cls, mod: Any, use_precomputed_fake_quant: bool = False) -> Any:
        """The replacement of a float layer."""
        return cls().train(mod.training)


class ReLU6(QuantizedModule, nn.ReLU6):
    """Keeps the grid of its input."""

    @classmethod
    def from_float(cls, mod: Any, use_precomputed_fake_quant: bool = False) -> Any:
        """The replacement of a float layer."""
        return cls(mod.inplace).train(mod.training)


class Dropout(QuantizedModule, nn.Dropout):
    """Drops nothing: a converted model only infers."""

    def forward(self, input: Tensor) -> Tensor:
        return input

    @classmethod
    def from_float(cls, mod: Any, use_precomputed_fake_quant: bool = False) -> Any:
        """The replacement of a float layer."""
        return cls(mod.p, mod.inplace).train(mod.training)


class _ThroughFloats(QuantizedModule):
    """Runs its float layer, the last of its bases, on the values of a quantized tensor."""

    # The shape of the scale and the zero point in PyTorch's state dicts. None leaves them out.
    _SAVED_SHAPE: tuple[int, ...] | None = ()
    scale: Any
    zero_point: Any

    def __init__(self, scale: Any, zero_point: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._set_grid(scale, zero_point)

    def _set_grid(self, scale: Any, zero_point: Any) -> None:
        shape, kept = self._SAVED_SHAPE or (), self._SAVED_SHAPE is not None
        self.register_buffer("scale", mytorch.full(shape, float(scale)).float(), kept)
        self.register_buffer("zero_point", mytorch.full(shape, int(zero_point)), kept)

    def _compute(self, values: Tensor) -> Tensor:
        return super().forward(values)

    def forward(self, input: Tensor) -> Tensor:
        dtype = input_grid(self._get_name(), input).dtype
        with mytorch.no_grad(), without_autocast():
            values = self._compute(input.dequantize()).float()
        values = values.relu_() if self._relu else values
        return requantized(values, dtype, self.scale, self.zero_point)

    @classmethod
    def from_float(cls, mod: Any, use_precomputed_fake_quant: bool = False) -> Any:
        """The new layer has the settings and shares the parameters of `mod`."""
        layer = mod[0] if isinstance(mod, _FusedModule) else mod
        check_source(cls, layer, next(c for c in cls.__mro__ if c is vars(nn).get(c.__name__)))
        new = cls.__new__(cls)
        nn.Module.__init__(new)
        vars(new).update({k: v for k, v in vars(layer).items() if k not in vars(new)})
        new._parameters.update(layer._parameters)
        new._buffers.update(layer._buffers)
        new._set_grid(*observed_grid(mod))
        return new.train(mod.training)


class Hardswish(_ThroughFloats, nn.Hardswish):
    """Takes the scale and the zero point of its output."""


class LeakyReLU(_ThroughFloats, nn.LeakyReLU):
    """Takes the scale and the zero point of its output, and then the float layer's arguments."""


class ELU(_ThroughFloats, nn.ELU):
    """Takes the scale and the zero point of its output, and then the float layer's arguments."""

    _SAVED_SHAPE = None


class Sigmoid(_ThroughFloats, nn.Sigmoid):
    """Takes the scale and the zero point of its output."""

    _SAVED_SHAPE = None

    def __init__(self, output_scale: float, output_zero_point: int) -> None:
        super().__init__(output_scale, output_zero_point)


class Softmax(_ThroughFloats, nn.Softmax):
    """A softmax between quantized tensors."""

    _SAVED_SHAPE = None

    def __init__(self, dim: int | None = None, scale: float = 1.0, zero_point: int = 0) -> None:
        super().__init__(scale, zero_point, dim)


class PReLU(_ThroughFloats, nn.PReLU):
    """Its slopes stay floats. As in PyTorch, it adds nothing to a state dict."""

    _SAVED_SHAPE = None

    def _set_grid(self, scale: Any, zero_point: Any) -> None:
        super()._set_grid(scale, zero_point)
        slopes: Any = self._parameters.pop("weight")
        self.register_buffer("weight", slopes.detach(), persistent=False)

    def set_weight(self, w: Tensor) -> None:
        """Replaces the weight."""
        self._buffers["weight"] = w.dequantize()


class _GivenAffine(_ThroughFloats):
    """Takes its sizes, a weight, a bias, a scale and a zero point, and then the other arguments."""

    _SIZES = 1

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        sizes, given = args[: self._SIZES], list(args[self._SIZES :])
        names = ("weight", "bias", "scale", "zero_point")
        weight, bias, *grid = (given.pop(0) if given else kwargs.pop(name) for name in names)
        super().__init__(*grid, *sizes, *given, **kwargs)
        self.weight, self.bias = weight, bias


class LayerNorm(_GivenAffine, nn.LayerNorm):
    """A layer norm between quantized tensors."""


class GroupNorm(_GivenAffine, nn.GroupNorm):
    """A group norm between quantized tensors."""

    _SIZES = 2


class _BatchNorm(_ThroughFloats):
    """A batch norm between quantized tensors. It always uses its running statistics."""

    _SAVED_SHAPE = (1,)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(1.0, 0, *args, **kwargs)

    def _compute(self, values: Tensor) -> Tensor:
        self._check_input_dim(values)
        statistics = self.running_mean, self.running_var
        untracked = statistics[0] is None
        return F.batch_norm(values, *statistics, self.weight, self.bias, untracked, 0.0, self.eps)


for _rank in RANKS:
    define(globals(), f"InstanceNorm{_rank}d", _GivenAffine, getattr(nn, f"InstanceNorm{_rank}d"))
    if _rank > 1:
        define(globals(), f"BatchNorm{_rank}d", _BatchNorm, getattr(nn, f"BatchNorm{_rank}d"))
