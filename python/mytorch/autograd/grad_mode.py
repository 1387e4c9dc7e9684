"""Contexts that switch the recording of operations on or off for the calling thread."""

import functools
from collections.abc import Callable, Generator
from typing import TYPE_CHECKING, Any, TypeVar, cast, overload

from mytorch._C import _set_grad_enabled, _set_inference_mode

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["enable_grad", "inference_mode", "no_grad", "set_grad_enabled"]

_F = TypeVar("_F", bound=Callable[..., Any])
_CO_GENERATOR = 0x20  # inspect has this flag, but is slow to import


def _makes_generator(function: Any) -> bool:
    while isinstance(function, functools.partial):
        function = function.func
    code = getattr(function, "__code__", None)
    return code is not None and bool(code.co_flags & _CO_GENERATOR)


def _drive(steps: Generator[Any, Any, Any], context: Callable[[], Any]) -> Generator[Any, Any, Any]:
    """`yield from steps`, inside the context only while `steps` itself runs."""
    resume: Callable[[Any], Any] = steps.send
    message = None
    while True:
        try:
            with context():
                item = resume(message)
        except StopIteration as end:
            return end.value
        try:
            resume, message = steps.send, (yield item)
        except GeneratorExit:
            with context():
                steps.close()
            raise
        except BaseException as error:
            resume, message = steps.throw, error


class _DecoratorContextManager:
    """A context that also decorates functions. Each call enters a fresh `clone()`."""

    def clone(self) -> Any:
        """A new context like this one, for each call of a decorated function."""
        return type(self)()

    def __call__(self, function: _F) -> _F:
        fresh = self.clone

        def call(*args: Any, **kwargs: Any) -> Any:
            with fresh():
                return function(*args, **kwargs)

        def generate(*args: Any, **kwargs: Any) -> Any:
            return (yield from _drive(function(*args, **kwargs), fresh))

        wrapper = generate if _makes_generator(function) else call
        return cast(_F, functools.wraps(function)(wrapper))


class _FixedGradMode(_DecoratorContextManager):
    _enabled: bool
    prev = False

    @overload
    def __new__(cls) -> "Self": ...
    @overload
    def __new__(cls, orig_func: _F) -> _F: ...  # type: ignore[misc]
    def __new__(cls, orig_func: Any = None) -> Any:
        self = object.__new__(cls)
        return self if orig_func is None else self(orig_func)

    def __enter__(self) -> None:
        self.prev = _set_grad_enabled(self._enabled)

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        _set_grad_enabled(self.prev)


class no_grad(_FixedGradMode):
    """Stops recording, so results do not require grad. A context or a decorator."""

    _enabled = False


class enable_grad(_FixedGradMode):
    """Resumes recording inside `no_grad`. A context or a decorator."""

    _enabled = True


class set_grad_enabled(_DecoratorContextManager):
    """Switches recording at once. As a context or a decorator, it switches back afterwards."""

    def __init__(self, mode: bool) -> None:
        self.prev = _set_grad_enabled(mode)
        self.mode = mode

    def clone(self) -> "set_grad_enabled":
        """A new context like this one, for each call of a decorated function."""
        return type(self)(self.mode)

    def __call__(self, function: _F) -> _F:
        _set_grad_enabled(self.prev)  # decorating must not switch anything yet
        return super().__call__(function)

    def __enter__(self) -> None:
        _set_grad_enabled(self.mode)

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        _set_grad_enabled(self.prev)

    def __repr__(self) -> str:
        return f"{type(self).__module__}.{type(self).__name__}(mode={self.mode})"


class inference_mode(_DecoratorContextManager):
    """Like `no_grad`, but the tensors made inside can never be saved for a backward pass."""

    @overload
    def __new__(cls, mode: bool = True) -> "Self": ...
    @overload
    def __new__(cls, mode: _F) -> _F: ...  # type: ignore[misc]
    def __new__(cls, mode: Any = True) -> Any:
        return object.__new__(cls) if isinstance(mode, bool) else cls()(mode)

    def __init__(self, mode: Any = True) -> None:
        self.mode = mode

    def __call__(self, function: _F) -> _F:
        if not callable(function):
            raise TypeError(f"inference_mode takes a bool or a function, not {function!r}")
        return super().__call__(function)

    def clone(self) -> "inference_mode":
        """A new context like this one, for each call of a decorated function."""
        return type(self)(self.mode)

    def __enter__(self) -> None:
        self._outer = _set_inference_mode(self.mode, not self.mode)

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        _set_inference_mode(*self._outer)
