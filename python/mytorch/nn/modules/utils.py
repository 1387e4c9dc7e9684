"""Small helpers for layers: sizes given once or per dimension, and prefixes in state dicts."""

from collections.abc import Callable, Iterable
from typing import Any


def _ntuple(n: int, name: str = "parse") -> Callable[[Any], tuple[Any, ...]]:
    def as_tuple(value: Any) -> tuple[Any, ...]:
        return tuple(value) if isinstance(value, Iterable) else (value,) * n

    as_tuple.__name__ = as_tuple.__qualname__ = name
    return as_tuple


_single = _ntuple(1, "_single")
_pair = _ntuple(2, "_pair")
_triple = _ntuple(3, "_triple")
_quadruple = _ntuple(4, "_quadruple")


def _reverse_repeat_tuple(t: Iterable[int], n: int) -> tuple[int, ...]:
    """Each item `n` times, last first: the order in which `pad` takes dimensions."""
    return tuple(item for item in [*t][::-1] for _ in range(n))


def consume_prefix_in_state_dict_if_present(state_dict: dict[str, Any], prefix: str) -> None:
    """Strips a wrapper's prefix, such as "module.", from the keys and the metadata, in place."""
    metadata = getattr(state_dict, "_metadata", {})
    for table in (state_dict, metadata):
        for key in list(table):
            is_wrapped_root = table is metadata and f"{key}." == prefix
            if is_wrapped_root or key.startswith(prefix):
                table[key[len(prefix) :]] = table.pop(key)
