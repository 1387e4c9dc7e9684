"""Sharing memory with other array libraries through DLPack."""

import enum
from typing import Any

import mytorch
from mytorch import _C, Tensor
from mytorch.cuda import _exchange

__all__ = ["DLDeviceType", "from_dlpack", "to_dlpack"]


class DLDeviceType(enum.IntEnum):
    """The standard's numbers for kinds of memory."""

    kDLCPU, kDLCUDA, kDLCUDAHost, kDLOpenCL = range(1, 5)
    kDLVulkan, kDLMetal, kDLVPI, kDLROCM, kDLROCMHost, kDLExtDev = range(7, 13)
    kDLCUDAManaged, kDLOneAPI, kDLWebGPU, kDLHexagon, kDLMAIA = range(13, 18)


_ON_HOST = (DLDeviceType.kDLCPU, DLDeviceType.kDLCUDAHost)
_ON_GPU = (DLDeviceType.kDLCUDA, DLDeviceType.kDLCUDAManaged)


def to_dlpack(data: Tensor) -> Any:
    """A capsule of the legacy kind that lends the tensor's memory. It can be consumed once."""
    return _C._to_dlpack(data)


def from_dlpack(ext_tensor: Any, *, device: Any = None, copy: bool | None = None) -> Tensor:
    """A tensor on the memory of another library's array, or of a capsule.

    It is copied if `copy` is true, the device differs or a stride is negative. `copy=False`
    raises instead. Memory that is marked read-only is never written.
    """
    target = None if device is None else mytorch.device(device)
    if hasattr(ext_tensor, "__dlpack__"):
        ext_tensor = _ask_for_capsule(ext_tensor, target, copy)
    tensor = _C._from_dlpack(ext_tensor, copy is None or bool(copy))
    if target is not None and target.type == "cuda" and target.index is None and tensor.is_cuda:
        target = tensor.device
    return _placed(tensor, target or tensor.device, copy)


def _ask_for_capsule(producer: Any, target: _C.device | None, copy: bool | None) -> Any:
    kind, index = producer.__dlpack_device__()
    older: dict[str, Any] = {}  # what producers took before DLPack 1.0
    newer: dict[str, Any] = {"max_version": (1, 1)}
    if kind in _ON_GPU:
        older["stream"] = _exchange.current_stream_number(index)
    elif kind not in _ON_HOST and target is not None:  # only the producer can reach that memory
        newer["dl_device"] = (DLDeviceType.kDLCPU, 0)
    if copy is not None and not copy:
        newer["copy"] = False
    try:
        return producer.__dlpack__(**older, **newer)
    except TypeError:
        return producer.__dlpack__(**older)


def _placed(tensor: Tensor, device: _C.device, copy: bool | None) -> Tensor:
    moves = device.type != tensor.device.type or (tensor.is_cuda and device != tensor.device)
    if moves and copy is not None and not copy:
        raise ValueError(f"cannot move a tensor from {tensor.device} to {device} with copy=False")
    return tensor.to(device, copy=True) if moves or copy else tensor


def _device_of(tensor: Tensor) -> tuple[DLDeviceType, int]:
    if tensor.is_cuda:
        return DLDeviceType.kDLCUDA, tensor.get_device()
    if not tensor.is_cpu:
        raise ValueError(f"Unknown device type {tensor.device} for DLPack")
    return DLDeviceType.kDLCUDAHost if tensor.is_pinned() else DLDeviceType.kDLCPU, 0


def _export(tensor: Tensor, stream: Any, max_version: Any, dl_device: Any, copy: Any) -> Any:
    if tensor.requires_grad:
        raise BufferError("Can't export tensors that require gradient, use tensor.detach()")
    if stream is not None and not isinstance(stream, int):
        raise TypeError(f"stream must be an int or None, not {type(stream).__name__}")
    device = tensor.device
    if dl_device is not None:
        kind, index = dl_device
        if kind == DLDeviceType.kDLCUDA:
            device = mytorch.device("cuda", index)
        elif kind == DLDeviceType.kDLCPU or (kind in _ON_HOST and tensor.is_pinned()):
            device = mytorch.device("cpu")
        else:
            raise BufferError(f"cannot export a tensor to the DLPack device ({kind:d}, {index})")
    if stream not in (None, -1) and (device.type != "cuda" or stream <= 0):
        raise ValueError(f"{stream} names no stream of {device}: stream should be None or -1")
    lent = _placed(tensor, device, copy)
    capsule = _C._to_dlpack(lent, bool(max_version and max_version[0] >= 1), lent is not tensor)
    if lent.is_cuda and stream != -1:
        consumer = _exchange.stream_numbered(stream or 1, device)
        consumer.wait_stream(mytorch.cuda.current_stream(device))
    return capsule
