"""The Tensor class: what is simpler in Python than on its C base."""

from typing import Any

from mytorch import _C


class Tensor(_C.TensorBase):
    """An n-dimensional array that can record its history for autograd."""

    __module__ = "mytorch"
    __slots__ = ()

    _make_subclass = staticmethod(_C._make_subclass)

    def as_subclass(self, cls: type) -> Any:
        """A view of this tensor that is an instance of `cls` and stays in the graph."""
        return _C._as_subclass(self, cls)

    def __repr__(self) -> str:
        return f"tensor({self.tolist()}, dtype={self.dtype})"


_C._set_tensor_class(Tensor)
