"""What a dataset can learn about the worker process that it runs in."""

from typing import Any, NamedTuple


class WorkerInfo(NamedTuple):
    """`dataset` is this worker's own copy."""

    id: int
    num_workers: int
    seed: int
    dataset: Any


_worker_info: WorkerInfo | None = None


def get_worker_info() -> WorkerInfo | None:
    """Describes the calling DataLoader worker. In any other process it is None."""
    return _worker_info
