"""The few top-level functions that are written in Python."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import mytorch
from mytorch import _C
from mytorch._C import DisableTorchFunction, DisableTorchFunctionSubclass, Size, _functions
from mytorch._C import contiguous_format as legacy_contiguous_format
from mytorch._tensor import Tensor

__all__ = [
    "DisableTorchFunction",
    "DisableTorchFunctionSubclass",
    "_assert",
    "asarray",
    "broadcast_shapes",
    "cond",
    "from_file",
    "get_autocast_cpu_dtype",
    "get_autocast_gpu_dtype",
    "get_device_module",
    "is_autocast_cpu_enabled",
    "is_storage",
    "is_tensor",
    "is_vulkan_available",
    "is_warn_always_enabled",
    "legacy_contiguous_format",
    "set_autocast_cpu_dtype",
    "set_autocast_cpu_enabled",
    "set_autocast_gpu_dtype",
    "set_default_tensor_type",
    "set_warn_always",
    "typename",
    "while_loop",
]


def is_tensor(obj: Any, /) -> bool:
    """Whether the object is a Tensor, or of a subclass."""
    return isinstance(obj, Tensor)


def is_storage(obj: Any, /) -> bool:
    """Whether the object is a storage, typed or untyped."""
    return isinstance(obj, (mytorch.UntypedStorage, mytorch.TypedStorage))


def typename(obj: Any, /) -> str:
    """The legacy type name of a tensor, or the dotted name of any other object's class."""
    if isinstance(obj, Tensor):
        return obj.type()
    named = obj if hasattr(obj, "__qualname__") else type(obj)
    return f"{named.__module__}.{named.__qualname__}".removeprefix("builtins.")


def _assert(condition: Any, message: str) -> None:
    if _C._has_torch_function((condition,)):
        _C._handle_torch_function(_assert, (condition,), (condition, message), {})
    elif not condition:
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
    elif hasattr(obj, "__cuda_array_interface__"):
        source, shares = mytorch.as_tensor(obj), True
    elif type(obj).__name__ == "PyCapsule":
        source, shares = _C._from_dlpack(obj, copy is not False), True
    elif is_storage(obj):
        element = dtype or mytorch.get_default_dtype()
        if obj.nbytes() % element.itemsize:
            raise ValueError(f"asarray: {obj.nbytes()} bytes do not divide into {element} elements")
        source, shares = obj.untyped()._elements(element), True
    elif _is_buffer(obj):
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


def from_file(
    filename: str,
    shared: bool | None = None,
    size: int | None = 0,
    *,
    dtype: Any = None,
    device: Any = None,
    requires_grad: bool = False,
) -> Tensor:
    """A vector of `size` elements mapped from a file. With `shared`, writes reach the file."""
    if mytorch.device(device or "cpu").type != "cpu":
        raise RuntimeError(f"from_file: a file maps to the CPU, not to {device}")
    dtype = dtype or mytorch.get_default_dtype()
    storage = mytorch.UntypedStorage.from_file(filename, bool(shared), (size or 0) * dtype.itemsize)
    vector: Tensor = storage._elements(dtype)[: size or 0]
    return vector.detach().requires_grad_(requires_grad)


def set_default_tensor_type(t: Any, /) -> None:
    """Deprecated: takes the default dtype and device from a class like FloatTensor, or its name."""
    warnings.warn("Use set_default_dtype() and set_default_device() instead.", UserWarning, 2)
    if not isinstance(t, (str, mytorch._legacy_tensors.tensortype)):
        raise TypeError(f"invalid type object: expected a class such as FloatTensor, not {t!r}")
    example = mytorch.empty(0, device="cpu").type(t)
    mytorch.set_default_dtype(example.dtype)
    mytorch.set_default_device(None if example.is_cpu else example.device.type)
    mytorch._legacy_tensors.default_place = example.device.type


def get_device_module(device: Any = None) -> Any:
    """The module for a kind of device, such as `mytorch.cuda`; by default for the best there is."""
    if device is None:
        return mytorch.cuda if mytorch.cuda.is_available() else mytorch.cpu
    kind = mytorch.device(device).type
    if not hasattr(mytorch, kind):
        raise RuntimeError(f"Device '{kind}' does not have a module 'mytorch.{kind}'.")
    return getattr(mytorch, kind)


_warn_always = False


def set_warn_always(b: bool, /) -> None:
    """Asks that no warning be given only once. None is: Python's filters alone drop repeats."""
    global _warn_always
    if not isinstance(b, bool):
        raise RuntimeError(f"set_warn_always expects a bool, but got {type(b).__name__}")
    _warn_always = b


def is_warn_always_enabled() -> bool:
    """The value last given to `set_warn_always`."""
    return _warn_always


def is_vulkan_available() -> bool:
    """False: mytorch has no Vulkan back end."""
    return False


def cond(
    pred: Any, true_fn: Callable[..., Any], false_fn: Callable[..., Any], operands: Any = ()
) -> Any:
    """Calls one of the two functions with the operands."""
    return (true_fn if pred else false_fn)(*operands)


def while_loop(
    cond_fn: Callable[..., Any], body_fn: Callable[..., Any], carried_inputs: Sequence[Any]
) -> tuple[Any, ...]:
    """Passes the values through `body_fn` for as long as `cond_fn` accepts them."""
    while cond_fn(*carried_inputs):
        carried_inputs = body_fn(*carried_inputs)
    return tuple(carried_inputs)


def broadcast_shapes(*shapes: int | Sequence[int]) -> Size:
    """The shape that tensors of these shapes broadcast to."""
    if _C._has_torch_function(shapes):
        result: Any = _C._handle_torch_function(broadcast_shapes, shapes, shapes, {})
        return result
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

    deprecated.__doc__ = f'Deprecated: `{function.__name__}`, with "{device_type}" first.'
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
