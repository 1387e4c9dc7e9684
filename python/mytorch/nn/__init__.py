"""Layers, containers and parameters."""

import importlib as _importlib
from typing import Any as _Any

from mytorch import _not_yet

from . import functional, init, parameter
from .modules import *
from .parameter import Buffer, Parameter, UninitializedBuffer, UninitializedParameter

globals().pop("utils", None)  # the star import brought `modules.utils`, which would hide `nn.utils`


def __getattr__(name: str) -> _Any:
    if name == "utils":  # imported at first use, to keep start-up short
        return _importlib.import_module(f"{__name__}.{name}")
    raise _not_yet.attribute_error(__name__, name)
