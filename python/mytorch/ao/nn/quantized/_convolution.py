"""Quantized convolutions."""

from typing import Any

import mytorch
from mytorch import _C, Tensor, nn
from mytorch._quantized import QuantizedTensor
from mytorch.ao.nn import intrinsic
from mytorch.ao.nn._family import RANKS, check_source, define
from mytorch.ao.nn.qat import settings_of
from mytorch.nn import functional as F
from mytorch.nn.modules import conv

from ._base import WithOutputGrid, input_grid, requantized, without_autocast
from ._weights import PackedWeights, check_weight_and_bias, from_float_layer, zero_weight

__all__: list[str] = []


def _channels_last(weights: Any, codes: Tensor, *rest: Any) -> Tensor:
    return _C._quantized_convolution(weights, codes.movedim(1, -1), *rest).movedim(-1, 1)


def convolve(packed: PackedWeights, input: Tensor, *settings: Any) -> Tensor:
    """The settings are relu, scale, zero point, stride, padding and dilation."""
    rank = len(packed.shape) - 2
    if input.ndim == rank + 1:
        return convolve(packed, input.unsqueeze(0), *settings).squeeze(0)
    if input.ndim != rank + 2:
        raise ValueError(
            f"a quantized Conv{rank}d takes an input of {rank + 2} dimensions, or one fewer "
            f"without a batch, but got shape {list(input.shape)}"
        )
    return packed.run(_channels_last, input, *settings)


class _ConvNd(WithOutputGrid):
    """Takes the arguments of its float layer, and has the same settings."""

    _FLOAT_MODULE: Any

    def __init__(self, *args: Any, device: Any = None, dtype: Any = None, **kwargs: Any) -> None:
        super().__init__()
        if mytorch.device(device or "cpu").type != "cpu" or dtype not in (None, _C.qint8):
            raise NotImplementedError(
                f"quantized layers are qint8 on the CPU, not {dtype} on {device}"
            )
        outline = self._FLOAT_MODULE(*args, **kwargs, device="meta")
        settings = {name: value for name, value in vars(outline).items() if name not in vars(self)}
        vars(self).update(settings, _weight_shape=outline.weight.shape)
        bias = mytorch.zeros(self.out_channels, dtype=mytorch.float32, device="cpu")
        self.set_weight_bias(
            zero_weight(*self._weight_shape), None if outline.bias is None else bias
        )

    def set_weight_bias(self, w: Tensor, b: Tensor | None) -> None:
        """Replaces the weight and the bias."""
        check_weight_and_bias(w, b, self._weight_shape, self.out_channels)
        self._packed_params = self._pack(w, b)

    def _pack(self, weight: Tensor, bias: Tensor | None) -> Any:
        return PackedWeights(weight, bias, self.groups)

    def _weight_bias(self) -> tuple[Tensor, Tensor | None]:
        return self._packed_params.unpack()

    def weight(self) -> Tensor:
        """The quantized weight."""
        return self._weight_bias()[0]

    def bias(self) -> Tensor | None:
        """The float bias, or None."""
        return self._weight_bias()[1]

    def _own_state(self) -> dict[str, Any]:
        return dict(zip(("weight", "bias"), self._weight_bias())) | super()._own_state()

    def _set_own_state(self, state: dict[str, Any]) -> None:
        grid, bias = (float(state["scale"]), int(state["zero_point"])), state["bias"]
        self.set_weight_bias(state["weight"], None if bias is None else bias.detach().clone())
        self.scale, self.zero_point = grid

    def extra_repr(self) -> str:
        first, *others = conv._ConvNd.extra_repr(self).partition(f"stride={self.stride}")  # type: ignore[arg-type]
        grid = f", scale={self.scale}, zero_point={self.zero_point}"
        return first + others[0] + grid + others[1] + ", bias=False" * (self.bias() is None)

    @classmethod
    def from_float(cls, mod: Any, use_precomputed_fake_quant: bool = False) -> Any:
        """From a layer that was observed, or trained with fake quantization."""
        fused = getattr(intrinsic, f"ConvReLU{cls._FLOAT_MODULE._rank}d")
        check_source(cls, mod, (cls._FLOAT_MODULE, fused) if cls._relu else cls._FLOAT_MODULE)
        layer, weight, bias = from_float_layer(mod, mod.qconfig, use_precomputed_fake_quant)
        extra = {"output_padding": layer.output_padding} if layer.transposed else {}
        new = cls(**settings_of(layer), **extra)
        new.set_weight_bias(weight, bias)
        return new._calibrated_as(mod)


class _Conv(_ConvNd):
    """A convolution with int8 weights and a float bias, between quantized tensors."""

    def forward(self, input: Tensor) -> Tensor:
        padding = self.padding
        if isinstance(padding, str) or self.padding_mode != "zeros":
            mode = self.padding_mode.replace("zeros", "constant")
            input, padding = F.pad(input, self._reversed_padding_repeated_twice, mode), (0,)
        settings = self._relu, self.scale, self.zero_point, self.stride, padding, self.dilation
        return convolve(self._packed_params, input, *settings)


class _ConvTranspose(_ConvNd):
    """A transposed convolution with int8 weights, which computes in float32."""

    def _pack(self, weight: Tensor, bias: Tensor | None) -> Any:
        if not isinstance(weight, QuantizedTensor):
            raise RuntimeError(f"the weight of a quantized layer is qint8, not {weight.dtype}")
        return weight.clone(), bias

    def _weight_bias(self) -> tuple[Tensor, Tensor | None]:
        return self._packed_params

    def forward(self, input: Tensor) -> Tensor:
        dtype, (weight, bias) = input_grid(self._get_name(), input).dtype, self._packed_params
        spread = getattr(F, f"conv_transpose{weight.ndim - 2}d")
        settings = self.stride, self.padding, self.output_padding, self.groups, self.dilation
        with without_autocast():
            output = spread(input.dequantize(), weight.dequantize(), bias, *settings)
        return requantized(output, dtype, self.scale, self.zero_point)


for _rank in RANKS:
    for _name, _base in ((f"Conv{_rank}d", _Conv), (f"ConvTranspose{_rank}d", _ConvTranspose)):
        define(globals(), _name, _base, _FLOAT_MODULE=getattr(nn, _name))
