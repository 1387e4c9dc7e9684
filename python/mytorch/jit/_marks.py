"""What a program says to the compiler, and asks of it. In plain Python these change nothing."""

import contextlib
import functools
import os
import threading
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import mytorch

T = TypeVar("T")


class _State(threading.local):
    inside = False  # whether scripted code is running
    tracer: Any = None  # None also while it runs what it has recorded as one step


state = _State()
overloaded: set[tuple[str, str]] = set()  # modules and qualified names


def is_enabled() -> bool:
    return os.environ.get("PYTORCH_JIT", "1").lower() not in ("0", "false", "no")


def is_scripting() -> bool:
    """True in scripted code, where the branches that it rules out need not be scriptable."""
    return False


def is_tracing() -> bool:
    """True in code that `trace` is recording."""
    return state.tracer is not None


def _function_in(member: Any) -> Any:
    if isinstance(member, (staticmethod, classmethod)):
        return member.__func__
    return member.fget if isinstance(member, property) else member


def set_mark(member: T, mark: str) -> T:
    with contextlib.suppress(AttributeError):  # a builtin, which is never scripted
        _function_in(member)._jit_mark = mark
    return member


def mark_of(member: Any) -> str | None:
    mark: str | None = getattr(_function_in(member), "__dict__", {}).get("_jit_mark")
    return mark


def export(fn: T) -> T:
    """Scripts a method of a module even though `forward` does not call it."""
    return set_mark(fn, "export")


def unused(fn: T) -> T:
    """Leaves a function out. Calling it from scripted code raises."""
    return set_mark(fn, "unused")


def ignore(drop: Any = False, **kwargs: Any) -> Any:
    """Leaves a function to Python. A program that calls it runs, but cannot be saved."""
    if not isinstance(drop, bool):
        return set_mark(drop, "ignore")
    if drop or kwargs.get("drop_on_export"):
        return unused
    return lambda fn: set_mark(fn, "ignore")


def interface(obj: T) -> T:
    """Makes a class a type that any object or module with its methods has."""
    if not isinstance(obj, type):
        raise RuntimeError(f"interface must be applied to a class, not to {obj!r}")
    return set_mark(obj, "interface")


def _overload(func: Any) -> Any:
    """Declares one signature of the function of this name that follows."""
    overloaded.add((func.__module__, getattr(func, "__qualname__", "")))
    return func


_overload_method = _overload


def script_if_tracing(fn: Callable[..., T]) -> Callable[..., T]:
    """Scripts a function when a trace calls it, so that it keeps its control flow there."""
    scripted = functools.cache(lambda: mytorch.jit.script(fn))

    @functools.wraps(fn)
    def choose(*args: Any, **kwargs: Any) -> Any:
        return (scripted() if is_tracing() else fn)(*args, **kwargs)

    vars(choose)["_jit_stands_for"] = choose, fn
    return choose


_script_if_tracing = script_if_tracing


def optimized_execution(should_optimize: bool) -> contextlib.AbstractContextManager[None]:
    """Allows or forbids optimizations. Scripted code runs as it was written either way."""
    return contextlib.nullcontext()


def annotate(the_type: object, the_value: T) -> T:
    """Gives an expression a type, as an annotation gives one to a variable."""
    return the_value


def _unwrap_optional(x: T | None) -> T:
    if x is None:
        raise AssertionError("Unwrapping null optional")
    return x


class Attribute(NamedTuple):
    """An attribute of a module with its type. The scripted module has the bare value."""

    value: Any
    type: Any


def fork(func: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Calls `func` now, and gives its result as a finished future."""
    future: Any = mytorch.futures.Future()
    future.set_result(func(*args, **kwargs))
    return future


def wait(future: Any) -> Any:
    """The result of a `fork`."""
    return future.wait()
