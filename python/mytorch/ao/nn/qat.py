"""Float layers that train with fake-quantized weights."""

from typing import Any

from mytorch import Tensor, _not_yet, nn
from mytorch.ao.nn import intrinsic
from mytorch.ao.nn._family import RANKS, check_source, define
from mytorch.ao.nn.intrinsic import _FusedModule
from mytorch.nn import functional as F
from mytorch.nn.utils import parametrize

CONV_SETTINGS = "in_channels out_channels kernel_size stride padding dilation groups".split()


class _FakeQuantized(nn.Module):
    """Takes the arguments of its float layer, and a `qconfig` whose `weight` it applies."""

    _FLOAT_MODULE: Any
    _relu = False
    weight: Any
    bias: Any

    def __init__(self, *args: Any, qconfig: Any = None, **kwargs: Any) -> None:
        if qconfig is None:
            raise AssertionError(f"qconfig must be provided for the QAT module {type(self)}")
        super().__init__(*args, **kwargs)
        self.qconfig = qconfig
        self.weight_fake_quant = qconfig.weight().to(self.weight.device)

    def _product(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        if isinstance(self, nn.Linear):
            return F.linear(input, weight, bias)
        return self._conv_forward(input, weight, bias)

    def _before_relu(self, input: Tensor) -> Tensor:
        return self._product(input, self.weight_fake_quant(self.weight), self.bias)

    def forward(self, input: Tensor) -> Tensor:
        output = self._before_relu(input)
        return output.relu() if self._relu else output

    @classmethod
    def from_float(cls, mod: Any, use_precomputed_fake_quant: bool = False) -> Any:
        """The new layer shares the parameters of `mod`."""
        check_source(cls, mod, cls._FLOAT_MODULE)
        layer = mod[0] if isinstance(mod, _FusedModule) else mod
        new = cls(**settings_of(layer), qconfig=getattr(mod, "qconfig", None))
        for name in ("weight", "bias"):
            if parametrize.is_parametrized(layer, name):
                parametrize.transfer_parametrizations_and_params(layer, new, name)
            else:
                setattr(new, name, getattr(layer, name))
        new.weight_fake_quant.to(layer.weight.device)
        return new

    def _float_layer(self, weight: Tensor, bias: Tensor | None) -> Any:
        base = nn.Linear if isinstance(self, nn.Linear) else getattr(nn, f"Conv{self._rank}d")
        layer = base(**settings_of(self), device="meta")
        layer.weight = nn.Parameter(weight.detach())
        layer.bias = None if bias is None else nn.Parameter(bias.detach())
        return layer

    def to_float(self) -> Any:
        """The float layers that compute the same, without rounding."""
        layer = self._float_layer(*self._folded())
        if self._relu:
            name = type(self).__name__.replace("Bn", "")
            layer = getattr(intrinsic, name)(layer, nn.ReLU())
        return layer.train(self.training)

    def _folded(self) -> tuple[Tensor, Tensor | None]:
        """The weight and bias of one layer that does all that comes before the ReLU."""
        return self.weight, self.bias


def settings_of(layer: Any) -> dict[str, Any]:
    """The arguments that make a layer like this linear layer or convolution."""
    linear = isinstance(layer, nn.Linear)
    names = ("in_features", "out_features") if linear else (*CONV_SETTINGS, "padding_mode")
    return {name: getattr(layer, name) for name in names} | {"bias": layer.bias is not None}


for _name in ("Linear", *(f"Conv{rank}d" for rank in RANKS)):
    define(globals(), _name, _FakeQuantized, getattr(nn, _name), _FLOAT_MODULE=getattr(nn, _name))


def __getattr__(name: str) -> Any:
    raise _not_yet.attribute_error(__name__, name)
