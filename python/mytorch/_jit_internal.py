"""Where libraries look for the marks of `jit`."""

from typing import Final

from mytorch.jit._marks import _overload, _overload_method, export, ignore, is_scripting, unused
from mytorch.jit.annotations import BroadcastingList1, BroadcastingList2, BroadcastingList3

__all__ = [
    "BroadcastingList1",
    "BroadcastingList2",
    "BroadcastingList3",
    "Final",
    "_overload",
    "_overload_method",
    "export",
    "ignore",
    "is_scripting",
    "unused",
]
