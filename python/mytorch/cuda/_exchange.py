"""Sharing GPU memory with other libraries: `__cuda_array_interface__`, and numbers of streams."""

from typing import Any

import mytorch
from mytorch import _C, Tensor

from .streams import ExternalStream, Stream, current_stream

# The protocols give a stream as its handle, except that the default one is 1 and never 0.
_DEFAULT_STREAM = 1

# Without the byte order. bfloat16 has no code, and by custom goes as two opaque bytes.
_CODES = {
    getattr(mytorch, name): code
    for code, name in {
        "b1": "bool",
        "V2": "bfloat16",
        **{f"i{size}": f"int{8 * size}" for size in (1, 2, 4, 8)},
        **{f"u{size}": f"uint{8 * size}" for size in (1, 2, 4, 8)},
        **{f"f{size}": f"float{8 * size}" for size in (2, 4, 8)},
        **{f"c{size}": f"complex{8 * size}" for size in (8, 16)},
    }.items()
}
_DTYPES = {order + code: dtype for dtype, code in _CODES.items() for order in "<|="}


def current_stream_number(device: Any) -> int:
    return current_stream(device).cuda_stream or _DEFAULT_STREAM


def stream_numbered(number: int, device: _C.device) -> Stream:
    return ExternalStream(0 if number == _DEFAULT_STREAM else number, device)


def describe(tensor: Tensor) -> dict[str, Any]:
    """Version 3 of the interface, whose `stream` tells the consumer what to wait for."""
    if tensor.requires_grad:
        raise RuntimeError(
            "Can't get __cuda_array_interface__ on a tensor that requires grad: use detach()"
        )
    if tensor.is_conj() or tensor.is_neg():
        raise RuntimeError(
            "Can't get __cuda_array_interface__ on a tensor that is lazily conjugated or negated: "
            "use clone()"
        )
    if tensor.dtype not in _CODES:
        raise TypeError(f"__cuda_array_interface__ cannot describe {tensor.dtype}")
    strides = tuple(stride * tensor.itemsize for stride in tensor.stride())
    return {
        "version": 3,
        "typestr": ("|" if tensor.itemsize == 1 else "<") + _CODES[tensor.dtype],
        "shape": tuple(tensor.shape),
        "strides": None if tensor.is_contiguous() else strides,
        "data": (tensor.data_ptr() if tensor.numel() else 0, _C._is_read_only(tensor)),
        "stream": current_stream_number(tensor.device),
    }


def tensor_on(array: Any, interface: Any) -> Tensor:
    """A tensor on the memory of `array`, which it keeps alive."""
    if not isinstance(interface, dict) or not {"typestr", "shape", "data"} <= interface.keys():
        raise TypeError(
            f"__cuda_array_interface__ must be a dict with typestr, shape and data: {interface!r}"
        )
    dtype = _DTYPES.get(interface["typestr"])
    if dtype is None:
        raise TypeError(f"can't convert a CUDA array of type {interface['typestr']!r}")
    if interface.get("mask") is not None:
        raise NotImplementedError("can't convert a CUDA array that has a mask")
    strides, stream = interface.get("strides"), interface.get("stream")
    if strides is not None:
        if any(stride % dtype.itemsize for stride in strides):
            raise ValueError(f"the strides {strides} are not multiples of {dtype.itemsize} bytes")
        strides = [stride // dtype.itemsize for stride in strides]
    if stream is not None and stream <= 0:
        raise ValueError(f"{stream} names no stream in __cuda_array_interface__")
    address, read_only = interface["data"]
    device = _C._device_of_address(address or 0)
    if stream is not None:
        current_stream(device).wait_stream(stream_numbered(stream, device))
    return _C._tensor_at_address(
        array, address or 0, device, dtype, interface["shape"], strides, bool(read_only)
    )
