"""What rewritten and traced code calls. Archives use these names, so none may change or go."""

import contextlib
from collections.abc import MappingView
from types import BuiltinFunctionType, FunctionType
from typing import Any, NoReturn

import mytorch
from mytorch import Tensor

from . import _types
from ._types import Shape
from .frontend import Error

is_instance = _types.isinstance


def sizes(value: Any) -> Any:
    return Shape(value) if type(value) is mytorch.Size else value


def listed(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """A call such as `x.chunk(2)` or `table.keys()`. The program's own keep their tuples."""
    result = function(*args, **kwargs)
    if type(result) is tuple:
        is_method = isinstance(getattr(function, "__self__", None), Tensor)
        is_ours = is_method or isinstance(function, (BuiltinFunctionType, FunctionType))
        return Shape(result) if is_ours else result
    return list(result) if isinstance(result, MappingView) else result  # type: ignore[call-overload]


def check(value: Any, wanted: _types.Type) -> Any:
    """For an annotated variable."""
    try:
        return _types.fit(value, wanted)
    except _types.Mismatch:
        raise RuntimeError(
            f"a variable is annotated with type {_types.text(wanted)} but is being assigned a "
            f"value of type {type(value).__name__}: {value!r:.100}"
        ) from None


def tolist(tensor: Any, rank: int, element: str) -> Any:
    if not isinstance(tensor, Tensor):
        return tensor.tolist()
    fits = {
        "int": tensor.dtype == mytorch.int64,
        "float": tensor.is_floating_point(),
        "complex": tensor.is_complex(),
        "bool": tensor.dtype == mytorch.bool,
    }
    if not fits[element]:
        raise RuntimeError(
            "Output annotation element type and runtime tensor element type must match for "
            f"tolist(): {element} vs {tensor.dtype}"
        )
    if tensor.ndim != rank:
        raise RuntimeError(
            "Output annotation list dimension and runtime tensor dimension must match for "
            f"tolist(): {rank} vs {tensor.ndim}"
        )
    return tensor.tolist()


def fail(message: str) -> NoReturn:
    """Stands for a branch that could not be scripted, and that may never be taken."""
    raise Error(message)


def under(modes: dict[str, Any], target: Any, /, *args: Any, **kwargs: Any) -> Any:
    """A call, or a method by name, under the "grad" mode and the devices' autocast dtypes."""
    with contextlib.ExitStack() as stack:
        for name, setting in modes.items():
            if name == "grad":
                stack.enter_context(mytorch.set_grad_enabled(setting))
            else:
                stack.enter_context(mytorch.autocast(name, setting, enabled=setting is not None))
        if isinstance(target, str):
            return getattr(args[0], target)(*args[1:], **kwargs)
        return target(*args, **kwargs)
