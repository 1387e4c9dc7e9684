"""What the caching allocator holds, and its controls."""

import warnings
from collections import OrderedDict
from collections.abc import Iterator
from typing import Any

from mytorch._C import _cuda

from ._devices import _get_device_index, _resolve

__all__ = [
    "empty_cache",
    "get_allocator_backend",
    "get_per_process_memory_fraction",
    "ipc_collect",
    "max_memory_allocated",
    "max_memory_cached",
    "max_memory_reserved",
    "mem_get_info",
    "memory_allocated",
    "memory_cached",
    "memory_reserved",
    "memory_stats",
    "memory_stats_as_nested_dict",
    "memory_summary",
    "reset_accumulated_memory_stats",
    "reset_max_memory_allocated",
    "reset_max_memory_cached",
    "reset_peak_memory_stats",
    "set_per_process_memory_fraction",
]


def empty_cache() -> None:
    """Gives the memory that no tensor uses back to the driver, for other programs to use."""
    _cuda.empty_cache()


def ipc_collect() -> None:
    """Frees GPU memory that other processes have given back. mytorch lends them none."""


def get_allocator_backend() -> str:
    """The allocator's name. There is only one."""
    return "native"


def memory_stats_as_nested_dict(device: Any = None) -> dict[str, Any]:
    """As `memory_stats`, with a level of dicts for each part of a dotted key."""
    started = _cuda.driver_state()[0]
    return _cuda.memory_statistics(_get_device_index(device)) if started else {}


def _flattened(tree: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, int]]:
    for key, value in tree.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def memory_stats(device: Any = None) -> "OrderedDict[str, int]":
    """Counters with names such as "allocated_bytes.all.peak". Empty until CUDA has started."""
    return OrderedDict(sorted(_flattened(memory_stats_as_nested_dict(device))))


def _total(device: Any, statistic: str, counter: str) -> int:
    statistics = memory_stats_as_nested_dict(device)
    return statistics[statistic]["all"][counter] if statistics else 0


def memory_allocated(device: Any = None) -> int:
    """The bytes that tensors take up."""
    return _total(device, "allocated_bytes", "current")


def max_memory_allocated(device: Any = None) -> int:
    """The most bytes that tensors have held at once, since the peaks were reset."""
    return _total(device, "allocated_bytes", "peak")


def memory_reserved(device: Any = None) -> int:
    """The bytes obtained from the driver, whether in use or cached."""
    return _total(device, "reserved_bytes", "current")


def max_memory_reserved(device: Any = None) -> int:
    """The most bytes that the cache has held from the driver, since the peaks were reset."""
    return _total(device, "reserved_bytes", "peak")


memory_cached, max_memory_cached = memory_reserved, max_memory_reserved  # their old names


def reset_peak_memory_stats(device: Any = None) -> None:
    """Lowers every peak to its present value."""
    _cuda.reset_statistics(_get_device_index(device), True)


def reset_accumulated_memory_stats(device: Any = None) -> None:
    """Zeroes the running totals of what was allocated and freed."""
    _cuda.reset_statistics(_get_device_index(device), False)


def reset_max_memory_allocated(device: Any = None) -> None:
    """The older name of `reset_peak_memory_stats`, which resets every peak."""
    warnings.warn("This resets all peaks: call reset_peak_memory_stats.", FutureWarning, 2)
    reset_peak_memory_stats(device)


reset_max_memory_cached = reset_max_memory_allocated


def mem_get_info(device: Any = None) -> tuple[int, int]:
    """The GPU's free and total bytes, as the driver sees them."""
    return _cuda.free_and_total(_get_device_index(device))


def set_per_process_memory_fraction(fraction: float, device: Any = None) -> None:
    """Reserving more than this share of the GPU's memory will raise OutOfMemoryError."""
    if not isinstance(fraction, float):
        raise TypeError(f"Invalid type for fraction argument, must be `float`: {fraction!r}")
    _cuda.set_memory_fraction(_get_device_index(device), fraction)


def get_per_process_memory_fraction(device: Any = None) -> float:
    """The share of a GPU's memory, from 0 to 1, that this process may take."""
    return _cuda.get_memory_fraction(_get_device_index(device))


def memory_summary(device: Any = None, abbreviated: bool = False) -> str:
    """The statistics as a table. `abbreviated` leaves out the split into small and large blocks."""
    index = _resolve(device)
    statistics = _cuda.memory_statistics(index)
    failures, retries = statistics.pop("num_ooms"), statistics.pop("num_alloc_retries")
    lines = [
        f"CUDA memory summary, cuda:{index}: out of memory {failures} times, {retries} retries",
        " " * 22 + "".join(f"{title:>18}" for title in ("current", "peak", "allocated", "freed")),
    ]
    for name, pools in statistics.items():
        for pool in ("all",) if abbreviated else ("all", "large_pool", "small_pool"):
            label = name if pool == "all" else f"  {pool}"
            lines.append(f"{label:22}" + "".join(f"{n:18,}" for n in pools[pool].values()))
    return "\n".join(lines) + "\n"
