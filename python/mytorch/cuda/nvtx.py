"""Names for stretches of a program, which NVIDIA's profilers show on their timeline."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from mytorch._C import _cuda

__all__ = ["mark", "range", "range_end", "range_pop", "range_push", "range_start"]


def mark(msg: str) -> None:
    """Names this instant."""
    _cuda.nvtx_mark(msg)


def range_push(msg: str) -> int:
    """Opens a nested range on this thread, and returns its depth."""
    return _cuda.nvtx_push(msg)


def range_pop() -> int:
    """Closes the innermost range, and returns its depth."""
    return _cuda.nvtx_pop()


def range_start(msg: str) -> int:
    """Opens a range that may overlap others, and that any thread may pass to `range_end`."""
    return _cuda.nvtx_start(msg)


def range_end(range_id: int) -> None:
    """Closes the range whose number `range_start` returned."""
    _cuda.nvtx_end(range_id)


@contextmanager
def range(msg: str, *args: Any, **kwargs: Any) -> Iterator[None]:
    """A range around a block or a function. Further arguments go to `msg.format`."""
    range_push(msg.format(*args, **kwargs))
    try:
        yield
    finally:
        range_pop()
