"""CUDA. There is no back end for it yet, so this answers as on a machine without a GPU."""

from typing import Any

from mytorch import _not_yet

from . import amp
from .random import *


def is_available() -> bool:
    return False


def is_initialized() -> bool:
    return False


def device_count() -> int:
    return 0


def empty_cache() -> None:
    """Frees cached GPU memory. Without a GPU there is none."""


def is_bf16_supported(including_emulation: bool = True) -> bool:
    return False


def __getattr__(name: str) -> Any:
    raise _not_yet.attribute_error(__name__, name)
