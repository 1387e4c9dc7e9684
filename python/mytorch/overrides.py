"""The `__torch_function__` protocol, for functions written in Python and for modes."""

import functools
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from mytorch import _C
from mytorch._tensor import Tensor

__all__ = [
    "BaseTorchFunctionMode",
    "TorchFunctionMode",
    "get_default_nowrap_functions",
    "handle_torch_function",
    "has_torch_function",
    "has_torch_function_unary",
    "has_torch_function_variadic",
    "is_tensor_like",
    "is_tensor_method_or_property",
    "wrap_torch_function",
]

_Mode = TypeVar("_Mode", bound="TorchFunctionMode")

has_torch_function = _C._has_torch_function


def has_torch_function_unary(value: Any) -> bool:
    """`has_torch_function` for one argument."""
    return has_torch_function((value,))


def has_torch_function_variadic(*values: Any) -> bool:
    """`has_torch_function` for separate arguments."""
    return has_torch_function(values)


def handle_torch_function(
    public_api: Callable[..., Any], relevant_args: Iterable[Any], *args: Any, **kwargs: Any
) -> Any:
    """Hands `public_api(*args, **kwargs)` to the mode, then to the overriding arguments."""
    return _C._handle_torch_function(public_api, relevant_args, args, kwargs)


def wrap_torch_function(dispatcher: Callable[..., Iterable[Any]]) -> Callable[..., Any]:
    """A decorator that makes a function overridable by the arguments that `dispatcher` picks."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def overridable(*args: Any, **kwargs: Any) -> Any:
            relevant = tuple(dispatcher(*args, **kwargs))
            if has_torch_function(relevant):
                return _C._handle_torch_function(overridable, relevant, args, kwargs)
            return function(*args, **kwargs)

        return overridable

    return decorate


def is_tensor_like(inp: Any) -> bool:
    """Whether it is a tensor, or has a `__torch_function__`."""
    return isinstance(inp, Tensor) or hasattr(inp, "__torch_function__")


def is_tensor_method_or_property(func: Callable[..., Any]) -> bool:
    """Whether a function given to `__torch_function__` is a method or a getter of tensors."""
    name = getattr(func, "__name__", "")
    return name == "__get__" or getattr(Tensor, name, None) is func


def get_default_nowrap_functions() -> set[Callable[..., Any]]:
    """The getters whose results a subclass must leave as they are, since they are stored fields."""
    return {vars(_C.TensorBase)[name].__get__ for name in ("grad", "_base")}


class TorchFunctionMode:
    """While it is entered, its `__torch_function__` gets every call that this thread makes.

    It is off the stack during that method, which can therefore call `func` itself.
    """

    def __torch_function__(
        self, func: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define __torch_function__")

    def __enter__(self: _Mode) -> _Mode:
        _C._push_on_torch_function_stack(self)
        return self

    def __exit__(self, *details: object) -> None:
        _C._pop_torch_function_stack()


class BaseTorchFunctionMode(TorchFunctionMode):
    """A mode that passes every call on."""

    def __torch_function__(
        self, func: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        return func(*args, **(kwargs or {}))
