"""A communication hook for measuring."""

from typing import Any

from mytorch.distributed._grad_bucket import GradBucket
from mytorch.futures import Future

__all__ = ["noop_hook"]


def noop_hook(_: Any, bucket: GradBucket) -> Future:
    """Leaves the gradients local, which shows how fast a step would be with no communication."""
    device = bucket.buffer().device
    future: Future = Future(devices=[device] if device.type == "cuda" else None)
    future.set_result(bucket.buffer())
    return future
