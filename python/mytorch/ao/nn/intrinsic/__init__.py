# mypy: implicit-reexport
"""Sequences of float layers that are observed and converted as one."""

from typing import Any as _Any

from mytorch import _not_yet, nn
from mytorch.ao.nn._family import RANKS, define
from mytorch.nn.utils.parametrize import type_before_parametrizations


class _FusedModule(nn.Sequential):
    """Layers that quantization treats as one."""

    _PARTS: dict[str, type] = {}

    def __init__(self, *parts: _Any, **named: _Any) -> None:
        parts += tuple(named.pop(name) for name in self._PARTS if name in named)
        found = [*map(type_before_parametrizations, (*parts, *named.values()))]
        if self._PARTS and found != list(self._PARTS.values()):
            raise AssertionError(
                f"Incorrect types for input modules: {type(self).__name__} takes "
                f"{[kind.__name__ for kind in self._PARTS.values()]}, not "
                f"{[kind.__name__ for kind in found]}"
            )
        super().__init__(*parts)


def _define(name: str, **parts: type) -> None:
    define(globals(), name, _FusedModule, _PARTS=parts)


_define("LinearReLU", linear=nn.Linear, relu=nn.ReLU)
_define("LinearBn1d", linear=nn.Linear, bn=nn.BatchNorm1d)
for _rank in RANKS:
    _conv, _bn = getattr(nn, f"Conv{_rank}d"), getattr(nn, f"BatchNorm{_rank}d")
    _define(f"ConvReLU{_rank}d", conv=_conv, relu=nn.ReLU)
    _define(f"ConvBn{_rank}d", conv=_conv, bn=_bn)
    _define(f"ConvBnReLU{_rank}d", conv=_conv, bn=_bn, relu=nn.ReLU)
    if _rank > 1:
        _define(f"BNReLU{_rank}d", batch_norm=_bn, relu=nn.ReLU)


def __getattr__(name: str) -> _Any:
    return _not_yet.find(__name__, name)
