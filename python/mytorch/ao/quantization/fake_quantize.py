"""Layers that observe a tensor and round it to the grid found, while it stays a float."""

from typing import TYPE_CHECKING, Any

import mytorch
from mytorch import _C, Tensor, nn

from . import observer as _observer
from .observer import MovingAverageMinMaxObserver, MovingAveragePerChannelMinMaxObserver


class FakeQuantizeBase(_observer._Configurable):
    """Has a switch for observing and one for rounding. They are buffers, so that they are saved."""

    fake_quant_enabled: Tensor
    observer_enabled: Tensor

    def __init__(self) -> None:
        super().__init__()
        for name in ("fake_quant_enabled", "observer_enabled"):
            self.register_buffer(name, mytorch.ones(1, dtype=mytorch.uint8))

    def enable_fake_quant(self, enabled: bool = True) -> None:
        """Switches rounding on, or off."""
        self.fake_quant_enabled.fill_(bool(enabled))

    def disable_fake_quant(self) -> None:
        """Lets values pass unchanged."""
        self.enable_fake_quant(False)

    def enable_observer(self, enabled: bool = True) -> None:
        """Lets the grid follow the data, or not."""
        self.observer_enabled.fill_(bool(enabled))

    def disable_observer(self) -> None:
        """Keeps the grid as it is."""
        self.enable_observer(False)


class FakeQuantize(FakeQuantizeBase):
    """Takes the class of its observer, and that one's arguments."""

    _SIZED_BY_DATA = ("scale", "zero_point")
    _SHOWN = "quant_min quant_max dtype qscheme ch_axis scale zero_point"
    scale: Tensor
    zero_point: Tensor

    def __init__(
        self,
        observer: Any = MovingAverageMinMaxObserver,
        quant_min: int | None = None,
        quant_max: int | None = None,
        is_dynamic: bool = False,
        **observer_kwargs: Any,
    ) -> None:
        super().__init__()
        if quant_min is not None and quant_max is not None:
            observer_kwargs.update(quant_min=quant_min, quant_max=quant_max)
        if is_dynamic:
            observer_kwargs.update(is_dynamic=True)
        watcher = self.activation_post_process = observer(**observer_kwargs)
        for name in ("quant_min", "quant_max", "is_dynamic", "dtype", "qscheme"):
            setattr(self, name, getattr(watcher, name))
        limits = mytorch.iinfo(self.dtype)
        if not limits.min <= self.quant_min <= self.quant_max <= limits.max:
            raise AssertionError(
                f"quant_min {self.quant_min} and quant_max {self.quant_max} are out of bound for "
                f"{self.dtype}"
            )
        self.ch_axis = getattr(watcher, "ch_axis", -1)
        self.is_per_channel = self.qscheme in _observer._PER_CHANNEL
        floating = self.qscheme is _C.per_channel_affine_float_qparams
        self.register_buffer("scale", mytorch.ones(1, dtype=mytorch.float32))
        kind = mytorch.float32 if floating else mytorch.int32
        self.register_buffer("zero_point", mytorch.zeros(1, dtype=kind))

    def calculate_qparams(self) -> tuple[Tensor, Tensor]:
        """The scale and the zero point, as vectors."""
        return self.activation_post_process.calculate_qparams()

    def forward(self, X: Tensor) -> Tensor:
        watcher = self.activation_post_process
        if self.observer_enabled:
            watcher(X.detach())
            for kept, found in zip((self.scale, self.zero_point), self.calculate_qparams()):
                kept.resize_(found.shape).copy_(found)
        if not self.fake_quant_enabled:
            return X
        grid, ends = (self.scale, self.zero_point), (watcher.quant_min, watcher.quant_max)
        if self.is_per_channel:
            return mytorch.fake_quantize_per_channel_affine(X, *grid, self.ch_axis, *ends)
        return mytorch.fake_quantize_per_tensor_affine(X, *grid, *ends)

    def extra_repr(self) -> str:
        names = ("fake_quant_enabled", "observer_enabled", *self._SHOWN.split())
        return ", ".join(f"{name}={getattr(self, name)}" for name in names)


class FixedQParamsFakeQuantize(FakeQuantize):
    """Rounds to the grid of a FixedQParamsObserver."""

    _SHOWN = "scale zero_point dtype quant_min quant_max qscheme"

    def __init__(self, observer: Any) -> None:
        super().__init__(observer)
        if not isinstance(fixed := self.activation_post_process, _observer.FixedQParamsObserver):
            raise AssertionError(f"the observer must be a FixedQParamsObserver, not {type(fixed)}")
        self.scale, self.zero_point = fixed.scale.clone(), fixed.zero_point.clone()


class FusedMovingAvgObsFakeQuantize(FakeQuantize):
    """Keeps its observer's moving range itself, and spans it as dynamic quantization does."""

    _SHOWN = "scale zero_point dtype quant_min quant_max qscheme"

    def __init__(
        self,
        observer: Any = MovingAverageMinMaxObserver,
        quant_min: int = 0,
        quant_max: int = 255,
        **observer_kwargs: Any,
    ) -> None:
        super().__init__(observer, quant_min, quant_max, **observer_kwargs)
        if not hasattr(self.activation_post_process, "averaging_constant"):
            raise AssertionError(f"the observer must keep a moving average, unlike {observer}")
        self.fake_quant_enabled = self.fake_quant_enabled.long()
        self.observer_enabled = self.observer_enabled.long()
        self.is_symmetric_quant = self.qscheme in _observer._SYMMETRIC

    def forward(self, X: Tensor) -> Tensor:
        watcher = self.activation_post_process
        switches = self.observer_enabled, self.fake_quant_enabled
        state = watcher.min_val, watcher.max_val, self.scale, self.zero_point
        settings = watcher.averaging_constant, watcher.quant_min, watcher.quant_max, self.ch_axis
        kind = self.is_per_channel, self.is_symmetric_quant
        return mytorch.fused_moving_avg_obs_fake_quant(X, *switches, *state, *settings, *kind)

    def extra_repr(self) -> str:
        return f"{super().extra_repr()}, reduce_range={self.activation_post_process.reduce_range}"


def _switch(name: str) -> Any:
    def switch(mod: nn.Module) -> None:
        """For `Module.apply`."""
        if isinstance(mod, FakeQuantizeBase):
            getattr(mod, name)()

    switch.__name__ = switch.__qualname__ = name
    return switch


enable_fake_quant, disable_fake_quant = map(_switch, ("enable_fake_quant", "disable_fake_quant"))
enable_observer, disable_observer = map(_switch, ("enable_observer", "disable_observer"))

_bytes = {"observer": MovingAverageMinMaxObserver, **_observer._bytes}
_weights = _bytes | _observer._signed | {"quant_min": -128, "quant_max": 127}
_channels = _weights | _observer._signed_channels
_channels["observer"] = MovingAveragePerChannelMinMaxObserver
_fused, _fixed = FusedMovingAvgObsFakeQuantize.with_args, FixedQParamsFakeQuantize.with_args

default_fake_quant = FakeQuantize.with_args(**_bytes, reduce_range=True)
default_histogram_fake_quant = default_fake_quant.with_args(observer=_observer.HistogramObserver)
default_dynamic_fake_quant = FakeQuantize.with_args(**_bytes, is_dynamic=True, averaging_constant=1)
default_weight_fake_quant = FakeQuantize.with_args(**_weights)
default_per_channel_weight_fake_quant = FakeQuantize.with_args(**_channels)
default_fused_act_fake_quant = _fused(**_bytes)
default_fused_wt_fake_quant = _fused(**_weights)
default_fused_per_channel_wt_fake_quant = _fused(**_channels)
fused_wt_fake_quant_range_neg_127_to_127 = _fused(**_weights | _observer._balanced)
fused_per_channel_wt_fake_quant_range_neg_127_to_127 = _fused(**_channels | _observer._balanced)
default_fixed_qparams_range_0to1_fake_quant = default_affine_fixed_qparams_fake_quant = _fixed(
    observer=_observer.default_fixed_qparams_range_0to1_observer
)
default_fixed_qparams_range_neg1to1_fake_quant = default_symmetric_fixed_qparams_fake_quant = (
    _fixed(observer=_observer.default_fixed_qparams_range_neg1to1_observer)
)

if not TYPE_CHECKING:  # which cannot read a computed list
    __all__ = [
        n for n in dir() if "fakequant" in n.lower().replace("_", "") or "able_observer" in n
    ]
