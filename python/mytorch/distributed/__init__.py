# mypy: implicit-reexport
"""Training in several processes: MPI moves CPU tensors, and NCCL those on a GPU."""

from typing import TYPE_CHECKING, Any

from mytorch import _not_yet

from ._errors import DistBackendError, DistError, DistNetworkError, DistStoreError, QueueEmptyError
from ._grad_bucket import GradBucket
from ._stores import FileStore, HashStore, PrefixStore, Store, TCPStore
from .distributed_c10d import *
from .distributed_c10d import (
    _all_gather_base,
    _get_process_group_name,
    _make_nccl_premul_sum,
    _rank_not_in_group,
    _reduce_scatter_base,
)
from .rendezvous import register_rendezvous_handler, rendezvous

if TYPE_CHECKING:
    from . import algorithms, autograd, constants, elastic, optim, pipelining, rpc, utils


if not TYPE_CHECKING:  # a type checker would accept any name

    def __getattr__(name: str) -> Any:
        return _not_yet.find(__name__, name)
