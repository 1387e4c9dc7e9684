"""Takes the objects that only make sense in a compiled call out of the program's data."""

import collections
import contextlib
import gc
import types
from collections.abc import Callable
from typing import Any


def replace_leaves(
    value: Any, replace: Callable[[Any], Any], is_leaf: Callable[[type], bool], depth: int = 8
) -> Any:
    """Lists and dictionaries keep their identity. Only tuples that must change are made anew."""
    kind = type(value)
    if is_leaf(kind):
        return replace(value)
    if not depth or not issubclass(kind, (list, tuple, dict)):
        return value
    old = dict(value.items() if isinstance(value, dict) else enumerate(value))
    new = {key: replace_leaves(item, replace, is_leaf, depth - 1) for key, item in old.items()}
    changed = [key for key in old if new[key] is not old[key]]
    if changed and isinstance(value, tuple):
        return getattr(kind, "_make", kind)(new.values())
    for key in changed:
        value[key] = new[key]
    return value


def replace_everywhere(old: list[Any], new: list[Any]) -> None:
    """In containers, attributes and closures. A tuple is made anew, and replaced in its turn."""
    mark = object()  # on Python 3.13, get_referrers also finds the tuple of its own arguments
    while old:
        by_id = dict(zip(map(id, old), new, strict=True))
        places = [place for place in gc.get_referrers(mark, *old) if place is not old]
        tuples = [p for p in places if type(p) is tuple or _is_named_tuple(p)]
        tuples = [each for each in tuples if each[0] is not mark]
        for place in places:
            _replace_in(place, by_id)
        new = [tuple.__new__(type(t), [by_id.get(id(item), item) for item in t]) for t in tuples]
        old = tuples


def _is_named_tuple(value: Any) -> bool:
    return issubclass(type(value), tuple) and hasattr(type(value), "_make")


def _replace_in(place: Any, by_id: dict[int, Any]) -> None:
    kind = type(place)
    if kind is types.CellType:
        place.cell_contents = by_id.get(id(place.cell_contents), place.cell_contents)
    elif issubclass(kind, (list, dict, collections.deque)):
        for key, item in list(place.items() if issubclass(kind, dict) else enumerate(place)):
            if id(item) in by_id:
                place[key] = by_id[id(item)]
    else:
        if type(fields := getattr(place, "__dict__", None)) is dict:
            _replace_in(fields, by_id)
        members = (m for c in kind.__mro__ if "__slots__" in vars(c) for m in vars(c).values())
        for slot in (member for member in members if type(member) is types.MemberDescriptorType):
            with contextlib.suppress(AttributeError, KeyError):  # it is empty, or holds another
                slot.__set__(place, by_id[id(slot.__get__(place))])
