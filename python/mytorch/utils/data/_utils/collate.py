"""Turns a list of samples into a batch that has the structure of one sample."""

from __future__ import annotations

import contextlib
import copy
import sys
from collections.abc import Callable, Mapping, MutableMapping, MutableSequence, Sequence
from typing import Any

import mytorch
from mytorch import Tensor

Rules = dict[type | tuple[type, ...], Callable[..., Any]]

default_collate_err_msg_format = (
    "default_collate: batch must contain tensors, numpy arrays, numbers, dicts or lists; found {}"
)


def _is_numeric(array: Any) -> bool:
    return array.dtype.kind not in "SUO"


def _mapping_like(model: Mapping[Any, Any], items: dict[Any, Any]) -> Any:
    """The items in a mapping of the model's class, or failing that a dict."""
    with contextlib.suppress(TypeError):
        if not isinstance(model, MutableMapping):
            return type(model)(items)  # type: ignore[call-arg]
        twin = copy.copy(model)  # keeps attributes, such as a defaultdict's factory
        twin.update(items)
        return twin
    return items


def _sequence_like(model: Sequence[Any], items: list[Any]) -> Any:
    """The same for a sequence. A tuple without field names becomes a list."""
    if isinstance(model, tuple):
        return type(model)(*items) if hasattr(model, "_fields") else items
    with contextlib.suppress(TypeError):
        if not isinstance(model, MutableSequence):
            return type(model)(items)  # type: ignore[call-arg]
        twin = copy.copy(model)
        for position, item in enumerate(items):
            twin[position] = item
        return twin
    return items


def default_convert(data: Any) -> Any:
    """Replaces the NumPy arrays and numbers in one sample with tensors."""
    numpy = sys.modules.get("numpy")
    if isinstance(data, Tensor | str | bytes):
        return data
    if numpy and isinstance(data, numpy.ndarray | numpy.generic):
        return mytorch.as_tensor(data) if _is_numeric(data) else data
    if isinstance(data, Mapping):
        return _mapping_like(data, {key: default_convert(data[key]) for key in data})
    if isinstance(data, Sequence):
        return _sequence_like(data, [*map(default_convert, data)])
    return data


def _rule_for(sample: Any, rules: Rules) -> Callable[..., Any] | None:
    return rules.get(type(sample)) or next(
        (rule for kind, rule in rules.items() if isinstance(sample, kind)), None
    )


def collate(batch: Any, *, collate_fn_map: Rules | None = None) -> Any:
    """Descends through mappings and sequences, and joins the leaves by the rule for their type.

    A rule is called as `rule(leaves, collate_fn_map=collate_fn_map)`.
    """
    model = batch[0]
    if rule := _rule_for(model, collate_fn_map or {}):
        return rule(batch, collate_fn_map=collate_fn_map)

    def join(leaves: Any) -> Any:
        return collate(leaves, collate_fn_map=collate_fn_map)

    if isinstance(model, Mapping):
        return _mapping_like(model, {key: join([each[key] for each in batch]) for key in model})
    if not isinstance(model, Sequence):
        raise TypeError(default_collate_err_msg_format.format(type(model)))
    if len(lengths := set(map(len, batch))) > 1:
        raise RuntimeError(
            f"each element in list of batch should be of equal size, but got {sorted(lengths)}"
        )
    return _sequence_like(model, [join(leaves) for leaves in zip(*batch, strict=True)])


def collate_tensor_fn(batch: Any, *, collate_fn_map: Rules | None = None) -> Tensor:
    return mytorch.stack(batch)


def collate_numpy_array_fn(batch: Any, *, collate_fn_map: Rules | None = None) -> Any:
    if not _is_numeric(batch[0]):
        raise TypeError(default_collate_err_msg_format.format(batch[0].dtype))
    return collate([*map(mytorch.as_tensor, batch)], collate_fn_map=collate_fn_map)


def collate_int_fn(batch: Any, *, collate_fn_map: Rules | None = None) -> Tensor:
    return mytorch.tensor(batch)


def collate_float_fn(batch: Any, *, collate_fn_map: Rules | None = None) -> Tensor:
    return mytorch.tensor(batch, dtype=mytorch.float64)


def collate_str_fn(batch: Any, *, collate_fn_map: Rules | None = None) -> Any:
    return batch


collate_numpy_scalar_fn = collate_int_fn


class _IsNumpy(type):
    """Recognises NumPy's classes without importing it: until it is loaded, there are none."""

    names: tuple[str, ...]

    def __instancecheck__(cls, value: object) -> bool:
        numpy = sys.modules.get("numpy")
        return numpy is not None and any(isinstance(value, getattr(numpy, n)) for n in cls.names)


class _NumpyArray(metaclass=_IsNumpy):
    names = ("ndarray",)


class _NumpyNumber(metaclass=_IsNumpy):
    names = ("number", "bool_")


# Add to this to teach default_collate another type.
default_collate_fn_map: Rules = {
    Tensor: collate_tensor_fn,
    _NumpyArray: collate_numpy_array_fn,
    _NumpyNumber: collate_numpy_scalar_fn,
    float: collate_float_fn,
    int: collate_int_fn,
    str: collate_str_fn,
    bytes: collate_str_fn,
}


def default_collate(batch: Any) -> Any:
    """Stacks tensors, arrays and numbers along a new first dimension. Strings stay in a list."""
    return collate(batch, collate_fn_map=default_collate_fn_map)
