"""The handle that every `register_*_hook` returns."""

import weakref
from collections import OrderedDict
from collections.abc import Callable
from typing import Any

__all__ = ["RemovableHandle", "unserializable_hook"]

_next_id = 0  # not on the class: each write there would invalidate its cached lookups


class RemovableHandle:
    """Removes the entry `id` from a table of hooks, and from the `extra_dict` tables beside it.

    It does not keep the tables alive. As a context manager, it removes the hook on exit.
    """

    def __init__(self, hooks_dict: Any, *, extra_dict: Any = None) -> None:
        extras = [extra_dict] if isinstance(extra_dict, dict) else extra_dict or ()
        self._attach(hooks_dict, _next_id, extras)

    def _attach(self, table: Any, key: int, extras: Any) -> None:
        global _next_id
        _next_id = max(key + 1, _next_id)
        self.hooks_dict_ref = weakref.ref(table)
        self.id = key
        self.extra_dict_ref = tuple(map(weakref.ref, extras))

    def remove(self) -> None:
        """Unregisters the hook. Doing so again is harmless."""
        for reference in (self.hooks_dict_ref, *self.extra_dict_ref):
            if table := reference():
                table.pop(self.id, None)

    def __getstate__(self) -> tuple[Any, ...]:
        return self.hooks_dict_ref(), self.id, tuple(extra() for extra in self.extra_dict_ref)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        table, key = state[:2]
        extras = state[2] if len(state) > 2 else ()  # older pickles have none
        living = [extra for extra in extras or () if extra is not None]
        self._attach(OrderedDict() if table is None else table, key, living)

    def __enter__(self) -> "RemovableHandle":
        return self

    def __exit__(self, *details: object) -> None:
        self.remove()


def unserializable_hook(f: Callable[..., Any]) -> Callable[..., Any]:
    """Marks a tensor hook as one that is meant to be left out of pickles."""
    vars(f)["__torch_unserializable__"] = True
    return f
