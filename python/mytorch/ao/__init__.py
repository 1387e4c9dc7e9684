# mypy: implicit-reexport
"""Making models smaller and faster: `quantization`, and in `nn` the layers that it swaps in."""

from typing import TYPE_CHECKING
from typing import Any as _Any

from mytorch import _not_yet

if TYPE_CHECKING:
    from . import nn, quantization


if not TYPE_CHECKING:  # a type checker would accept any name

    def __getattr__(name: str) -> _Any:
        return _not_yet.find(__name__, name)
