# mypy: implicit-reexport
"""The CPU as a device, for code that is written for any device."""

from typing import Any

from . import amp


def is_available() -> bool:
    """Always True, for code that serves any device."""
    return True


def device_count() -> int:
    """Always 1, however many cores there are."""
    return 1


def current_device() -> str:
    """Always "cpu"."""
    return "cpu"


def synchronize(device: Any = None) -> None:
    """Returns at once: operators on the CPU have finished when they return."""


def set_device(device: Any) -> None:
    """Changes nothing: there is one CPU device."""
