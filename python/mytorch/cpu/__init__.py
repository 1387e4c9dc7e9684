"""The CPU as a device, for code that is written for any device."""

from typing import Any

from . import amp


def is_available() -> bool:
    return True


def device_count() -> int:
    return 1


def current_device() -> str:
    return "cpu"


def synchronize(device: Any = None) -> None:
    """Returns at once: operators on the CPU have finished when they return."""
