"""Ways to train on many ranks: uneven inputs, and compressed gradients."""

from typing import Any

from mytorch import _not_yet

from .join import Join, Joinable, JoinHook

__all__ = ["Join", "JoinHook", "Joinable"]


def __getattr__(name: str) -> Any:
    return _not_yet.find(__name__, name)
