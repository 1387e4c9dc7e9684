"""The old wrapper of tensors, which every tensor now is."""

import warnings
from typing import Any

from mytorch import _C, Tensor, empty


class _Engine:
    queue_callback = staticmethod(_C._queue_callback)


class _AnyTensor(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, Tensor)


class Variable(metaclass=_AnyTensor):
    """`Variable(data, requires_grad)` returns a leaf Tensor that shares the memory of `data`."""

    _execution_engine = _Engine()

    def __new__(cls, data: Any = None, requires_grad: bool = False, volatile: bool = False) -> Any:
        if volatile:
            warnings.warn("volatile was removed and has no effect; use no_grad()", stacklevel=2)
        if data is None:
            data = empty(0)
        if not isinstance(data, Tensor):
            raise TypeError(f"Variable data has to be a tensor, but got {type(data).__name__}")
        return _C._make_subclass(Tensor, data, bool(requires_grad))
