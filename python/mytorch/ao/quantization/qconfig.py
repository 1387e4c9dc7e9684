"""A QConfig says how a layer's output and its weight are observed."""

from collections import namedtuple
from typing import TYPE_CHECKING, Any

import mytorch
from mytorch import _C, nn

from . import fake_quantize as _fake
from . import observer as _observer


class QConfig(namedtuple("QConfig", ["activation", "weight"])):
    """Two classes of observers or fake quantizers, perhaps `with_args`."""

    __slots__ = ()

    def __new__(cls, activation: Any, weight: Any) -> Any:
        if isinstance(activation, nn.Module) or isinstance(weight, nn.Module):
            raise ValueError(
                "QConfig received observer instance: each layer needs its own, so pass the class, "
                "or Class.with_args(...)"
            )
        return super().__new__(cls, activation, weight)


QConfigDynamic, QConfigAny = QConfig, QConfig | None

_placeholder, _histogram = _observer.PlaceholderObserver, _observer.HistogramObserver
_half, _dynamic = (
    _placeholder.with_args(dtype=mytorch.float16),
    _observer.default_dynamic_quant_observer,
)
_weight, _channels = (
    _observer.default_weight_observer,
    _observer.default_per_channel_weight_observer,
)

default_qconfig = QConfig(_observer.default_observer, _weight)
default_per_channel_qconfig = QConfig(_observer.default_observer, _channels)
default_debug_qconfig = QConfig(_observer.default_debug_observer, _weight)
default_dynamic_qconfig = QConfig(_dynamic, _weight)
per_channel_dynamic_qconfig = QConfig(_dynamic, _channels)
float16_dynamic_qconfig = QConfig(_half.with_args(is_dynamic=True), _half)
float_qparams_weight_only_qconfig = QConfig(_placeholder, _observer.default_float_qparams_observer)
default_qat_qconfig = QConfig(_fake.default_fake_quant, _fake.default_weight_fake_quant)
default_qat_qconfig_v2 = QConfig(
    _fake.default_fused_act_fake_quant, _fake.default_fused_wt_fake_quant
)
default_dynamic_qat_qconfig = QConfig(_fake.default_dynamic_fake_quant, default_qat_qconfig.weight)
default_weight_only_qconfig = QConfig(nn.Identity, default_qat_qconfig.weight)
default_activation_only_qconfig = QConfig(default_qat_qconfig.activation, nn.Identity)

_signed = _histogram.with_args(dtype=_C.qint8, reduce_range=False, eps=2**-12)
default_symmetric_qnnpack_qconfig = QConfig(_signed, _observer.weight_observer_range_neg_127_to_127)
default_per_channel_symmetric_qnnpack_qconfig = QConfig(
    _signed, _observer.per_channel_weight_observer_range_neg_127_to_127
)
_signed = _fake.default_fused_act_fake_quant.with_args(
    quant_min=-128, quant_max=127, dtype=_C.qint8, eps=2**-12
)
default_symmetric_qnnpack_qat_qconfig = QConfig(
    _signed, _fake.fused_wt_fake_quant_range_neg_127_to_127
)
default_per_channel_symmetric_qnnpack_qat_qconfig = QConfig(
    _signed, _fake.fused_per_channel_wt_fake_quant_range_neg_127_to_127
)

# Whether activations give up a bit, and whether weights have a scale for each channel.
_BACKENDS = {"x86": (True, True), "fbgemm": (True, True), "onednn": (False, True)}
_BACKENDS["qnnpack"] = (False, False)


def _traits(backend: str, version: int, versions: tuple[int, ...]) -> tuple[bool, bool]:
    if backend not in _BACKENDS:
        raise AssertionError(f"backend: {backend} not supported: use one of {list(_BACKENDS)}")
    if version not in versions:
        raise AssertionError(f"Version number: {version} is not supported: use one of {versions}")
    return _BACKENDS[backend]


def get_default_qconfig(backend: str = "x86", version: int = 0) -> QConfig:
    """PyTorch's choice for that back end. All run here, and "onednn" keeps the most precision."""
    reduce_range, per_channel = _traits(backend, version, (0,))
    activation = _histogram.with_args(reduce_range=reduce_range)
    return QConfig(activation, _channels if per_channel else _weight)


def get_default_qat_qconfig(backend: str = "x86", version: int = 1) -> QConfig:
    """Version 1 has the fused fake quantizers."""
    reduce_range, per_channel = _traits(backend, version, (0, 1))
    activation, weight = (default_qat_qconfig, default_qat_qconfig_v2)[version]
    if per_channel:
        plain = _fake.default_per_channel_weight_fake_quant
        weight = _fake.default_fused_per_channel_wt_fake_quant if version else plain
    return QConfig(activation.with_args(reduce_range=reduce_range), weight)


def _outline(factory: Any) -> Any:
    if not isinstance(factory, _observer._PartialWrapper):
        return factory
    return factory.p.func, {name: _outline(value) for name, value in factory.p.keywords.items()}


def qconfig_equals(q1: Any, q2: Any) -> bool:
    """Whether the two make the same observers."""
    return q1 is q2 or (None not in (q1, q2) and [*map(_outline, q1)] == [*map(_outline, q2)])


if not TYPE_CHECKING:  # which cannot read a computed list
    __all__ = [name for name in dir() if "qconfig" in name.lower()]
