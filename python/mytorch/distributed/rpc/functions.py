"""Functions that answer later."""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec

from mytorch.futures import Future

__all__ = ["async_execution"]

P = ParamSpec("P")


def async_execution(fn: Callable[P, Future[Any]]) -> Callable[P, Future[Any]]:
    """Marks a function that returns a Future, whose result is the reply. No thread waits for it."""

    @functools.wraps(fn)
    def marked(*args: P.args, **kwargs: P.kwargs) -> Future[Any]:
        return fn(*args, **kwargs)

    vars(marked)["_wrapped_async_rpc_function"] = fn
    return marked
