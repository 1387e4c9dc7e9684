"""`__torch_function__` for the functions that are written in Python."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import mytorch
from mytorch import _C

Function = TypeVar("Function", bound=Callable[..., Any])


def overridable(function: Function) -> Function:
    """Hands a call over whole if an argument or a mode overrides `__torch_function__`."""

    @functools.wraps(function)
    def public(*args: Any, **kwargs: Any) -> Any:
        given = (*args, *kwargs.values())
        if _C._has_torch_function(given):
            return mytorch.overrides.handle_torch_function(public, given, *args, **kwargs)
        return function(*args, **kwargs)

    return cast(Function, public)
