"""The machine's accelerator, whatever its kind. No back end drives one yet."""

from mytorch import device


def is_available() -> bool:
    return False


def device_count() -> int:
    return 0


def current_accelerator(check_available: bool = False) -> device | None:
    """The device that this build can drive, or None."""
    return None
