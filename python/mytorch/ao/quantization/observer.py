"""Observers watch tensors pass, and then choose a scale and a zero point for them."""

import functools
import warnings
from collections import OrderedDict
from typing import TYPE_CHECKING, Any

import mytorch
from mytorch import _C, Tensor, nn
from mytorch._quantized.tensor import CODE_RANGES

from . import _histogram

_EPS = 2.0**-23
_PER_TENSOR = (_C.per_tensor_affine, _C.per_tensor_symmetric)
_PER_CHANNEL = (
    _C.per_channel_affine,
    _C.per_channel_symmetric,
    _C.per_channel_affine_float_qparams,
)
_SYMMETRIC = (_C.per_tensor_symmetric, _C.per_channel_symmetric)


class _PartialWrapper:
    """A class with some of its arguments. Those in `callable_args` are computed at each call."""

    def __init__(self, p: Any, callable_args: dict[str, Any] | None = None) -> None:
        self.p, self.callable_args = p, callable_args or {}

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        computed = {k: make() for k, make in self.callable_args.items() if k not in keywords}
        return self.p(*args, **computed, **keywords)

    def __repr__(self) -> str:
        return f"{self.p!r}{self.callable_args!r}"

    def with_args(self, **kwargs: Any) -> "_PartialWrapper":
        """A factory that passes these arguments."""
        later = {k: make for k, make in self.callable_args.items() if k not in kwargs}
        return _PartialWrapper(functools.partial(self.p, **kwargs), later)

    def with_callable_args(self, **kwargs: Any) -> "_PartialWrapper":
        """A factory that calls these for its arguments each time."""
        return _PartialWrapper(self.p, self.callable_args | kwargs)


class _Configurable(nn.Module):
    """The base of observers and fake quantizers, of which a QConfig holds factories."""

    # Buffers that get their shape from the data, and so from a state dict.
    _SIZED_BY_DATA: tuple[str, ...] = ()

    @classmethod
    def with_args(cls, **kwargs: Any) -> _PartialWrapper:
        """A factory that passes these arguments."""
        return _PartialWrapper(functools.partial(cls, **kwargs))

    @classmethod
    def with_callable_args(cls, **kwargs: Any) -> _PartialWrapper:
        """A factory that calls these for its arguments each time."""
        return _PartialWrapper(functools.partial(cls), kwargs)

    def calculate_qparams(self) -> Any:
        """The scale and the zero point, as vectors."""
        raise NotImplementedError(f"{type(self).__name__} chooses no scale and zero point")

    def _load_from_state_dict(self, state_dict: Any, prefix: str, *rest: Any) -> None:
        for name in self._SIZED_BY_DATA:
            if isinstance(given := state_dict.get(prefix + name), Tensor):
                getattr(self, name).resize_(given.shape)
        super()._load_from_state_dict(state_dict, prefix, *rest)


class ObserverBase(_Configurable):
    """A subclass records in `forward`, returns its input, and has `calculate_qparams`."""

    def __init__(self, dtype: Any, is_dynamic: bool = False) -> None:
        super().__init__()
        self.dtype, self.is_dynamic = dtype, is_dynamic

    def forward(self, x: Tensor) -> Tensor:
        return x


class UniformQuantizationObserverBase(ObserverBase):
    """Turns a range into a grid. `reduce_range` gives up one bit, and `eps` is the least scale."""

    _version = 3
    _SCHEMES: tuple[Any, ...] = _PER_TENSOR + _PER_CHANNEL
    eps: Tensor

    def __init__(
        self,
        dtype: Any = _C.quint8,
        qscheme: Any = _C.per_tensor_affine,
        reduce_range: bool = False,
        quant_min: int | None = None,
        quant_max: int | None = None,
        factory_kwargs: Any = None,
        eps: float = _EPS,
        is_dynamic: bool = False,
    ) -> None:
        super().__init__(dtype, is_dynamic)
        if qscheme not in self._SCHEMES:
            raise NotImplementedError(f"{type(self).__name__} takes {self._SCHEMES}, not {qscheme}")
        plain = {mytorch.int8: _C.qint8, mytorch.uint8: _C.quint8, mytorch.int32: _C.qint32}
        if (ends := CODE_RANGES.get(plain.get(dtype, dtype))) is None:
            raise AssertionError(f"an observer's dtype is qint8, quint8 or qint32, not {dtype}")
        self.qscheme, self.reduce_range = qscheme, reduce_range
        self.has_customized_qrange = quant_min is not None and quant_max is not None
        if quant_min is not None and quant_max is not None:
            if not (quant_min <= 0 <= quant_max and 0 < quant_max - quant_min <= ends[1] - ends[0]):
                raise AssertionError(
                    f"the quantization range must include 0 and fit {dtype}, but it runs from "
                    f"{quant_min} to {quant_max}"
                )
            ends = quant_min, quant_max
        self.quant_min, self.quant_max = (end // 2 if reduce_range else end for end in ends)
        self.register_buffer("eps", mytorch.tensor([eps], **nn.factory_kwargs(factory_kwargs)))

    def _calculate_qparams(self, min_val: Tensor, max_val: Tensor) -> tuple[Tensor, Tensor]:
        if not min_val.numel() or (min_val.ndim == 0 and min_val == -max_val == mytorch.inf):
            warnings.warn("must run observer before calling calculate_qparams", stacklevel=3)
            return self.eps.new_ones(1), self.eps.new_zeros(1, dtype=mytorch.int64)
        if not (min_val <= max_val).all():
            raise AssertionError(f"min {min_val} should be less than max {max_val}")
        low, high = self.quant_min, self.quant_max
        least, most = min_val.reshape(-1), max_val.reshape(-1)
        if self.qscheme is _C.per_channel_affine_float_qparams:
            scale = (most - least) / float(high - low)
            scale = scale.where(scale > self.eps, 1.0)
            return scale, -least / scale
        below, above = -least.clamp(max=0), most.clamp(min=0)
        if self.qscheme in _SYMMETRIC:
            scale = (below.maximum(above) / ((high - low) / 2)).maximum(self.eps)
            middle = (low + high) // 2 if self.has_customized_qrange else 128
            centre = 0 if self.dtype.is_signed else middle
            return scale, mytorch.full_like(scale, centre, dtype=mytorch.int64)
        scale = ((below + above) / float(high - low)).maximum(self.eps)
        return scale, ((below / scale).round().long() + low).clamp(low, high).int()


_ObserverBase = UniformQuantizationObserverBase


class _RangeObserver(UniformQuantizationObserverBase):
    """Keeps `min_val` and `max_val`: numbers, or with a `ch_axis` vectors."""

    _SIZED_BY_DATA = ("min_val", "max_val")
    averaging_constant: float
    min_val: Tensor
    max_val: Tensor

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.is_dynamic and getattr(self, "averaging_constant", 0) != 1:
            raise NotImplementedError("is_dynamic needs a moving average with a constant of 1")
        for name in self._SIZED_BY_DATA:
            self.register_buffer(name, self.eps.new_empty(0))
        self.reset_min_max_vals()

    def reset_min_max_vals(self) -> None:
        """Forgets the range."""
        shape = (0,) if self.qscheme in _PER_CHANNEL else ()
        self.min_val.resize_(shape).fill_(mytorch.inf)
        self.max_val.resize_(shape).fill_(-mytorch.inf)

    def forward(self, x_orig: Tensor) -> Tensor:
        if x_orig.numel():
            self._record(x_orig.detach().to(self.min_val.dtype))
        return x_orig

    def _record(self, x: Tensor) -> None:
        if self.qscheme in _PER_CHANNEL:
            ends = x.movedim(self.ch_axis, 0).reshape(x.size(self.ch_axis), -1).aminmax(dim=1)
        else:
            ends = x.aminmax()
        for kept, seen, wider in zip((self.min_val, self.max_val), ends, ("minimum", "maximum")):
            if not kept.numel():
                kept.resize_(seen.shape).copy_(seen)
            elif hasattr(self, "averaging_constant"):
                kept.copy_(seen.where(kept.isinf(), kept + self.averaging_constant * (seen - kept)))
            else:
                kept.copy_(getattr(kept, wider)(seen))

    def calculate_qparams(self) -> tuple[Tensor, Tensor]:
        """The scale and the zero point, as vectors."""
        return self._calculate_qparams(self.min_val, self.max_val)

    def extra_repr(self) -> str:
        return f"min_val={self.min_val}, max_val={self.max_val}"


class MinMaxObserver(_RangeObserver):
    """Spans all the values that it has seen."""

    _SCHEMES = _PER_TENSOR


class MovingAverageMinMaxObserver(MinMaxObserver):
    """Moves its range towards that of each tensor, by `averaging_constant` of the way."""

    def __init__(self, averaging_constant: float = 0.01, *args: Any, **kwargs: Any) -> None:
        self.averaging_constant = averaging_constant
        super().__init__(*args, **kwargs)


class PerChannelMinMaxObserver(_RangeObserver):
    """Spans the values at each index of `ch_axis`."""

    _SCHEMES = _PER_CHANNEL

    def __init__(
        self,
        ch_axis: int = 0,
        dtype: Any = _C.quint8,
        qscheme: Any = _C.per_channel_affine,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(dtype, qscheme, *args, **kwargs)
        self.ch_axis = ch_axis


class MovingAveragePerChannelMinMaxObserver(PerChannelMinMaxObserver):
    """Keeps a moving range for each index of `ch_axis`."""

    def __init__(self, averaging_constant: float = 0.01, *args: Any, **kwargs: Any) -> None:
        self.averaging_constant = averaging_constant
        super().__init__(*args, **kwargs)


class HistogramObserver(_RangeObserver):
    """Leaves outliers off the grid, where that lowers the squared error. It skips infinities."""

    _SCHEMES = _PER_TENSOR
    histogram: Tensor

    def __init__(self, bins: int = 2048, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.bins, self.dst_nbins, self.upsample_rate = bins, 2 ** (8 * self.dtype.itemsize), 16
        self.register_buffer("histogram", self.eps.new_zeros(bins))
        for name in self._SIZED_BY_DATA:  # they come last in PyTorch's state dicts
            self._buffers[name] = self._buffers.pop(name)

    def _record(self, x: Tensor) -> None:
        least, most = map(float, x.aminmax())
        if mytorch.inf in (-least, most):
            self.forward(x[~x.isinf()])
            return
        old = float(self.min_val), float(self.max_val)
        new = min(least, old[0]), max(most, old[1])
        counts = x.histc(self.bins, *new)
        if old[0] <= old[1]:
            counts += _histogram.rebinned(self.histogram, old, new, self.upsample_rate)
        self.histogram.copy_(counts)
        self.min_val.fill_(new[0])
        self.max_val.fill_(new[1])

    def calculate_qparams(self) -> tuple[Tensor, Tensor]:
        """The scale and the zero point, as vectors."""
        if not self.min_val < self.max_val:
            return super().calculate_qparams()
        first, last = _histogram.best_bins(self.histogram, self.dst_nbins)
        width = (self.max_val - self.min_val) / self.bins
        return self._calculate_qparams(*(self.min_val + width * at for at in (first, last + 1)))


class FixedQParamsObserver(ObserverBase):
    """Gives the same grid whatever it sees: for operators whose range is known."""

    def __init__(
        self,
        scale: float,
        zero_point: int,
        dtype: Any = _C.quint8,
        qscheme: Any = _C.per_tensor_affine,
        quant_min: int = 0,
        quant_max: int = 255,
        is_dynamic: bool = False,
    ) -> None:
        if is_dynamic:
            raise NotImplementedError("a fixed grid cannot be dynamic")
        super().__init__(dtype)
        self.quant_min, self.quant_max, self.qscheme = quant_min, quant_max, qscheme
        self.register_buffer("scale", mytorch.tensor([scale], dtype=mytorch.float32))
        self.register_buffer("zero_point", mytorch.tensor([zero_point], dtype=mytorch.int32))

    def calculate_qparams(self) -> tuple[Tensor, Tensor]:
        """The scale and the zero point, as vectors."""
        return self.scale, self.zero_point


class PlaceholderObserver(ObserverBase):
    """Only tells `convert` a dtype: for float16 and dynamic quantization."""

    def __init__(
        self,
        dtype: Any = mytorch.float32,
        custom_op_name: str = "",
        compute_dtype: Any = None,
        quant_min: int | None = None,
        quant_max: int | None = None,
        qscheme: Any = None,
        eps: float | None = None,
        is_dynamic: bool = False,
    ) -> None:
        super().__init__(dtype, is_dynamic or compute_dtype is not None)
        self.qscheme, self.eps = qscheme or _C.per_tensor_affine, _EPS if eps is None else eps
        self.quant_min, self.quant_max, self.custom_op = quant_min, quant_max, custom_op_name

    def extra_repr(self) -> str:
        return f"dtype={self.dtype}, is_dynamic={self.is_dynamic}"


class NoopObserver(ObserverBase):
    """Only tells `convert` a dtype."""

    def __init__(self, dtype: Any = mytorch.float16, custom_op_name: str = "") -> None:
        super().__init__(dtype)
        self.custom_op = custom_op_name


class RecordingObserver(ObserverBase):
    """Keeps a copy of each tensor, for debugging."""

    def __init__(self, dtype: Any = _C.quint8) -> None:
        super().__init__(dtype)
        self.tensor_val: list[Tensor] = []

    def forward(self, x: Tensor) -> Tensor:
        self.tensor_val.append(x.clone())
        return x

    def get_tensor_value(self) -> list[Tensor]:
        """The tensors seen so far."""
        return self.tensor_val


def _is_observer_key(key: str) -> bool:
    return "activation_post_process" in key or "observer" in key


def get_observer_state_dict(mod: nn.Module) -> dict[str, Tensor]:
    """The part of the state dict that calibration changes."""
    return OrderedDict(item for item in mod.state_dict().items() if _is_observer_key(item[0]))


def load_observer_state_dict(mod: nn.Module, obs_dict: dict[str, Tensor]) -> None:
    """Restores what `get_observer_state_dict` gave."""
    if odd := sorted(obs_dict.keys() ^ get_observer_state_dict(mod).keys()):
        raise RuntimeError(f"Missing or unexpected keys in the observers' state: {odd}")
    mod.load_state_dict(obs_dict, strict=False)


_signed = {"dtype": _C.qint8, "qscheme": _C.per_tensor_symmetric}
_signed_channels = {"dtype": _C.qint8, "qscheme": _C.per_channel_symmetric}
_balanced = {"quant_min": -127, "quant_max": 127, "eps": 2**-12}
_bytes = {"dtype": _C.quint8, "quant_min": 0, "quant_max": 255}

default_observer = MinMaxObserver.with_args(quant_min=0, quant_max=127)
default_histogram_observer = HistogramObserver.with_args(quant_min=0, quant_max=127)
default_placeholder_observer, default_debug_observer = PlaceholderObserver, RecordingObserver
default_dynamic_quant_observer = PlaceholderObserver.with_args(**_bytes, is_dynamic=True)
default_weight_observer = MinMaxObserver.with_args(**_signed)
default_per_channel_weight_observer = PerChannelMinMaxObserver.with_args(**_signed_channels)
weight_observer_range_neg_127_to_127 = default_weight_observer.with_args(**_balanced)
per_channel_weight_observer_range_neg_127_to_127 = default_per_channel_weight_observer.with_args(
    **_balanced
)
default_float_qparams_observer = PerChannelMinMaxObserver.with_args(
    dtype=_C.quint8, qscheme=_C.per_channel_affine_float_qparams, ch_axis=0
)
default_fixed_qparams_range_0to1_observer = default_affine_fixed_qparams_observer = (
    FixedQParamsObserver.with_args(scale=1 / 256, zero_point=0, **_bytes)
)
default_fixed_qparams_range_neg1to1_observer = default_symmetric_fixed_qparams_observer = (
    FixedQParamsObserver.with_args(scale=1 / 128, zero_point=128, **_bytes)
)

if not TYPE_CHECKING:  # which cannot read a computed list
    __all__ = [name for name in dir() if "observer" in name.lower() and not name.startswith("_")]
