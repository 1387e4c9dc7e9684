"""Training in several processes."""

from typing import Any

from mytorch import _not_yet

from ._errors import DistBackendError, DistError, DistNetworkError, DistStoreError, QueueEmptyError
from ._stores import FileStore, HashStore, PrefixStore, Store, TCPStore
from .rendezvous import register_rendezvous_handler, rendezvous


def __getattr__(name: str) -> Any:
    return _not_yet.find(__name__, name)


__all__ = [
    "DistBackendError",
    "DistError",
    "DistNetworkError",
    "DistStoreError",
    "FileStore",
    "HashStore",
    "PrefixStore",
    "QueueEmptyError",
    "Store",
    "TCPStore",
    "register_rendezvous_handler",
    "rendezvous",
]
