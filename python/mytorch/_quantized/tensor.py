"""The class of quantized tensors.

It is a subclass that holds its codes in a plain tensor. Its own C tensor has no data, so an
operator that is reached without `__torch_function__` raises, and cannot mistake codes for values.
"""

import copy
from collections import OrderedDict
from operator import attrgetter
from typing import Any, NamedTuple

import mytorch
from mytorch import _C
from mytorch._tensor import Tensor

CODE_DTYPES = {_C.qint8: mytorch.int8, _C.quint8: mytorch.uint8, _C.qint32: mytorch.int32}
CODE_RANGES = {_C.qint8: (-128, 127), _C.quint8: (0, 255), _C.qint32: (-(2**31), 2**31 - 1)}


class Grid(NamedTuple):
    """A code stands for (code - zero_point) * scale. With an `axis` the two are vectors."""

    dtype: _C.dtype
    scale: Any
    zero_point: Any
    axis: int | None = None

    @property
    def scheme(self) -> _C.qscheme:
        if self.axis is None:
            return _C.per_tensor_affine
        floating = self.zero_point.is_floating_point()
        return _C.per_channel_affine_float_qparams if floating else _C.per_channel_affine

    def _operands(self, like: Tensor) -> tuple[Tensor, Tensor]:
        """The scale and the zero point, shaped to broadcast."""
        shape = () if self.axis is None else (-1, *[1] * (like.ndim - 1 - self.axis))
        scale, zero_point = (
            mytorch.as_tensor(value, dtype=dtype, device=like.device).reshape(shape)
            for value, dtype in ((self.scale, mytorch.float32), (self.zero_point, mytorch.float64))
        )
        return scale, zero_point if self.dtype is _C.qint32 else zero_point.float()

    def encode(self, values: Tensor) -> Tensor:
        """The nearest codes to float32 values."""
        dtype, scale, zero_point, axis = self
        kind = CODE_DTYPES[dtype]
        if axis is None and values.is_cpu and dtype is not _C.qint32:
            return _C._quantize_bytes(values, scale, zero_point, kind)
        scale, zero_point = self._operands(values)
        steps = (values.detach() * scale.reciprocal()).to(zero_point.dtype)
        if self.scheme is _C.per_channel_affine_float_qparams:
            steps.add_(zero_point).round_()
        else:
            steps.round_().add_(zero_point)
        low, high = CODE_RANGES[self.dtype]
        return steps.nan_to_num_(high).clamp_(low, high).to(kind)

    def decode(self, codes: Tensor) -> Tensor:
        dtype, scale, zero_point, axis = self
        if axis is None and codes.is_cpu and dtype is not _C.qint32:
            return _C._dequantize_bytes(codes, scale, zero_point)
        scale, zero_point = self._operands(codes)
        return (codes.to(zero_point.dtype) - zero_point).float().mul_(scale)

    def quantize(self, values: Tensor) -> "QuantizedTensor":
        return on_grid(self.encode(values), self)

    def to(self, device: Any) -> "Grid":
        if self.axis is None:
            return self
        return self._replace(scale=self.scale.to(device), zero_point=self.zero_point.to(device))


class QuantizedTensor(Tensor):
    """What `quantize_per_tensor` and `quantize_per_channel` return."""

    __slots__ = ("_codes", "_grid")
    _codes: Tensor
    _grid: Grid

    is_quantized = property(lambda self: True)
    # The usual questions skip `__torch_function__`.
    dtype: Any = property(attrgetter("_grid.dtype"))
    shape: Any = property(attrgetter("_codes.shape"))
    ndim: Any = property(attrgetter("_codes.ndim"))
    device: Any = property(attrgetter("_codes.device"))

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        raise TypeError("make a quantized tensor with quantize_per_tensor or quantize_per_channel")

    @classmethod
    def __torch_function__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if len(types) > 1 and not all(issubclass(kind, Tensor) for kind in types):
            return NotImplemented
        return operators.call(func, args, kwargs or {})

    def __len__(self) -> int:
        return len(self._codes)

    def dequantize(self) -> Tensor:
        """The values, in float32."""
        return self._grid.decode(self._codes)

    def int_repr(self) -> Tensor:
        """A copy of the codes."""
        return self._codes.clone()

    def qscheme(self) -> _C.qscheme:
        """Whether it has one grid, or one for each channel."""
        return self._grid.scheme

    def _grid_for(self, name: str, per_channel: bool = False) -> Grid:
        if (self._grid.axis is not None) != per_channel:
            raise RuntimeError(
                f"{name} needs a tensor that is quantized per "
                f"{'channel' if per_channel else 'tensor'}, but its qscheme is {self.qscheme()}"
            )
        return self._grid

    def q_scale(self) -> float:
        """The scale of a tensor that has one grid."""
        return self._grid_for("q_scale").scale

    def q_zero_point(self) -> int:
        """The zero point of a tensor that has one grid."""
        return self._grid_for("q_zero_point").zero_point

    def q_per_channel_scales(self) -> Tensor:
        """The scale of each channel."""
        return self._grid_for("q_per_channel_scales", True).scale.clone()

    def q_per_channel_zero_points(self) -> Tensor:
        """The zero point of each channel."""
        return self._grid_for("q_per_channel_zero_points", True).zero_point.clone()

    def q_per_channel_axis(self) -> int:
        """The dimension along which the grids differ."""
        return self._grid_for("q_per_channel_axis", True).axis or 0

    def to(self, *args: Any, **kwargs: Any) -> Any:
        """Changes the device or the memory format. Only `dequantize` changes the dtype."""
        kind = self._codes.dtype

        def for_codes(value: Any) -> Any:
            dtype = value.dtype if isinstance(value, Tensor) else value
            if isinstance(dtype, (_C.dtype, type)) and dtype is not self.dtype:
                raise operators.refusal(f"to({dtype})")
            return kind if value is self.dtype else getattr(value, "_codes", value)

        options = {name: for_codes(value) for name, value in kwargs.items()}
        return self._with(self._codes.to(*map(for_codes, args), **options))

    def _with(self, codes: Tensor) -> "QuantizedTensor":
        """The tensor of these codes, which may lie on another device, on the same grid."""
        return self if codes is self._codes else on_grid(codes, self._grid.to(codes.device))

    def type(self, dtype: Any = None, non_blocking: bool = False, **options: Any) -> Any:
        if dtype is not None:
            return self.to(dtype, non_blocking=non_blocking, **options)
        return f"torch.quantized.{mytorch.storage.QUANTIZED_NAMES[self.dtype]}Tensor"

    def set_(self, *args: Any, **kwargs: Any) -> Any:
        raise operators.refusal("set_")

    def as_subclass(self, cls: Any) -> Any:
        raise operators.refusal("as_subclass")

    def __repr__(self, *, tensor_contents: str | None = None) -> str:  # type: ignore[override]
        grid = self._grid
        details = [f"device='{self.device}'"] * (not self.is_cpu) + [
            f"size={tuple(self.shape)}",
            f"dtype={grid.dtype}",
            f"quantization_scheme={grid.scheme}",
            f"scale={grid.scale}",
            f"zero_point={grid.zero_point}",
            *[f"axis={grid.axis}"] * (grid.axis is not None),
        ]
        return mytorch._printing.tensor_text(self.dequantize(), tensor_contents, details)

    def __reduce_ex__(self, protocol: Any) -> Any:
        codes, grid = self._codes, self._grid
        storage = mytorch.TypedStorage(wrap_storage=codes.untyped_storage(), dtype=grid.dtype)
        geometry = codes.storage_offset(), tuple(codes.shape), codes.stride()
        # PyTorch writes this scheme for float zero points too.
        scheme = _C.per_tensor_affine if grid.axis is None else _C.per_channel_affine
        numbers = (scheme, *grid[1 : 3 if grid.axis is None else 4])
        arguments: tuple[Any, ...] = (storage, *geometry, numbers, False, OrderedDict())
        return mytorch._utils._rebuild_qtensor, arguments, vars(self) or None

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        twin = memo[id(self)] = on_grid(*copy.deepcopy((self._codes, self._grid), memo))
        vars(twin).update(copy.deepcopy(vars(self), memo))
        return twin


def _without_data() -> Tensor:
    with _C.DisableTorchFunction(), mytorch.inference_mode(False):
        hollow = mytorch.empty(1, dtype=mytorch.uint8, device="cpu")
        hollow.untyped_storage().resize_(0)
    return _C._make_subclass(QuantizedTensor, hollow)


_C._set_blank_quantized(_without_data())
on_grid = _C._on_grid

from . import operators  # noqa: E402  # it needs the names above
