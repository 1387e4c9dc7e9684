"""Key-value stores, through which the processes of a job find each other."""

from .base import HashStore, PrefixStore, Store
from .file import FileStore
from .tcp import TCPStore

__all__ = ["FileStore", "HashStore", "PrefixStore", "Store", "TCPStore"]
