"""Contexts that switch the recording of operations on or off for the calling thread."""

from mytorch import _C
from mytorch._C._functions import is_grad_enabled


class set_grad_enabled:
    def __init__(self, mode: bool) -> None:
        self.prev = is_grad_enabled()
        _C._set_grad_enabled(mode)

    def __enter__(self) -> None:
        pass

    def __exit__(self, *details: object) -> None:
        _C._set_grad_enabled(self.prev)


def no_grad() -> set_grad_enabled:
    return set_grad_enabled(False)


def enable_grad() -> set_grad_enabled:
    return set_grad_enabled(True)
