# mypy: implicit-reexport
"""Python's `multiprocessing`, in which CPU tensors travel through shared memory.

Once this is imported, a tensor that is put in a queue or given to a process is moved to shared
memory, and both sides see each other's writes. The sender must live until the tensor is received,
unless the strategy is "file_system".
"""

import multiprocessing as _standard
from multiprocessing import *

from mytorch import _shared_memory

from . import reductions
from .reductions import init_reductions
from .spawn import (
    ProcessContext,
    ProcessException,
    ProcessExitedException,
    ProcessRaisedException,
    SpawnContext,
    spawn,
    start_processes,
)

__all__ = ["get_all_sharing_strategies", "get_sharing_strategy", "set_sharing_strategy"]
__all__ += _standard.__all__


def get_all_sharing_strategies() -> set[str]:
    """The names that `set_sharing_strategy` accepts."""
    return {"file_descriptor", "file_system"}


def get_sharing_strategy() -> str:
    """The name last given to `set_sharing_strategy`, or the default."""
    return "file_system" if _shared_memory.has_common_keeper() else "file_descriptor"


def set_sharing_strategy(new_strategy: str) -> None:
    """With "file_system", tensors that later children send can be received after they have ended.

    This process holds them meanwhile. Neither strategy names a file, so neither leaves one behind.
    """
    if new_strategy not in get_all_sharing_strategies():
        raise AssertionError(
            f"invalid sharing strategy {new_strategy!r}: use 'file_descriptor' or 'file_system'"
        )
    _shared_memory.keep_for_descendants(new_strategy == "file_system")


init_reductions()
