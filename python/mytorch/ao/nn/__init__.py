# mypy: implicit-reexport
"""Layers for quantization: fused in `intrinsic`, trained in `qat`, and run in `quantized`."""

from typing import TYPE_CHECKING
from typing import Any as _Any

from mytorch import _not_yet

if TYPE_CHECKING:
    from . import intrinsic, qat, quantized


if not TYPE_CHECKING:  # a type checker would accept any name

    def __getattr__(name: str) -> _Any:
        return _not_yet.find(__name__, name)
