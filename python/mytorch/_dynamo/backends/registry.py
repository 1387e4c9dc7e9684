"""The table of backends. Each takes a GraphModule and example inputs, and returns a callable."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from mytorch._dynamo.exc import InvalidBackend

Backend = Callable[..., Callable[..., Any]]

_backends: dict[str, tuple[Backend, tuple[str, ...]]] = {}


def register_backend(
    compiler_fn: Backend | None = None, name: str | None = None, tags: Sequence[str] = ()
) -> Any:
    """Lets `compile` take the backend by its name. It also serves as a decorator."""
    if compiler_fn is None:
        return functools.partial(register_backend, name=name, tags=tags)
    if not callable(compiler_fn):
        raise AssertionError(f"a backend must be callable, but got {compiler_fn!r}")
    name = name or compiler_fn.__name__
    if name in _backends:
        raise AssertionError(f"duplicate name: {name}")
    _backends[name] = compiler_fn, tuple(tags)
    return compiler_fn


def lookup_backend(compiler_fn: str | Backend) -> Backend:
    if callable(compiler_fn):
        return compiler_fn
    if not isinstance(compiler_fn, str) or compiler_fn not in _backends:
        raise InvalidBackend(compiler_fn)
    return _backends[compiler_fn][0]


def list_backends(exclude_tags: Sequence[str] | None = ("debug", "experimental")) -> list[str]:
    excluded = set(exclude_tags or ())
    return sorted(name for name, (_, tags) in _backends.items() if excluded.isdisjoint(tags))


def eager(gm: Any, example_inputs: list[Any], **hints: Any) -> Callable[..., Any]:
    """Runs the graph as it is."""
    return gm.forward


def inductor(gm: Any, example_inputs: list[Any], **hints: Any) -> Callable[..., Any]:
    """Stands for the default backend, which works on the tape and not on whole graphs.

    A graph that another backend hands to this function runs as it is.
    """
    return eager(gm, example_inputs)


register_backend(inductor)
register_backend(eager, tags=("debug",))
register_backend(eager, "aot_eager", tags=("debug",))
