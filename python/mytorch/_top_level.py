"""The few top-level functions that are written in Python."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import mytorch
from mytorch._C import Size, _functions
from mytorch._tensor import Tensor

__all__ = [
    "_assert",
    "asarray",
    "broadcast_shapes",
    "get_autocast_cpu_dtype",
    "get_autocast_gpu_dtype",
    "is_autocast_cpu_enabled",
    "is_storage",
    "is_tensor",
    "set_autocast_cpu_dtype",
    "set_autocast_cpu_enabled",
    "set_autocast_gpu_dtype",
    "typename",
]


def is_tensor(obj: Any, /) -> bool:
    return isinstance(obj, Tensor)


def is_storage(obj: Any, /) -> bool:
    return isinstance(obj, (mytorch.UntypedStorage, mytorch.TypedStorage))


def typename(obj: Any, /) -> str:
    """The legacy type name of a tensor, or the dotted name of any other object's class."""
    if isinstance(obj, Tensor):
        return obj.type()
    named = obj if hasattr(obj, "__qualname__") else type(obj)
    return f"{named.__module__}.{named.__qualname__}".removeprefix("builtins.")


def _assert(condition: Any, message: str) -> None:
    if not condition:
        raise AssertionError(message)


def asarray(
    obj: Any,
    *,
    dtype: Any = None,
    device: Any = None,
    copy: bool | None = None,
    requires_grad: bool | None = None,
) -> Tensor:
    """The object as a tensor. `copy=None` shares memory if it can, and `copy=False` insists."""
    if isinstance(obj, Tensor) or hasattr(obj, "__array_interface__"):
        source, shares = (
            mytorch.as_tensor(obj, device=getattr(obj, "device", "cpu")),
            hasattr(obj, "__len__"),
        )
    elif is_storage(obj) or _is_buffer(obj):
        source, shares = mytorch.frombuffer(obj, dtype=dtype or mytorch.get_default_dtype()), True
    else:
        source, shares = mytorch.tensor(obj, dtype=dtype, device=device), False
    result = mytorch.as_tensor(source, dtype, device)
    if copy is False and (not shares or result is not source):
        raise ValueError(f"can't alias a {type(obj).__name__} as {result.dtype} on {result.device}")
    if copy and shares and result is source:
        result = result.clone()
    if requires_grad is None or requires_grad == result.requires_grad:
        return result
    return result.requires_grad_() if requires_grad else result.detach()


def _is_buffer(obj: Any) -> bool:
    try:
        memoryview(obj).release()
    except TypeError:
        return False
    return True


def broadcast_shapes(*shapes: int | Sequence[int]) -> Size:
    """The shape that tensors of these shapes broadcast to."""
    lists = [Size([shape] if isinstance(shape, int) else shape) for shape in shapes]
    if any(size < 0 for shape in lists for size in shape):
        raise ValueError(f"cannot broadcast a dimension with negative length: {shapes}")
    outlines = [_functions.empty(shape, device="meta") for shape in [(), *lists]]
    return _functions.broadcast_tensors(outlines)[0].shape


def _for_device(name: str, function: Callable[..., Any], device_type: str) -> Callable[..., Any]:
    def deprecated(*args: Any) -> Any:
        message = f"{name}(...) is deprecated. Use {function.__name__}('{device_type}', ...)."
        warnings.warn(message, DeprecationWarning, 2)
        return function(device_type, *args)

    deprecated.__name__ = deprecated.__qualname__ = name
    return deprecated


is_autocast_cpu_enabled = _for_device(
    "is_autocast_cpu_enabled", _functions.is_autocast_enabled, "cpu"
)
set_autocast_cpu_enabled = _for_device(
    "set_autocast_cpu_enabled", _functions.set_autocast_enabled, "cpu"
)
get_autocast_cpu_dtype = _for_device("get_autocast_cpu_dtype", _functions.get_autocast_dtype, "cpu")
set_autocast_cpu_dtype = _for_device("set_autocast_cpu_dtype", _functions.set_autocast_dtype, "cpu")
get_autocast_gpu_dtype = _for_device(
    "get_autocast_gpu_dtype", _functions.get_autocast_dtype, "cuda"
)
set_autocast_gpu_dtype = _for_device(
    "set_autocast_gpu_dtype", _functions.set_autocast_dtype, "cuda"
)
