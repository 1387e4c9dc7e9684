# mypy: implicit-reexport
"""Utilities. Submodules such as `data`, `checkpoint` and `hooks` are imported at first use."""

import importlib as _importlib
from typing import TYPE_CHECKING
from typing import Any as _Any

from mytorch._C._utils import swap_tensors

if TYPE_CHECKING:
    from . import checkpoint, data, dlpack, flop_counter, hooks, model_zoo, tensorboard


if not TYPE_CHECKING:  # a type checker would accept any name

    def __getattr__(name: str) -> _Any:
        try:
            return _importlib.import_module(f"{__name__}.{name}")
        except ModuleNotFoundError as error:
            if error.name != f"{__name__}.{name}":
                raise
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
