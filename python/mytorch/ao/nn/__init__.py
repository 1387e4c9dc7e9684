"""Layers for quantization: fused in `intrinsic`, trained in `qat`, and run in `quantized`."""

from typing import Any as _Any

from mytorch import _not_yet


def __getattr__(name: str) -> _Any:
    return _not_yet.find(__name__, name)
