"""Finding, choosing and describing GPUs."""

import os
import warnings
from functools import cache
from typing import Any, NamedTuple

from mytorch import _C
from mytorch._C import _cuda

__all__ = [
    "can_device_access_peer",
    "current_device",
    "device",
    "device_count",
    "device_of",
    "get_arch_list",
    "get_device_capability",
    "get_device_name",
    "get_device_properties",
    "get_sync_debug_mode",
    "init",
    "is_available",
    "is_bf16_supported",
    "is_initialized",
    "is_tf32_supported",
    "set_device",
    "set_sync_debug_mode",
    "synchronize",
]


def _get_device_index(place: Any, optional: bool = True) -> int:
    """The index in an int, a string or a device. Where there is none, it is -1 if `optional`."""
    if isinstance(place, int):
        return place
    if isinstance(place, device):
        return place.idx
    named = _C.device(place) if isinstance(place, str) else place
    if named is not None and getattr(named, "type", None) != "cuda":
        raise ValueError(f"Expected a cuda device, but got: {place}")
    if named is not None and named.index is not None:
        return int(named.index)
    if not optional:
        raise ValueError(
            f"Expected a torch.device with a specified index or an integer, but got: {place}"
        )
    return -1


def _resolve(place: Any) -> int:
    return _cuda.resolve(_get_device_index(place))


def _count_without_starting() -> int | None:
    """Asks the management library, which a later fork survives. None if it cannot tell."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    chosen = [] if visible is None else visible.split(",")
    if os.environ.get("MYTORCH_CUDA_LIBRARIES") or not all(map(str.isdecimal, chosen)):
        return None
    installed = _installed_count()
    if installed is None or visible is None:
        return installed
    indices = {int(word) for word in chosen}
    return len(indices) if len(indices) == len(chosen) and max(indices) < installed else None


@cache
def _installed_count() -> int | None:
    import ctypes

    try:
        nvml = ctypes.CDLL("libnvidia-ml.so.1")
    except OSError:
        return None
    count = ctypes.c_uint()
    if nvml.nvmlInit_v2() or nvml.nvmlDeviceGetCount_v2(ctypes.byref(count)):
        return None
    return count.value


@cache
def _can_compile() -> bool:
    """Without the `cuda` extra, a program that picks its device must go on running on the CPU."""
    try:
        _cuda.check_compiler()
    except RuntimeError as error:
        warnings.warn(f"This machine's GPU cannot be used. {error}", stacklevel=3)
        return False
    return True


def device_count() -> int:
    """How many GPUs are visible. Where it can, it leaves CUDA usable in children of a fork."""
    started, _, forked = _cuda.driver_state()
    count = None if started or forked else _count_without_starting()
    count = _cuda.device_count() if count is None else count
    return count if count and _can_compile() else 0


def is_available() -> bool:
    """Whether there is a usable GPU. If there is none, using the device raises the reason."""
    if os.environ.get("PYTORCH_NVML_BASED_CUDA_CHECK") == "1":
        return device_count() > 0
    return _cuda.device_count() > 0 and _can_compile()


def init() -> None:
    """Starts the current GPU, as its first use would."""
    _cuda.enter(-1)


def is_initialized() -> bool:
    """Whether this process has begun to use a GPU. Asking does not begin it."""
    return _cuda.driver_state()[1]


def _is_in_bad_fork() -> bool:
    return _cuda.driver_state()[2]


def current_device() -> int:
    """The index of the GPU that "cuda" means in this thread."""
    return _cuda.resolve(-1)


def set_device(device: Any) -> None:
    """Chooses the GPU that plain "cuda" means on this thread. A negative index does nothing."""
    if (index := _get_device_index(device, optional=False)) >= 0:
        _cuda.select_device(index)


class device:
    """Inside it, this GPU is the current one. A negative index or None changes nothing."""

    def __init__(self, device: Any) -> None:
        self.idx: int = _get_device_index(device)
        self._outer: list[int] = []

    def __enter__(self) -> None:
        if self.idx >= 0:
            outer = current_device()
            _cuda.select_device(self.idx)
            self._outer.append(outer)

    def __exit__(self, *exception: object) -> None:
        if self.idx >= 0:
            _cuda.select_device(self._outer.pop())


class device_of(device):
    """Inside it, the GPU of a tensor or storage, if it is on one, is the current one."""

    def __init__(self, obj: Any) -> None:
        super().__init__(obj.device if obj.is_cuda else -1)


def synchronize(device: Any = None) -> None:
    """Waits for all streams of the GPU, and raises any error that its kernels have found."""
    _cuda.synchronize(_get_device_index(device))


class _CudaDeviceProperties(NamedTuple):
    name: str
    major: int
    minor: int
    total_memory: int
    multi_processor_count: int
    uuid: Any
    L2_cache_size: int
    clock_rate: int
    is_integrated: int
    is_multi_gpu_board: int
    max_threads_per_block: int
    max_threads_per_multi_processor: int
    memory_bus_width: int
    memory_clock_rate: int
    pci_bus_id: int
    pci_device_id: int
    pci_domain_id: int
    regs_per_multiprocessor: int
    shared_memory_per_block: int
    shared_memory_per_block_optin: int
    shared_memory_per_multiprocessor: int
    warp_size: int

    @property
    def gcnArchName(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return (
            f"_CudaDeviceProperties(name='{self.name}', major={self.major}, minor={self.minor}, "
            f"total_memory={self.total_memory >> 20}MB, "
            f"multi_processor_count={self.multi_processor_count}, uuid={self.uuid}, "
            f"L2_cache_size={self.L2_cache_size >> 20}MB)"
        )


@cache
def _properties(index: int) -> _CudaDeviceProperties:
    from uuid import UUID

    fields = _cuda.properties(index)
    return _CudaDeviceProperties(uuid=UUID(bytes=fields.pop("uuid")), **fields)


def get_device_properties(device: Any = None) -> _CudaDeviceProperties:
    """A GPU's name, capability, memory in bytes and other limits."""
    return _properties(_resolve(device))


def get_device_name(device: Any = None) -> str:
    """The product name that the driver reports."""
    return get_device_properties(device).name


def get_device_capability(device: Any = None) -> tuple[int, int]:
    """The compute capability as (major, minor), such as (9, 0)."""
    properties = get_device_properties(device)
    return properties.major, properties.minor


def get_arch_list() -> list[str]:
    """The architectures of the visible GPUs, for which kernels are compiled at first use."""
    found = {get_device_capability(index) for index in range(_cuda.device_count())}
    return [f"sm_{major}{minor}" for major, minor in sorted(found)]


def is_bf16_supported(including_emulation: bool = True) -> bool:
    """Whether the current GPU can compute in bfloat16."""
    return is_available() and (including_emulation or get_device_capability() >= (8, 0))


def is_tf32_supported() -> bool:
    """Whether the current GPU has TensorFloat-32 products, as from capability 8.0."""
    return is_bf16_supported(including_emulation=False)


def can_device_access_peer(device: Any, peer_device: Any) -> bool:
    """Whether one GPU can address the memory of another."""
    return _cuda.can_access_peer(_resolve(device), _resolve(peer_device))


def set_sync_debug_mode(debug_mode: int | str) -> None:
    """Whether making the host wait for a GPU is allowed ("default"), a "warn"ing or an "error"."""
    names = ("default", "warn", "error")
    if isinstance(debug_mode, str) and debug_mode not in names:
        raise RuntimeError(f"invalid value of debug_mode {debug_mode!r}, expected one of {names}")
    _cuda.set_sync_debug_mode(
        names.index(debug_mode) if isinstance(debug_mode, str) else debug_mode
    )


def get_sync_debug_mode() -> int:
    """What happens when an operator waits for a GPU: 0 nothing, 1 a warning, 2 an error."""
    return _cuda.get_sync_debug_mode()
