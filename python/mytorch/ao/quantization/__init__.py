"""Eager-mode quantization: observe or train a float model, and convert it to int8."""

from typing import TYPE_CHECKING
from typing import Any as _Any

from mytorch import _not_yet

from .fake_quantize import *
from .fuse_modules import *
from .fuser_method_mappings import *
from .observer import *
from .qconfig import *
from .quantization_mappings import *
from .quantize import *
from .stubs import *

if not TYPE_CHECKING:  # a type checker would accept any name

    def __getattr__(name: str) -> _Any:
        return _not_yet.find(__name__, name)
