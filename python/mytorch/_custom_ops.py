"""The older spelling of `library`."""

from collections.abc import Callable
from typing import Any

from mytorch import library

__all__ = ["custom_op", "impl", "impl_abstract"]

impl_abstract = library.register_fake


def custom_op(qualname: str, func_or_schema: Any = None) -> Any:
    """Defines an operator from a schema, or from a function's annotations."""
    if func_or_schema is None:
        return lambda function: custom_op(qualname, function)
    if isinstance(func_or_schema, str):
        return library.define(qualname, func_or_schema)
    library.define(qualname, library.infer_schema(func_or_schema, mutates_args=()))
    return func_or_schema


def impl(
    qualname: str, *, device_types: Any = ("cpu", "cuda"), func: Callable[..., Any] | None = None
) -> Any:
    return library.impl(qualname, device_types, func)
