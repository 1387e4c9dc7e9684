"""Int8 weights: quantizing those of a float layer, and packing them for the kernels."""

from collections.abc import Callable
from typing import Any

import mytorch
from mytorch import _C, Tensor
from mytorch._quantized import Grid, QuantizedTensor
from mytorch._quantized.tensor import on_grid
from mytorch.ao.nn.intrinsic import _FusedModule

from ._base import input_grid


def quantize_weight(weight: Tensor, observer: Any, observe: bool = True) -> Tensor:
    weight = weight.detach().float()
    if observe:
        observer(weight.to(next(observer.buffers(), weight).device))
    scale, zero_point = observer.calculate_qparams()
    if observer.qscheme in (_C.per_tensor_affine, _C.per_tensor_symmetric):
        result = mytorch.quantize_per_tensor(weight, scale, zero_point, observer.dtype)
    else:
        result = mytorch.quantize_per_channel(
            weight, scale, zero_point, observer.ch_axis, observer.dtype
        )
    result._codes.clamp_(observer.quant_min, observer.quant_max)
    return result.cpu()


def from_float_layer(mod: Any, qconfig: Any, precomputed: bool) -> tuple[Any, Tensor, Any]:
    """The linear layer or convolution that `mod` is or starts with, and its new weight and bias."""
    layer = mod[0] if isinstance(mod, _FusedModule) else mod
    trained = hasattr(layer, "weight_fake_quant")
    weight, bias = layer._folded() if hasattr(layer, "_folded") else (layer.weight, layer.bias)
    observer = layer.weight_fake_quant if trained else qconfig.weight()
    if observer.dtype is not mytorch.float16:
        weight = quantize_weight(weight, observer, observe=not (trained and precomputed))
    return layer, weight, None if bias is None else bias.detach().to("cpu", mytorch.float32)


def zero_weight(*shape: int) -> Tensor:
    return on_grid(mytorch.zeros(shape, dtype=mytorch.int8, device="cpu"), Grid(_C.qint8, 1.0, 0))


def check_weight_and_bias(weight: Any, bias: Any, shape: Any = None, filters: int = 0) -> None:
    if not isinstance(weight, Tensor) or not isinstance(bias, Tensor | None):
        raise TypeError(f"expected a weight and a bias, but got {type(weight)} and {type(bias)}")
    if shape is not None and weight.shape != shape:
        raise RuntimeError(f"size mismatch: the weight is {list(weight.shape)}, not {list(shape)}")
    filters = filters or len(weight)
    if bias is not None and (bias.dtype is not mytorch.float32 or bias.shape != (filters,)):
        raise RuntimeError(
            f"the bias must be float32 of shape [{filters}], not {bias.dtype} of {list(bias.shape)}"
        )


class PackedWeights:
    """A qint8 weight, [filters, channels of a group, kernel...], and a float bias.

    Only the packed form is kept. Pickles name this class and its parameters.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None, groups: int = 1) -> None:
        check_weight_and_bias(weight, bias)
        if not isinstance(weight, QuantizedTensor) or weight.dtype is not _C.qint8:
            raise RuntimeError(f"the weight of a quantized layer is qint8, not {weight.dtype}")
        grid = self.grid = weight._grid
        if grid.axis or grid.scheme is _C.per_channel_affine_float_qparams:
            raise RuntimeError(
                "a weight is quantized per tensor, or along axis 0 with whole zero points, but "
                f"this one has {grid.scheme} along axis {grid.axis}"
            )
        scales, zero_points = (
            mytorch.as_tensor(value, dtype=dtype, device="cpu").expand(len(weight))
            for value, dtype in ((grid.scale, mytorch.float32), (grid.zero_point, mytorch.int32))
        )
        self.handle = _C._pack_quantized(weight._codes.movedim(1, -1), scales, zero_points, groups)
        self.bias, self.groups, self.shape = bias, groups, weight.shape

    def unpack(self) -> tuple[Tensor, Tensor | None]:
        codes = _C._unpack_quantized(self.handle).movedim(-1, 1).contiguous()
        return on_grid(codes, self.grid), self.bias

    def __reduce__(self) -> tuple[Any, ...]:
        return PackedWeights, (*self.unpack(), self.groups)

    def run(
        self,
        kernel: Callable[..., Tensor],
        input: Any,
        relu: bool,
        scale: float,
        zero_point: int,
        *window: Any,
    ) -> Tensor:
        """Calls a kernel for quint8 codes. The result has the dtype of the input."""
        dtype, step, zero, _ = input_grid("a quantized linear layer or convolution", input)
        codes, shift = input._codes, 0
        if dtype is _C.qint8:
            codes, shift = codes.view(mytorch.uint8) ^ 128, 128
        grids = step, zero + shift, scale, zero_point + shift
        codes = kernel(self.handle, codes, self.bias, relu, *grids, *window)
        if shift:
            codes = codes.bitwise_xor_(128).view(mytorch.int8)
        return on_grid(codes, Grid(dtype, scale, zero_point))

    def run_on_floats(self, input: Tensor, relu: bool = False) -> Tensor:
        if type(input) is QuantizedTensor:
            raise RuntimeError(f"a dynamically quantized layer takes floats, not {input.dtype}")
        return _C._dynamic_linear(self.handle, input, self.bias, relu)


class HalfWeights:
    """A linear layer's weight, rounded to float16. It is kept and multiplied in float32."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        check_weight_and_bias(weight, bias)
        self.weight = weight.detach().clamp(-65504, 65504).half().float()
        self.bias, self.shape = bias, weight.shape

    def unpack(self) -> tuple[Tensor, Tensor | None]:
        return self.weight, self.bias

    def run_on_floats(self, input: Tensor, relu: bool = False) -> Tensor:
        output = mytorch.nn.functional.linear(input.detach(), self.weight, self.bias)
        return output.relu_() if relu else output


def pack_linear(weight: Tensor, bias: Tensor | None, dtype: _C.dtype) -> Any:
    if dtype not in (_C.qint8, mytorch.float16):
        raise RuntimeError(
            f"Unsupported dtype for quantized weights: {dtype}; use qint8 or float16"
        )
    return (PackedWeights if dtype is _C.qint8 else HalfWeights)(weight, bias)


def blank_linear(rows: int, columns: int, bias: bool, dtype: _C.dtype) -> Any:
    weight = zero_weight(rows, columns)
    offsets = mytorch.zeros(rows, dtype=mytorch.float32, device="cpu") if bias else None
    return pack_linear(weight if dtype is _C.qint8 else weight.dequantize(), offsets, dtype)
