"""NumPy inside compiled functions: `tensor.numpy()` gives a stand-in, whose calls become operators.

A call that `_numpy_rules` lacks, or whose arguments a rule declines, goes to NumPy itself on the
same memory. No stand-in outlives the compiled call where it can be replaced by a real array.
"""

import operator
import weakref
from collections.abc import Callable
from threading import get_ident
from typing import Any

import numpy as np

import mytorch
from mytorch import _C, Tensor

from . import _numpy_rules as rules
from ._replace import replace_everywhere, replace_leaves

_current_session = _C._compile.current_session
_CONVERSIONS = mytorch.from_numpy, mytorch.as_tensor, mytorch.asarray, mytorch.tensor
_alive: "weakref.WeakValueDictionary[int, StandIn]" = weakref.WeakValueDictionary()


class StandIn(_C._BufferProxy):
    """An array, or if `is_scalar` a NumPy scalar, whose memory is a tensor's."""

    __slots__ = ("__weakref__", "_real", "is_scalar", "tensor", "thread")

    def __init__(self, tensor: Tensor, is_scalar: bool = False) -> None:
        fields = {"tensor": tensor, "is_scalar": is_scalar, "_real": None, "thread": get_ident()}
        for name, value in fields.items():
            object.__setattr__(self, name, value)
        _alive[id(self)] = self

    def materialize(self) -> Any:
        if self._real is None:
            array = self.tensor.__array__()  # numpy() would give a stand-in
            object.__setattr__(self, "_real", array[()] if self.is_scalar else array)
        return self._real

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return self.dtype.type if self.is_scalar else np.ndarray

    def __getattr__(self, name: str) -> Any:
        if self._real is None and name in rules.FACTS:
            return rules.FACTS[name](self.tensor)
        if name == "T":
            return _run(np.transpose, (self,), {}, lambda array: array.T)
        if name in rules.METHODS:

            def method(*args: Any, **kwargs: Any) -> Any:
                def fallback(array: Any, *args: Any, **kwargs: Any) -> Any:
                    return getattr(array, name)(*args, **kwargs)

                return _run(name, (self, *args), kwargs, fallback)

            return method
        return getattr(self.materialize(), name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self.materialize(), name, real_arrays(value))

    def __len__(self) -> int:
        return len(self.tensor if self._real is None and self.tensor.ndim else self.materialize())

    def __hash__(self) -> int:
        return hash(self.materialize())

    def __bool__(self) -> bool:
        if (session := _current_session()) and session.minded_read():
            session.note_break("Data-dependent branching: control flow needs an array's value")
        return bool(self.materialize())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(self.materialize(), dtype, copy=copy)

    def __array_ufunc__(self, ufunc: Any, method: str, *args: Any, **kwargs: Any) -> Any:
        return _run(ufunc if method == "__call__" else None, args, kwargs, getattr(ufunc, method))

    def __array_function__(self, function: Any, kinds: Any, args: Any, kwargs: Any) -> Any:
        return _run(function, args, kwargs, function)

    @classmethod
    def __torch_function__(cls, function: Any, kinds: Any, args: Any, kwargs: Any = None) -> Any:
        first, kwargs = args[0] if args else None, kwargs or {}
        if function in _CONVERSIONS and type(first) is StandIn and first._real is None:
            shown = first.tensor.clone() if first.is_scalar else first.tensor.data
            if function is mytorch.from_numpy:
                return shown
            if function is mytorch.tensor:
                function, shown = mytorch.asarray, shown.clone()
            return function(shown, *args[1:], **kwargs)
        return function(*real_arrays(args), **real_arrays(kwargs))

    def __getitem__(self, index: Any) -> Any:
        return _run(operator.getitem, (self, index), {}, operator.getitem)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self.materialize().__reduce_ex__(protocol)


def _add_operators() -> None:
    def add(name: str, key: Any, fallback: Any, flip: bool = False) -> None:
        def method(*args: Any) -> Any:
            return _run(key, args[::-1] if flip else args, {}, fallback)

        setattr(StandIn, f"__{name}__", method)

    for name, ufunc in rules.BINARY_OPERATORS.items():
        function = getattr(operator, f"__{name}__")
        add(name, ufunc, function)
        add(f"r{name}", ufunc, function, flip=True)
        add(f"i{name}", None, getattr(operator, f"__i{name}__"))
    for name, key in rules.OTHER_OPERATORS.items():
        add(name, key, getattr(operator, f"__{name}__"))
    for name in "setitem contains index pos".split():
        add(name, None, getattr(operator, f"__{name}__"))
    for function in int, float, complex, iter, repr, str, format, round, divmod:
        add(function.__name__, None, function)
    add("rdivmod", None, divmod, flip=True)


_add_operators()


def map_leaves(value: Any, kind: Any, convert: Callable[[Any], Any]) -> Any:
    """A copy of nested arguments."""
    if issubclass(type(value), kind):
        return convert(value)
    if type(value) in (list, tuple):
        return type(value)(map_leaves(item, kind, convert) for item in value)
    if type(value) is dict:
        return {key: map_leaves(item, kind, convert) for key, item in value.items()}
    return value


def real_arrays(value: Any) -> Any:
    return map_leaves(value, StandIn, StandIn.materialize)


def _operand(value: Any) -> Any:
    if type(value) is StandIn and value._real is None:
        return value.tensor
    if type(value) is StandIn:  # the program may have changed its shape or its dtype
        value = value._real
    if isinstance(value, Tensor) or (
        type(value) is not np.ndarray and isinstance(value, np.ndarray)
    ):
        raise rules.Declined
    if value.dtype not in rules.TO_TORCH:
        raise rules.Declined
    copy = mytorch.from_numpy(np.array(value))
    return copy if copy.ndim else copy.clone()  # what reads NumPy's memory is not fused


def _result(tensor: Tensor, key: Any, session: Any) -> Any:
    result = StandIn(tensor, not tensor.ndim and key not in rules.KEEP_ARRAYS)
    return result if tensor.ndim or session.captures_array(tensor) else result.materialize()


def _run(key: Any, args: Any, kwargs: Any, fallback: Callable[..., Any]) -> Any:
    session = _current_session()
    rule = rules.RULES.get(key) if session else None
    if rule:
        try:
            first = args[0] if args else None
            if key in rules.MAY_ALIAS and (
                type(first) is not StandIn or first._real is not None or first.is_scalar
            ):
                raise rules.Declined
            kinds = StandIn, np.ndarray, np.generic, Tensor
            with mytorch.no_grad(), mytorch.autocast("cpu", enabled=False):
                result = rule(*map_leaves(args, kinds, _operand), **kwargs)
            return map_leaves(result, Tensor, lambda t: _result(t, key, session))
        except (rules.Declined, TypeError, IndexError, RuntimeError, ValueError, OverflowError):
            pass  # NumPy does it, or says in its own words what is wrong
    result = fallback(*real_arrays(args), **real_arrays(kwargs))
    # In-place operators give back the object that they were called on.
    first = args[0] if args else None
    return (
        first if type(first) is StandIn and result is first._real and result is not None else result
    )


def stand_in(tensor: Tensor, force: bool) -> StandIn | None:
    """None where `numpy()` would raise or copy."""
    is_plain = type(tensor) in (Tensor, mytorch.nn.Parameter) and tensor.device.type == "cpu"
    if not is_plain or tensor.dtype not in rules.TO_NUMPY or tensor.is_neg() or not tensor.numel():
        return None
    if tensor.requires_grad and mytorch.is_grad_enabled() and not force:
        return None
    return StandIn(tensor.data)  # an array's writes do not count as versions


def array_of(tensor: Tensor) -> Any:
    session = _current_session()
    array = stand_in(tensor, True) if session and session.captures_array(tensor) else None
    if array is None:
        return tensor.numpy(force=True)
    session.made_arrays = True
    return array


def tensors_of(value: Any) -> Any:
    return map_leaves(value, (StandIn, np.ndarray, np.generic), mytorch.as_tensor)


def restore_arrays(holder: list[Any]) -> None:
    """Puts real arrays in the result that `holder` has, and wherever the program left stand-ins."""
    if not _alive:
        return
    replace_leaves(holder, StandIn.materialize, lambda kind: kind is StandIn)
    escaped = [each for each in _alive.values() if each.thread == get_ident()]
    for each in escaped:
        del _alive[id(each)]
    replace_everywhere(escaped, [each.materialize() for each in escaped])
