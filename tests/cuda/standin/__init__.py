"""A stand-in for NVIDIA's driver and libraries, which runs the CUDA back end on the CPU.

README.md says what it checks, and how to use and extend it.
"""

import contextlib
import ctypes
import functools
import os
import tempfile
from pathlib import Path

from .build import BUILT, HERE, build_libraries


@contextlib.contextmanager
def environment():
    """The variables of a process that runs on the stand-in, which is built if need be."""
    build_libraries()
    store = Path(os.environ.get("MYTORCH_STANDIN_STORE") or default_store())
    store.mkdir(parents=True, exist_ok=True)
    # mytorch's own cache starts empty, so nothing of the stand-in's can meet a real driver.
    with tempfile.TemporaryDirectory(prefix="standin-") as cache:
        yield {
            **os.environ,
            "MYTORCH_CACHE": cache,
            "MYTORCH_CUDA_LIBRARIES": str(BUILT),
            "MYTORCH_STANDIN": str(HERE),
            "MYTORCH_STANDIN_STORE": str(store.resolve()),
        }


def default_store():
    return Path(os.environ.get("MYTORCH_CACHE") or BUILT) / "standin-programs"


def is_active():
    return "MYTORCH_STANDIN" in os.environ


@functools.cache
def driver():
    library = ctypes.CDLL(os.path.join(os.environ["MYTORCH_CUDA_LIBRARIES"], "libcuda.so.1"))
    library.standin_count.restype = ctypes.c_longlong
    return library


def count(name):
    """How many "waits", "launches", "copies", "allocations" or "faults" there have been."""
    found = driver().standin_count(name.encode())
    if found < 0:
        raise KeyError(name)
    return found
