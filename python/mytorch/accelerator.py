"""The machine's accelerator, whatever its kind. mytorch drives NVIDIA's GPUs."""

from typing import Any

from mytorch import _C, cuda
from mytorch._C._cuda import empty_host_cache
from mytorch.cuda import (
    current_stream,
    device_count,
    empty_cache,
    is_available,
    max_memory_allocated,
    max_memory_reserved,
    memory_allocated,
    memory_reserved,
    memory_stats,
    reset_accumulated_memory_stats,
    reset_peak_memory_stats,
    set_stream,
    synchronize,
)

__all__ = [
    "current_accelerator",
    "current_device_idx",
    "current_device_index",
    "current_stream",
    "device_count",
    "device_index",
    "empty_cache",
    "empty_host_cache",
    "get_memory_info",
    "is_available",
    "max_memory_allocated",
    "max_memory_reserved",
    "memory_allocated",
    "memory_reserved",
    "memory_stats",
    "reset_accumulated_memory_stats",
    "reset_peak_memory_stats",
    "set_device_idx",
    "set_device_index",
    "set_stream",
    "synchronize",
]

current_device_index = current_device_idx = cuda.current_device
set_device_index = set_device_idx = cuda.set_device
device_index: Any = cuda.device
get_memory_info = cuda.mem_get_info


def current_accelerator(check_available: bool = False) -> _C.device | None:
    """The kind of accelerator that the machine has. `check_available` also starts its driver."""
    present = is_available() if check_available else device_count() > 0
    return _C.device("cuda") if present else None


class _SameAsCudaEvent(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, cuda.Event)


class Event(cuda.Event, metaclass=_SameAsCudaEvent):
    """`mytorch.Event`: a CUDA event, in the spelling for any accelerator."""

    __module__ = "mytorch"

    def __init__(self, device: Any = None, **options: bool) -> None:
        cuda._get_device_index(device)  # only the type counts: the first record decides the GPU
        super().__init__(**options)
