"""Taking tensors apart for pickle, and the functions that pickles name to rebuild them.

The `_rebuild_*` names and parameters are PyTorch's, and are part of the file format.
"""

import copy
import copyreg
from collections import OrderedDict
from collections.abc import Iterable, Sequence
from typing import Any

import mytorch
from mytorch import _C
from mytorch._tensor import Tensor, _rebuild_from_type_v2
from mytorch._type_names import LEGACY_NAMES


def _element_size(dtype: _C.dtype) -> int:
    return dtype.itemsize


def _flatten_dense_tensors(tensors: Iterable[Tensor]) -> Tensor:
    return mytorch.cat([tensor.reshape(-1) for tensor in tensors])


def _unflatten_dense_tensors(flat: Tensor, tensors: Sequence[Tensor]) -> tuple[Tensor, ...]:
    parts = flat.split([tensor.numel() for tensor in tensors])
    return tuple(part.view(tensor.shape) for part, tensor in zip(parts, tensors))


def _slot_names(obj: object) -> list[str]:
    return copyreg._slotnames(type(obj))  # type: ignore[attr-defined]


def _get_obj_state(obj: Any) -> Any:
    """The Python attributes: a dict, or that and the values of the slots."""
    getstate = getattr(type(obj), "__getstate__", None)
    if getstate is not getattr(object, "__getstate__", None):
        return obj.__getstate__()
    slots = {name: getattr(obj, name) for name in _slot_names(obj) if hasattr(obj, name)}
    return (obj.__dict__, slots) if slots else obj.__dict__


def _set_obj_state(obj: Any, state: Any) -> Any:
    if hasattr(type(obj), "__setstate__"):
        obj.__setstate__(state)
        return obj
    for attributes in state if isinstance(state, tuple) else (state,):
        for name, value in (attributes or {}).items():
            setattr(obj, name, value)
    return obj


def _reduce_values(tensor: Tensor) -> tuple[Any, tuple[Any, ...]]:
    size, stride = tuple(tensor.shape), tensor.stride()
    if tensor.is_meta:
        return _rebuild_meta_tensor_no_storage, (tensor.dtype, size, stride, tensor.requires_grad)
    storage = tensor.untyped_storage()
    rest: Any = (tensor.storage_offset(), size, stride, tensor.requires_grad, OrderedDict())
    metadata: tuple[Any, ...] = ()
    if tensor.is_conj() or tensor.is_neg():
        metadata = ({name: True for name in ("conj", "neg") if getattr(tensor, f"is_{name}")()},)
    if tensor.dtype not in LEGACY_NAMES or storage.nbytes() % tensor.element_size():
        return _rebuild_tensor_v3, (storage, *rest, tensor.dtype, *metadata)
    typed = mytorch.TypedStorage(wrap_storage=storage, dtype=tensor.dtype)
    return _rebuild_tensor_v2, (typed, *rest, *metadata)


def reduce_tensor(tensor: Tensor) -> tuple[Any, tuple[Any, ...]]:
    with _C.DisableTorchFunction():
        function, arguments = _reduce_values(tensor)
    state = _get_obj_state(tensor)
    if type(tensor) is Tensor and not state:
        return function, arguments
    return _rebuild_from_type_v2, (function, type(tensor), arguments, state)


def deepcopy_tensor(tensor: Tensor, memo: dict[int, Any]) -> Tensor:
    """Tensors that share memory have copies that share memory."""
    with _C.DisableTorchFunction():
        if not tensor.is_leaf:
            raise RuntimeError(
                "Only Tensors created explicitly by the user (graph leaves) support the deepcopy "
                f"protocol, but this one is a result of {type(tensor.grad_fn).__name__}. "
                "Use detach() first."
            )
        storage = copy.deepcopy(tensor.untyped_storage(), memo)
        geometry = (tensor.storage_offset(), tensor.shape, tensor.stride())
        values = _C._tensor_on_storage(
            storage, tensor.dtype, *geometry, tensor.is_conj(), tensor.is_neg()
        )
        twin = memo[id(tensor)] = _C._make_subclass(type(tensor), values, tensor.requires_grad)
        twin.grad = copy.deepcopy(tensor.grad, memo)
    return _set_obj_state(twin, copy.deepcopy(_get_obj_state(tensor), memo))


def _rebuild_tensor_v3(
    storage: Any,
    storage_offset: int,
    size: tuple[int, ...],
    stride: tuple[int, ...],
    requires_grad: bool,
    backward_hooks: Any,  # always empty: hooks are not saved
    dtype: _C.dtype,
    metadata: dict[str, bool] | None = None,
) -> Tensor:
    conj, neg = ((metadata or {}).get(name, False) for name in ("conj", "neg"))
    tensor = _C._tensor_on_storage(
        storage.untyped(), dtype, storage_offset, size, stride, conj, neg
    )
    return tensor.requires_grad_(requires_grad)


def _rebuild_tensor_v2(
    storage: Any,
    storage_offset: int,
    size: tuple[int, ...],
    stride: tuple[int, ...],
    requires_grad: bool,
    backward_hooks: Any,
    metadata: dict[str, bool] | None = None,
) -> Tensor:
    return _rebuild_tensor_v3(
        storage,
        storage_offset,
        size,
        stride,
        requires_grad,
        backward_hooks,
        storage.dtype,
        metadata,
    )


def _rebuild_tensor(
    storage: Any, storage_offset: int, size: tuple[int, ...], stride: tuple[int, ...]
) -> Tensor:
    return _rebuild_tensor_v2(storage, storage_offset, size, stride, False, None)


def _rebuild_qtensor(
    storage: Any,
    storage_offset: int,
    size: tuple[int, ...],
    stride: tuple[int, ...],
    quantizer_params: tuple[Any, ...],
    requires_grad: bool,
    backward_hooks: Any,
) -> Tensor:
    rebuild = mytorch._quantized.creation.rebuild
    return rebuild(storage, storage_offset, size, stride, quantizer_params)


def _rebuild_meta_tensor_no_storage(
    dtype: _C.dtype, size: tuple[int, ...], stride: tuple[int, ...], requires_grad: bool
) -> Tensor:
    return mytorch.empty_strided(size, stride, dtype=dtype, device="meta").requires_grad_(
        requires_grad
    )


def _rebuild_parameter(data: Tensor, requires_grad: bool, backward_hooks: Any) -> Tensor:
    return mytorch.nn.Parameter(data, requires_grad)


def _rebuild_parameter_with_state(
    data: Tensor, requires_grad: bool, backward_hooks: Any, state: Any
) -> Tensor:
    return _set_obj_state(_rebuild_parameter(data, requires_grad, backward_hooks), state)
