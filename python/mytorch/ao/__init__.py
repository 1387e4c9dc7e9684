"""Making models smaller and faster: `quantization`, and in `nn` the layers that it swaps in."""

from typing import Any as _Any

from mytorch import _not_yet


def __getattr__(name: str) -> _Any:
    return _not_yet.find(__name__, name)
