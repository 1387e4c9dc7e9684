"""The old ways to make and name tensors: `Tensor(2, 3)`, `FloatTensor([1])` and `x.type()`."""

from typing import Any

import mytorch
from mytorch import _C
from mytorch._tensor import Tensor
from mytorch._type_names import LEGACY_NAMES

# Only `set_default_tensor_type` moves `Tensor(...)`. The default device does not.
default_place = "cpu"


def construct(args: tuple[Any, ...], dtype: _C.dtype, device: Any) -> Tensor:
    """Integers or a Size give an uninitialised tensor of that shape. Anything else is data."""
    device = default_place if device is None else device
    if len(args) != 1 or isinstance(args[0], _C.Size) or _is_integer(args[0]):
        return mytorch.empty(*(args or (0,)), dtype=dtype, device=device)
    (data,) = args
    if isinstance(data, Tensor):
        if data.dtype != dtype:
            raise TypeError(f"expected a tensor of dtype {dtype}, but got {data.dtype}")
        return _C._as_subclass(data, Tensor)
    if isinstance(data, (mytorch.UntypedStorage, mytorch.TypedStorage)):
        return data.untyped()._elements(dtype)
    if not hasattr(data, "__len__"):
        raise TypeError(f"new(): data must be a sequence (got {type(data).__name__})")
    return mytorch.as_tensor(data, dtype, device)


def _is_integer(value: Any) -> bool:
    return hasattr(value, "__index__") and not hasattr(value, "__len__")


class tensortype(type):
    """The class of FloatTensor and its kin, which stand for a dtype on a type of device."""

    dtype: _C.dtype
    layout = _C.strided
    is_cuda = is_sparse = False
    _place = "cpu"

    def __call__(cls, *args: Any, device: Any = None) -> Tensor:
        if device is not None and mytorch.device(device).type != cls._place:
            raise RuntimeError(
                f"{cls.__name__} makes {cls._place.upper()} tensors, but the device is {device}"
            )
        return construct(args, cls.dtype, cls._place if device is None else device)

    def __instancecheck__(cls, instance: object) -> bool:
        return (
            isinstance(instance, Tensor)
            and instance.dtype == cls.dtype
            and instance.device.type == cls._place
        )


_DOC = "The old way to make a tensor of {}: integers give a shape, and anything else data."
TENSOR_CLASSES = {
    f"{name}Tensor": tensortype(
        f"{name}Tensor",
        (),
        {"dtype": dtype, "__module__": "mytorch", "__doc__": _DOC.format(dtype)},
    )
    for dtype, name in LEGACY_NAMES.items()
}
globals().update(TENSOR_CLASSES)
_ON_CUDA = {"is_cuda": True, "_place": "cuda", "__module__": "mytorch.cuda"}
CUDA_TENSOR_CLASSES = {
    name: tensortype(name, (), {"dtype": cls.dtype, "__doc__": cls.__doc__, **_ON_CUDA})
    for name, cls in TENSOR_CLASSES.items()
}


def type_name(tensor: Tensor) -> str:
    place = "" if tensor.is_cpu else f"{tensor.device.type}."
    name = LEGACY_NAMES.get(tensor.dtype) or str(tensor.dtype).removeprefix("torch.").capitalize()
    return f"torch.{place}{name}Tensor"


def convert(tensor: Tensor, target: Any, **options: Any) -> Tensor:
    """`target` is a dtype, a class such as FloatTensor, or the name of one."""
    if isinstance(target, _C.dtype):
        return tensor.to(target, **options)
    if target is Tensor:
        return tensor.to("cpu", mytorch.get_default_dtype(), **options)
    if isinstance(target, tensortype):
        return _to_type(tensor, target._place, target.dtype, **options)
    if not isinstance(target, str):
        raise TypeError(f"dtype must be a type, str, or dtype object, not {target!r}")
    *path, name = target.split(".")
    if name not in TENSOR_CLASSES or path not in (["torch"], ["torch", "cuda"], ["torch", "meta"]):
        raise ValueError(f"invalid type: {target!r}")
    return _to_type(tensor, path[1] if path[1:] else "cpu", TENSOR_CLASSES[name].dtype, **options)


def _to_type(tensor: Tensor, place: str, dtype: _C.dtype, **options: Any) -> Tensor:
    """A type does not say which GPU, so a tensor that is on one stays there."""
    return tensor.to(tensor.device if tensor.device.type == place else place, dtype, **options)
