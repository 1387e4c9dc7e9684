"""The quantized linear layer."""

from typing import Any

from mytorch import _C, Tensor, nn
from mytorch.ao.nn import intrinsic
from mytorch.ao.nn._family import check_source

from ._base import QuantizedModule, WithOutputGrid
from ._weights import blank_linear, check_weight_and_bias, from_float_layer, pack_linear

__all__ = ["Linear", "LinearPackedParams"]


class LinearPackedParams(QuantizedModule):
    """Holds a linear layer's weight and bias, under the keys that PyTorch's state dicts use."""

    _version = 3
    _PREFIX = ""

    def __init__(self, dtype: _C.dtype = _C.qint8) -> None:
        super().__init__()
        self.dtype, self._packed_params = dtype, blank_linear(1, 1, False, dtype)

    def set_weight_bias(self, weight: Tensor, bias: Tensor | None) -> None:
        """Replaces the weight and the bias."""
        self._packed_params = pack_linear(weight, bias, self.dtype)

    def _weight_bias(self) -> tuple[Tensor, Tensor | None]:
        return self._packed_params.unpack()

    def _own_state(self) -> dict[str, Any]:
        return {"dtype": self.dtype, "_packed_params": self._weight_bias()}

    def _set_own_state(self, state: dict[str, Any]) -> None:
        weight, bias = state["_packed_params"]
        check_weight_and_bias(weight, bias, self._packed_params.shape)
        bias = None if bias is None else bias.detach().clone()
        self._packed_params, self.dtype = pack_linear(weight, bias, state["dtype"]), state["dtype"]


class Linear(WithOutputGrid):
    """A linear layer with int8 weights and a float bias, between quantized tensors."""

    _version = 3

    def __init__(
        self, in_features: int, out_features: int, bias_: bool = True, dtype: _C.dtype = _C.qint8
    ) -> None:
        super().__init__()
        self.in_features, self.out_features = in_features, out_features
        self._packed_params = LinearPackedParams(dtype)
        self._packed_params._packed_params = blank_linear(out_features, in_features, bias_, dtype)

    def forward(self, x: Tensor) -> Tensor:
        packed = self._packed_params._packed_params
        output = _C._linear_on_grid(packed.handle, x, packed.bias, self._relu, self._grid)
        if output is None:  # qint8, or an input to refuse
            return packed.run(_C._quantized_linear, x, self._relu, self.scale, self.zero_point)
        return output

    def _weight_bias(self) -> tuple[Tensor, Tensor | None]:
        return self._packed_params._weight_bias()

    def weight(self) -> Tensor:
        """The quantized weight."""
        return self._weight_bias()[0]

    def bias(self) -> Tensor | None:
        """The float bias, or None."""
        return self._packed_params._packed_params.bias

    def set_weight_bias(self, w: Tensor, b: Tensor | None) -> None:
        """Replaces the weight and the bias."""
        self._packed_params.set_weight_bias(w, b)

    def _sizes(self) -> str:
        return f"in_features={self.in_features}, out_features={self.out_features}"

    def extra_repr(self) -> str:
        grid = f"scale={self.scale}, zero_point={self.zero_point}"
        return f"{self._sizes()}, {grid}, qscheme={self._packed_params._packed_params.grid.scheme}"

    def __repr__(self) -> str:
        return f"{self._get_name()}({self.extra_repr()})"

    @classmethod
    def _with_weights_of(cls, mod: Any, qconfig: Any, precomputed: bool) -> Any:
        check_source(cls, mod, (nn.Linear, intrinsic.LinearReLU))
        layer, weight, bias = from_float_layer(mod, qconfig, precomputed)
        new = cls(1, 1, dtype=_C.qint8 if weight.is_quantized else _C._dtypes["float16"])
        new.in_features, new.out_features = layer.in_features, layer.out_features
        new.set_weight_bias(weight, bias)
        return new.train(mod.training)

    @classmethod
    def from_float(cls, mod: Any, use_precomputed_fake_quant: bool = False) -> Any:
        """From a layer that was observed, or trained with fake quantization."""
        new = cls._with_weights_of(mod, mod.qconfig, use_precomputed_fake_quant)
        if new._packed_params.dtype is not _C.qint8:
            raise AssertionError("Weight observer must have dtype torch.qint8, not torch.float16")
        return new._calibrated_as(mod)
