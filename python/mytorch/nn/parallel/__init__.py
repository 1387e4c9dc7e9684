# mypy: implicit-reexport
"""Wrappers that spread a module over devices."""

from typing import TYPE_CHECKING, Any

from mytorch import _not_yet

from .data_parallel import DataParallel
from .distributed import DistributedDataParallel

__all__ = ["DataParallel", "DistributedDataParallel"]


if not TYPE_CHECKING:  # a type checker would accept any name

    def __getattr__(name: str) -> Any:
        return _not_yet.find(__name__, name)
