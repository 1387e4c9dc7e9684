"""The functions of `mytorch` that make and read quantized tensors."""

import operator
from typing import Any

import mytorch
from mytorch import _C
from mytorch._tensor import Tensor

from .tensor import CODE_DTYPES, CODE_RANGES, Grid, QuantizedTensor, on_grid

__all__ = [
    "_choose_qparams_per_tensor",
    "_make_per_channel_quantized_tensor",
    "_make_per_tensor_quantized_tensor",
    "dequantize",
    "fused_moving_avg_obs_fake_quant",
    "int_repr",
    "q_per_channel_axis",
    "q_per_channel_scales",
    "q_per_channel_zero_points",
    "q_scale",
    "q_zero_point",
    "quantize_per_channel",
    "quantize_per_tensor",
    "quantize_per_tensor_dynamic",
]


def _check_zero_point(dtype: _C.dtype, least: float, most: float) -> None:
    if dtype not in CODE_RANGES:
        raise RuntimeError(f"{dtype} is not a quantized dtype: use qint8, quint8 or qint32")
    low, high = CODE_RANGES[dtype]
    if least < low:
        raise RuntimeError(f"zero_point {least} is below lower bound {low} of {dtype}")
    if most > high:
        raise RuntimeError(f"zero_point {most} is above upper bound {high} of {dtype}")


def tensor_grid(dtype: _C.dtype, scale: Any, zero_point: Any) -> Grid:
    whole = int(zero_point) if isinstance(zero_point, Tensor) else operator.index(zero_point)
    _check_zero_point(dtype, whole, whole)
    return Grid(dtype, float(scale), whole)


def channel_grid(
    dtype: _C.dtype, scales: Tensor, zero_points: Tensor, axis: int, like: Tensor
) -> Grid:
    if not 0 <= operator.index(axis) < like.ndim:
        raise RuntimeError(f"Channel axis out of range: got {axis}, expected [0, {like.ndim})")
    for name, vector in (("scales", scales), ("zero_points", zero_points)):
        if not isinstance(vector, Tensor):
            raise TypeError(f"{name} must be a Tensor, not {type(vector).__name__}")
        if vector.shape != (like.shape[axis],):
            raise RuntimeError(
                f"length of {name} must equal to channel: expected shape [{like.shape[axis]}], "
                f"got {list(vector.shape)}"
            )
    floating = zero_points.is_floating_point()
    known = zero_points.numel() and not (floating or zero_points.is_meta)
    _check_zero_point(dtype, *map(int, zero_points.aminmax() if known else (0, 0)))
    kinds = (mytorch.float32,) * 2 if floating else (mytorch.float64, mytorch.int64)
    scale, zero_point = (
        vector.detach().to(like.device, kind, copy=True)
        for vector, kind in zip((scales, zero_points), kinds)
    )
    return Grid(dtype, scale, zero_point, axis)


def check_float(input: Tensor) -> None:
    if not isinstance(input, Tensor):
        raise TypeError(f"only a Tensor can be quantized, not {type(input).__name__}")
    if input.dtype is not mytorch.float32:
        raise RuntimeError(f"Quantize only works on Float Tensor, got {input.dtype}")


def _is_traced(*arguments: Any) -> bool:
    """Whether an object that is no tensor, such as a proxy of fx, takes the call over."""
    return any(hasattr(a, "__torch_function__") and not isinstance(a, Tensor) for a in arguments)


def _hand_over(function: Any, *arguments: Any) -> Any:
    return mytorch.overrides.handle_torch_function(function, arguments, *arguments)


def quantize_per_tensor(input: Any, scale: Any, zero_point: Any, dtype: _C.dtype) -> Any:
    """Rounds `input / scale`, and adds `zero_point`. A list of tensors takes vectors of those."""
    if _is_traced(input, scale, zero_point):
        return _hand_over(quantize_per_tensor, input, scale, zero_point, dtype)
    if isinstance(input, (list, tuple)):
        each = zip(input, scale, zero_point, strict=True)
        return tuple(quantize_per_tensor(*triple, dtype) for triple in each)
    check_float(input)
    return tensor_grid(dtype, scale, zero_point).quantize(input)


def quantize_per_channel(
    input: Tensor, scales: Tensor, zero_points: Tensor, axis: int, dtype: _C.dtype
) -> Tensor:
    """Quantizes with a scale and a zero point for each index of `axis`."""
    if _is_traced(input, scales, zero_points):
        return _hand_over(quantize_per_channel, input, scales, zero_points, axis, dtype)
    check_float(input)
    return channel_grid(dtype, scales, zero_points, axis, input).quantize(input)


def _spanning(input: Tensor, dtype: _C.dtype, reduce_range: bool) -> tuple[float, int]:
    least, most = map(float, input.detach().aminmax()) if input.numel() else (0.0, 0.0)
    low, high = (end // 2 if reduce_range else end for end in CODE_RANGES[dtype])
    return _C._spanning_grid(least, most, low, high)


def _choose_qparams_per_tensor(input: Tensor, reduce_range: bool = False) -> tuple[float, int]:
    return _spanning(input, _C.quint8, reduce_range)


def quantize_per_tensor_dynamic(input: Tensor, dtype: _C.dtype, reduce_range: bool) -> Tensor:
    """Quantizes to the grid that spans the values, on 7 bits with `reduce_range`."""
    if _is_traced(input):
        return _hand_over(quantize_per_tensor_dynamic, input, dtype, reduce_range)
    if dtype is mytorch.float16:
        return input.half()
    if dtype not in (_C.qint8, _C.quint8):
        raise RuntimeError(f"dynamic quantization takes qint8, quint8 or float16, not {dtype}")
    check_float(input)
    return Grid(dtype, *_spanning(input, dtype, reduce_range)).quantize(input)


def _quantized_dtype(codes: Tensor) -> _C.dtype:
    for quantized, plain in CODE_DTYPES.items():
        if codes.dtype is plain:
            return quantized
    raise RuntimeError(f"codes must be int8, uint8 or int32, not {codes.dtype}")


def _make_per_tensor_quantized_tensor(input: Tensor, scale: float, zero_point: int) -> Tensor:
    return on_grid(input.clone(), tensor_grid(_quantized_dtype(input), scale, zero_point))


def _make_per_channel_quantized_tensor(
    input: Tensor, scale: Tensor, zero_point: Tensor, axis: int
) -> Tensor:
    grid = channel_grid(_quantized_dtype(input), scale, zero_point, axis, input)
    return on_grid(input.clone(), grid)


def rebuild(storage: Any, offset: int, size: Any, stride: Any, numbers: Any) -> QuantizedTensor:
    """From what a pickle holds."""
    dtype, (scheme, scale, zero_point, *axis) = storage.dtype, numbers
    _check_zero_point(dtype, 0, 0)
    codes = _C._tensor_on_storage(storage.untyped(), CODE_DTYPES[dtype], offset, size, stride)
    if scheme is _C.per_tensor_affine:
        return on_grid(codes, tensor_grid(dtype, scale, zero_point))
    scale, zero_point = map(mytorch.as_tensor, (scale, zero_point))  # lists, in old files
    return on_grid(codes, channel_grid(dtype, scale, zero_point, axis[0], codes))


def dequantize(input: Any) -> Any:
    """The values of a quantized tensor in float32, or those of each in a list."""
    if isinstance(input, (list, tuple)):
        return tuple(map(dequantize, input))
    return input.dequantize()


def _reader(name: str) -> Any:
    def read(input: Tensor) -> Any:
        return getattr(input, name)()

    read.__name__ = read.__qualname__ = name
    read.__doc__ = getattr(QuantizedTensor, name).__doc__
    return read


int_repr, q_scale, q_zero_point = map(_reader, ("int_repr", "q_scale", "q_zero_point"))
q_per_channel_scales, q_per_channel_zero_points, q_per_channel_axis = (
    _reader(f"q_per_channel_{name}") for name in ("scales", "zero_points", "axis")
)


def _spanning_grids(
    least: Tensor, most: Tensor, low: int, high: int, symmetric: bool
) -> tuple[Tensor, Tensor]:
    """As `_spanning`, for vectors and without reading them. `symmetric` centres zero."""
    below, above = (-least).clamp(min=0).double(), most.clamp(min=0).double()
    centred = (below > 0) & (above > 0) & symmetric
    half = (high - low) // 2
    widest = mytorch.maximum(below / (half + 1), above / max(half, 1))
    scale = mytorch.where(centred, widest, (below + above) / (high - low))
    scale = mytorch.where(scale.float().reciprocal().isinf(), 0.1, scale)
    zero_point = mytorch.where(centred, (low + high) / 2, low + below / scale)
    if low < 0:
        zero_point.masked_fill_(below + above == 0, high)
    return scale.clamp(min=6.1e-5), zero_point.nan_to_num().round().clamp(low, high)


def fused_moving_avg_obs_fake_quant(
    input: Tensor,
    observer_on: Tensor,
    fake_quant_on: Tensor,
    running_min: Tensor,
    running_max: Tensor,
    scale: Tensor,
    zero_point: Tensor,
    averaging_const: float,
    quant_min: int,
    quant_max: int,
    ch_axis: int,
    per_row_fake_quant: bool = False,
    symmetric_quant: bool = False,
) -> Tensor:
    """Moves the running range towards that of `input`, and fake-quantizes to the grid over it."""
    values = input.detach()
    if per_row_fake_quant and not running_min.numel():
        fresh = (running_min, mytorch.inf), (running_max, -mytorch.inf), (scale, 1), (zero_point, 0)
        for vector, start in fresh:
            vector.resize_(input.size(ch_axis)).fill_(start)
    if observer_on and values.numel():
        rows = values.movedim(ch_axis, 0) if per_row_fake_quant else values[None]
        ends = rows.reshape(len(rows), -1).aminmax(dim=1)
        for running, end in zip((running_min, running_max), ends):
            end = end.to(running.dtype).view(running.shape)
            moved = running + averaging_const * (end - running)
            running.copy_(mytorch.where(running.isinf(), end, moved))
    if not fake_quant_on:
        return input.clone()
    grids = _spanning_grids(running_min, running_max, quant_min, quant_max, symmetric_quant)
    scale.copy_(grids[0])
    zero_point.copy_(grids[1])
    if per_row_fake_quant:
        return mytorch.fake_quantize_per_channel_affine(
            input, scale, zero_point, ch_axis, quant_min, quant_max
        )
    return mytorch.fake_quantize_per_tensor_affine(input, scale, zero_point, quant_min, quant_max)
