"""The `__torch_function__` protocol, for functions written in Python and for modes."""

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator
from types import FunctionType, GetSetDescriptorType, ModuleType
from typing import Any, TypeVar

from mytorch import _C
from mytorch._tensor import Tensor

__all__ = [
    "BaseTorchFunctionMode",
    "TorchFunctionMode",
    "get_default_nowrap_functions",
    "get_ignored_functions",
    "get_overridable_functions",
    "handle_torch_function",
    "has_torch_function",
    "has_torch_function_unary",
    "has_torch_function_variadic",
    "is_tensor_like",
    "is_tensor_method_or_property",
    "resolve_name",
    "wrap_torch_function",
]

_F = TypeVar("_F", bound=Callable[..., Any])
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


def wrap_torch_function(dispatcher: Callable[..., Iterable[Any]]) -> Callable[[_F], _F]:
    """A decorator that makes a function overridable by the arguments that `dispatcher` picks."""

    def decorate(function: Any) -> Any:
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


@functools.cache
def _catalogue() -> dict[Callable[..., Any], tuple[Any, str]]:
    """Each public function of tensors, with its namespace and its name in PyTorch."""
    import mytorch.nn.functional

    spaces: dict[str, Any] = {"torch": mytorch, "torch.Tensor": Tensor}
    for path in ("nn.functional", "nn.init", "linalg", "fft", "special"):
        spaces[f"torch.{path}"] = functools.reduce(getattr, path.split("."), mytorch)
    found: dict[Callable[..., Any], tuple[Any, str]] = {}
    for prefix, space in spaces.items():
        for name in dir(space):
            is_slot = space is Tensor and name.startswith("__") and not hasattr(object, name)
            if name.startswith("_") and not is_slot:
                continue
            value = getattr(space, name)
            if isinstance(value, GetSetDescriptorType):
                found[value.__get__] = value, f"{prefix}.{name}.__get__"
            elif callable(value) and not isinstance(value, type | ModuleType):
                own = getattr(value, "__name__", None) == name
                if value not in found or (own and not found[value][1].endswith(f".{name}")):
                    found[value] = space, f"{prefix}.{name}"
    return found


def _is_overridable(function: Callable[..., Any]) -> bool:
    """Everything in C is. A function in Python may instead leave that to its inner calls."""
    if not isinstance(function, FunctionType):
        return True
    return any(name.endswith("handle_torch_function") for name in function.__code__.co_names)


def resolve_name(f: Any) -> str | None:
    """The name of a function that `__torch_function__` was given, such as "torch.Tensor.add"."""
    found = _catalogue().get(f) if callable(f) else None
    return found[1] if found else None


def get_overridable_functions() -> dict[Any, list[Callable[..., Any]]]:
    """By namespace, the public functions that hand their calls to `__torch_function__`."""
    found: dict[Any, list[Callable[..., Any]]] = {}
    for function in filter(_is_overridable, _catalogue()):
        found.setdefault(_catalogue()[function][0], []).append(function)
    return found


def get_ignored_functions() -> set[Callable[..., Any]]:
    """The other public functions."""
    return {function for function in _catalogue() if not _is_overridable(function)}


_push_mode = _C._push_on_torch_function_stack
_pop_mode = _C._pop_torch_function_stack


@contextlib.contextmanager
def _pop_mode_temporarily() -> Iterator[Any]:
    mode = _pop_mode()
    try:
        yield mode
    finally:
        _push_mode(mode)


def _get_current_function_mode_stack() -> list[Any]:
    """This thread's modes, outermost first."""
    modes: list[Any] = []
    with contextlib.suppress(RuntimeError):
        while True:
            modes.insert(0, _pop_mode())
    for mode in modes:
        _push_mode(mode)
    return modes


def _get_current_function_mode() -> Any:
    modes = _get_current_function_mode_stack()
    return modes[-1] if modes else None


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
