"""The engines of quantized operators, of which mytorch has none."""

import sys
from types import ModuleType

from . import _properties

engine: str
supported_engines = ["none"]


class _Quantized(ModuleType):
    engine = _properties.fixed("quantized.engine", "none")


sys.modules[__name__].__class__ = _Quantized
