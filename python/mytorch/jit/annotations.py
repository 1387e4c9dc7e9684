"""Types for annotating scripted code."""

import typing
from typing import Any, Optional, Union

from mytorch import Tensor

__all__ = ["Any", "Optional", "Tensor", "Union"]

Dict, List, Tuple = dict, list, tuple


class _BroadcastingList:
    """`BroadcastingList2[int]` is a list of two integers, or one integer that stands for both."""

    def __init__(self, length: int) -> None:
        self.length = length

    def __getitem__(self, item: Any) -> Any:
        return typing.Annotated[list[item], self]


BroadcastingList1, BroadcastingList2, BroadcastingList3 = map(_BroadcastingList, (1, 2, 3))
