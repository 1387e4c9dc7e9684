"""Layers that take and give quantized tensors."""

from typing import Any as _Any

from mytorch import _not_yet

from ._arithmetic import *
from ._convolution import *
from ._embedding import *
from ._linear import *
from ._through_floats import *

for _class in list(globals().values()):
    if isinstance(_class, type) and _class.__module__.startswith(f"{__name__}."):
        _class.__module__ = __name__  # the path that pickles use


def __getattr__(name: str) -> _Any:
    return _not_yet.find(__name__, name)
