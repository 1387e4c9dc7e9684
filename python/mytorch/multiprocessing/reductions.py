"""How the pickler of `multiprocessing` treats tensors and storages.

A tensor of any class pickles as its storage and geometry, so only the storage needs a rule. Views
stay views, since a process maps each shared file once.
"""

import warnings
from multiprocessing.reduction import ForkingPickler
from typing import Any

from mytorch import Tensor, _shared_memory
from mytorch.storage import UntypedStorage

__all__ = ["ForkingPickler", "init_reductions", "reduce_storage", "reduce_tensor"]


def reduce_tensor(tensor: Tensor) -> Any:
    """How a tensor is pickled for another process, which then shares its memory."""
    if tensor.requires_grad and not tensor.is_leaf:
        raise RuntimeError(
            "Cowardly refusing to serialize non-leaf tensor which requires_grad: its history "
            f"({type(tensor.grad_fn).__name__}) cannot follow it to another process. "
            "Send its detach()."
        )
    return tensor.__reduce_ex__(2)


def reduce_storage(storage: UntypedStorage) -> tuple[Any, ...]:
    """Shares the storage, or a copy of it while an array relies on its address."""
    if storage.is_cuda:
        warnings.warn("CUDA tensors reach another process as copies, not shared.", stacklevel=2)
    elif storage.device.type == "cpu" and storage.nbytes() and not _shared_memory.move(storage):
        storage = storage.clone().share_memory_()
    return _shared_memory.reduce_if_shared(storage)


def init_reductions() -> None:
    """Makes queues and pipes send tensors through shared memory."""
    ForkingPickler.register(Tensor, reduce_tensor)
    ForkingPickler.register(UntypedStorage, reduce_storage)
