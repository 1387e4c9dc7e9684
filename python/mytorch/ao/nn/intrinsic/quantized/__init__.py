# mypy: implicit-reexport
"""Quantized layers that end in a ReLU, which costs nothing: it raises the lowest code."""

from typing import Any as _Any

from mytorch import _not_yet
from mytorch.ao.nn import quantized as _quantized
from mytorch.ao.nn._family import RANKS, define

for _name, _base in {
    "LinearReLU": "Linear",
    **{f"ConvReLU{rank}d": f"Conv{rank}d" for rank in RANKS},
    **{f"BNReLU{rank}d": f"BatchNorm{rank}d" for rank in RANKS[1:]},
}.items():
    define(globals(), _name, getattr(_quantized, _base), _relu=True)


def __getattr__(name: str) -> _Any:
    return _not_yet.find(__name__, name)
