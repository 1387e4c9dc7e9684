"""Moving a batch to page-locked memory."""

import copy
from collections.abc import Mapping, MutableMapping, MutableSequence, Sequence
from typing import Any


def pin_memory(data: Any, device: Any = None) -> Any:
    """Pins whatever has a `pin_memory` method, inside any containers. All GPUs can use it."""
    if hasattr(data, "pin_memory"):
        return data.pin_memory()
    if isinstance(data, (str, bytes)) or not isinstance(data, (Mapping, Sequence)):
        return data
    keys: Any = data.keys() if isinstance(data, Mapping) else range(len(data))
    pinned = {key: pin_memory(data[key]) for key in keys}
    if hasattr(data, "_make"):
        return data._make(pinned.values())
    plain: Any = pinned if isinstance(data, Mapping) else list(pinned.values())
    if isinstance(data, tuple):
        return plain  # a list, as collation makes of a tuple
    try:
        if not isinstance(data, (MutableMapping, MutableSequence)):
            return type(data)(plain)  # type: ignore[call-arg]
        twin = copy.copy(data)  # keeps a subclass's attributes
        for key, value in pinned.items():
            twin[key] = value
    except TypeError:
        return plain
    return twin
