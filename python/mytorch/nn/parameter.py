"""Tensors that register themselves when assigned to a module, and their shapeless lazy forms."""

from collections import OrderedDict
from typing import Any, cast

import mytorch
from mytorch import _C, Tensor

__all__ = [
    "Buffer",
    "Parameter",
    "UninitializedBuffer",
    "UninitializedParameter",
    "UninitializedTensorMixin",
    "is_lazy",
]


class _Role(type):
    """Lets a tensor of any class count as a Parameter or a Buffer by carrying a flag."""

    def __instancecheck__(cls, value: object) -> bool:
        if type.__instancecheck__(cls, value):
            return True
        return isinstance(value, Tensor) and cls in _FLAGS and getattr(value, _FLAGS[cls], False)


class Parameter(Tensor, metaclass=_Role):
    """A tensor that a module trains. It shares the memory of `data`."""

    __torch_function__ = _C._disabled_torch_function_impl  # type: ignore[assignment]

    def __new__(cls, data: Tensor | None = None, requires_grad: bool = True) -> "Parameter":
        source = mytorch.empty(0) if data is None else data
        if type(source) in (Tensor, Parameter):
            return _C._make_subclass(cls, source, requires_grad)
        if not isinstance(source, Tensor):
            raise TypeError(f"Parameter takes a Tensor, but got {type(source).__name__}")
        flagged = source.detach().requires_grad_(requires_grad)
        if type(flagged) is not type(source):
            raise RuntimeError(
                f"Creating a Parameter from an instance of type {type(source).__name__} requires "
                f"that detach() returns the same type, but it returned {type(flagged).__name__}"
            )
        vars(flagged)["_is_param"] = True
        return cast(Parameter, flagged)

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        if id(self) not in memo:
            memo[id(self)] = type(self)(self.data.clone(), self.requires_grad)
        return memo[id(self)]

    def __reduce_ex__(self, protocol: Any) -> Any:
        arguments: tuple[Any, ...] = (self.data, self.requires_grad, OrderedDict())
        if state := mytorch._utils._get_obj_state(self):
            return mytorch._utils._rebuild_parameter_with_state, (*arguments, state)
        return mytorch._utils._rebuild_parameter, arguments

    def __repr__(self) -> str:  # type: ignore[override]
        return f"Parameter containing:\n{super().__repr__()}"


class Buffer(Tensor, metaclass=_Role):
    """Marks a tensor as module state that is not trained. The result keeps the class of `data`."""

    __torch_function__ = _C._disabled_torch_function_impl  # type: ignore[assignment]
    persistent: bool

    def __new__(cls, data: Tensor | None = None, *, persistent: bool = True) -> "Buffer":
        source = mytorch.empty(0) if data is None else data
        if not isinstance(source, Tensor):
            raise TypeError(f"Buffer takes a Tensor, but got {type(source).__name__}")
        return _as_buffer(source.detach().requires_grad_(source.requires_grad), persistent)


_FLAGS: dict[type, str] = {Parameter: "_is_param", Buffer: "_is_buffer"}


def _as_buffer(tensor: Tensor, persistent: bool) -> Any:
    vars(tensor).update(persistent=persistent, _is_buffer=True)
    return tensor


# What makes sense without a shape. Properties are always readable.
_SHAPELESS_METHODS = frozenset(
    "__get__ __set__ __hash__ size copy_ is_complex is_floating_point get_device "
    "to cpu cuda half bfloat16 float double char short int long".split()
)
_ADVICE = "Run the module on a dummy batch, or load a state dict, to initialize it first."


class UninitializedTensorMixin:
    """A placeholder with a dtype and a device, which refuses computation until `materialize`."""

    __slots__ = ()

    def materialize(self: Any, shape: Any, device: Any = None, dtype: Any = None) -> None:
        """Turns this very object into an ordinary, unfilled parameter or buffer."""
        blank = self.data
        device = blank.device if device is None else device
        self.data = mytorch.empty(shape, device=device, dtype=dtype or blank.dtype)
        self.__class__ = self.cls_to_become

    @property
    def shape(self) -> Any:
        """Raises, since there is no data until the first forward pass."""
        raise RuntimeError(
            f"Can't access the shape of an uninitialized parameter or buffer. {_ADVICE}"
        )

    def share_memory_(self) -> Any:
        """Raises, since there is no data until the first forward pass."""
        raise RuntimeError(f"Can't share memory on an uninitialized parameter or buffer. {_ADVICE}")

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"

    def __reduce_ex__(self: Any, protocol: Any) -> Any:
        blank = self.data
        return type(self), (self.requires_grad, blank.device, blank.dtype), vars(self) or None

    def __deepcopy__(self: Any, memo: dict[int, Any]) -> Any:
        if id(self) not in memo:
            kind, arguments, state = self.__reduce_ex__(None)
            memo[id(self)] = kind(*arguments)
            vars(memo[id(self)]).update(state or {})
        return memo[id(self)]

    @classmethod
    def __torch_function__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = getattr(func, "__name__", func)
        if name not in _SHAPELESS_METHODS:
            raise ValueError(f"Attempted to use an uninitialized parameter in {name}. {_ADVICE}")
        return _C._disabled_torch_function_impl(func, types, args, kwargs or {})


class UninitializedParameter(UninitializedTensorMixin, Parameter):  # type: ignore[misc]
    """A parameter whose shape is not known yet."""

    cls_to_become = Parameter

    def __new__(cls, requires_grad: bool = True, device: Any = None, dtype: Any = None) -> Any:
        return _C._make_subclass(cls, mytorch.empty(0, device=device, dtype=dtype), requires_grad)


class UninitializedBuffer(UninitializedTensorMixin, Tensor):  # type: ignore[misc]
    """A buffer whose shape is not known yet."""

    cls_to_become = Tensor

    def __new__(
        cls,
        requires_grad: bool = False,
        device: Any = None,
        dtype: Any = None,
        persistent: bool = True,
    ) -> Any:
        blank = mytorch.empty(0, device=device, dtype=dtype)
        return _as_buffer(_C._make_subclass(cls, blank, requires_grad), persistent)

    def __reduce_ex__(self: Any, protocol: Any) -> Any:
        """PyTorch cannot give one a state, so the constructor restores what it can."""
        kind, arguments, state = super().__reduce_ex__(protocol)
        rest = {k: v for k, v in (state or {}).items() if k not in ("persistent", "_is_buffer")}
        return kind, (*arguments, self.persistent), rest or None


def is_lazy(param: object) -> bool:
    """Whether this parameter or buffer still waits for its shape."""
    return isinstance(param, UninitializedTensorMixin)
