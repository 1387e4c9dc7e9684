"""Utilities. Submodules such as `data`, `checkpoint` and `hooks` are imported at first use."""

import importlib as _importlib
from typing import Any as _Any

from mytorch._C._utils import swap_tensors


def __getattr__(name: str) -> _Any:
    try:
        return _importlib.import_module(f"{__name__}.{name}")
    except ModuleNotFoundError as error:
        if error.name != f"{__name__}.{name}":
            raise
    raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
