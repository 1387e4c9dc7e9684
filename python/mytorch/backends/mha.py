"""A permission that is never used: attention layers have one path for training and inference."""

_fastpath_enabled = True


def get_fastpath_enabled() -> bool:
    """The value last given to `set_fastpath_enabled`."""
    return _fastpath_enabled


def set_fastpath_enabled(value: bool) -> None:
    """Sets the flag by which callers allow a faster path for attention layers."""
    global _fastpath_enabled
    _fastpath_enabled = bool(value)
