# mypy: implicit-reexport
"""`compile`, and the means to steer it. docs/compile.md says how it works.

Libraries import this to ask `is_compiling()`, so all else is imported when it is needed.
"""

import contextlib
import functools
import os
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar, overload

from mytorch import _C, _not_yet

__all__ = [
    "allow_in_graph",
    "assume_constant_result",
    "compile",
    "cudagraph_mark_step_begin",
    "disable",
    "is_compiling",
    "is_dynamo_compiling",
    "is_exporting",
    "list_backends",
    "nested_compile_region",
    "reset",
    "set_stance",
    "substitute_in_graph",
    "wrap_numpy",
]

_F = TypeVar("_F", bound=Callable[..., Any])
_T = TypeVar("_T")
_STANCES = ("default", "force_eager", "eager_on_recompile", "fail_on_recompile")
_current_session = _C._compile.current_session


@overload
def compile(model: _F, **settings: Any) -> _F: ...
@overload
def compile(model: None = None, **settings: Any) -> Callable[[_F], _F]: ...
def compile(  # type: ignore[misc]
    model: Any = None,
    *,
    fullgraph: bool = False,
    dynamic: bool | None = None,
    backend: str | Callable[..., Any] | None = None,
    mode: str | None = None,
    options: dict[str, Any] | None = None,
    disable: bool = False,
    recompile_limit: int | None = None,
) -> Any:
    """A function or module that means the same as `model`, and whose operators run as graphs.

    Without `model` it is a decorator. `fullgraph` makes graph breaks errors. `backend` is a name
    from `list_backends`, or `backend(graph_module, example_inputs)`, which returns a callable and
    also gets `mode` or `options`. With `dynamic`, its graphs serve tensors of other sizes too.
    """
    if mode is not None and options is not None:
        raise RuntimeError("Either mode or options can be specified, but not both at once.")
    if disable or "1" in map(os.environ.get, ("TORCH_COMPILE_DISABLE", "TORCHDYNAMO_DISABLE")):
        return _unchanged if model is None else model
    from mytorch._dynamo.eval_frame import Settings

    settings = Settings(backend, mode, options, bool(fullgraph), dynamic, recompile_limit)
    settings.resolve_backend()  # a wrong name is reported here, and not at the first call
    return settings.apply if model is None else settings.apply(model)


def _unchanged(subject: _T) -> _T:
    return subject


def is_compiling() -> bool:
    """Whether the caller runs inside a compiled function, and not in a disabled one."""
    return _current_session() is not None


def is_dynamo_compiling() -> bool:
    """The same as `is_compiling`."""
    return _current_session() is not None


def is_exporting() -> bool:
    """False: mytorch does not export."""
    return False


def disable(fn: Any = None, recursive: bool = True, *, reason: str | None = None) -> Any:
    """Has a function, module or class run eagerly when compiled code calls it: a graph break.

    What it calls runs eagerly too, whatever `recursive` says, unless it is itself compiled.
    """
    if fn is None:
        return functools.partial(disable, recursive=recursive, reason=reason)
    if not callable(fn):
        raise TypeError(f"disable expects a callable, but got {type(fn).__name__}")
    if isinstance(fn, type):
        for name in ("__init__", "__call__") if "__call__" in dir(fn) else ("__init__",):
            setattr(fn, name, disable(getattr(fn, name), recursive, reason=reason))
        return fn
    if "mytorch.nn" in sys.modules and isinstance(fn, sys.modules["mytorch.nn"].Module):
        from mytorch._dynamo.eval_frame import OptimizedModule

        return OptimizedModule(fn, None)
    cause = f"{getattr(fn, '__qualname__', type(fn).__name__)} was given to compiler.disable"
    cause += f" ({reason})" if reason else ""

    @functools.wraps(fn)
    def disabled(*args: Any, **kwargs: Any) -> Any:
        if _current_session() is None:
            return fn(*args, **kwargs)
        from ._session import call_eagerly

        return call_eagerly(fn, args, kwargs, cause)

    return disabled


def allow_in_graph(fn: _T) -> _T:
    """Undoes `disallow_in_graph`. What a Python function does no longer counts as a graph break."""
    if isinstance(fn, (list, tuple)):
        return [allow_in_graph(each) for each in fn]  # type: ignore[return-value]
    if not callable(fn):
        raise AssertionError("allow_in_graph expects a callable")
    if "mytorch._dynamo.decorators" in sys.modules:
        sys.modules["mytorch._dynamo.decorators"].set_disallowed(fn, False)
    return assume_constant_result(fn)


def assume_constant_result(fn: _T) -> _T:
    """Lets the function look at values under `fullgraph=True`. It still runs on every call."""
    from ._opaque import set_opaque

    set_opaque(fn, True)
    return fn


def nested_compile_region(fn: Any = None, **options: Any) -> Any:
    """Repeated regions share their graphs without being marked."""
    return _unchanged if fn is None else fn


def substitute_in_graph(original_fn: Any, **options: Any) -> Callable[[_T], _T]:
    """Any function can be called from compiled code, so the substitute is never needed."""
    return _unchanged


def cudagraph_mark_step_begin() -> None:
    """Compiled code makes no CUDA graphs, so results are never overwritten by the next step."""


def wrap_numpy(fn: Callable[..., Any]) -> Callable[..., Any]:
    """Turns a function of NumPy arrays into one of tensors."""
    import mytorch

    from . import _numpy

    @functools.wraps(fn)
    def wrapped(*args: Any, **kwargs: Any) -> Any:
        args, kwargs = _numpy.map_leaves((args, kwargs), mytorch.Tensor, _numpy.array_of)
        return _numpy.tensors_of(fn(*args, **kwargs))

    return wrapped


def list_backends(exclude_tags: Sequence[str] | None = ("debug", "experimental")) -> list[str]:
    """The names that `compile` takes as `backend`."""
    from mytorch._dynamo.backends import registry

    return registry.list_backends(exclude_tags)


def reset() -> None:
    """Forgets every compiled graph."""
    if f"{__name__}._cache" in sys.modules:
        sys.modules[f"{__name__}._cache"].clear_all()


class set_stance(contextlib.ContextDecorator):
    """Changes what compiled functions do: from now on, or within a `with` or a decorated call."""

    def __init__(
        self,
        stance: str = "default",
        *,
        skip_guard_eval_unsafe: bool = False,
        force_backend: str | Callable[..., Any] | None = None,
    ) -> None:
        from mytorch._dynamo.backends.registry import lookup_backend

        from . import _cache

        if stance not in _STANCES:
            raise RuntimeError(f"invalid stance '{stance}': expected one of {', '.join(_STANCES)}")
        if force_backend is not None and stance != "default":
            raise RuntimeError("non-default stance cannot have force_backend set")
        if is_compiling():
            raise RuntimeError("Attempt to trace forbidden callable set_stance")
        forced = None if force_backend is None else _cache.Cache(lookup_backend(force_backend))
        self._state, self._wanted = _cache.stance, (stance, forced)
        self._outer = [self._swap(self._wanted)]
        self._is_entered = False

    def _swap(self, new: tuple[str, Any]) -> tuple[str, Any]:
        old = self._state.name, self._state.backend
        self._state.name, self._state.backend = new
        return old

    def __call__(self, function: Any) -> Any:
        self.__exit__()
        return super().__call__(function)

    def __enter__(self) -> None:
        if self._is_entered:  # the first entry is the constructor's
            self._outer.append(self._swap(self._wanted))
        self._is_entered = True

    def __exit__(self, *error: object) -> None:
        self._is_entered = True
        self._swap(self._outer.pop())


if not TYPE_CHECKING:  # a type checker would accept any name

    def __getattr__(name: str) -> Any:
        return _not_yet.find(__name__, name)
