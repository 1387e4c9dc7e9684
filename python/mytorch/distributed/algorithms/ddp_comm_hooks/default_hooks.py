"""Communication hooks that average a bucket, as it is or in 16 bits."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import mytorch
from mytorch import Tensor
from mytorch import distributed as dist
from mytorch.distributed._grad_bucket import GradBucket
from mytorch.futures import Future

__all__ = [
    "allreduce_hook",
    "bf16_compress_hook",
    "bf16_compress_wrapper",
    "fp16_compress_hook",
    "fp16_compress_wrapper",
]

Hook = Callable[[Any, GradBucket], Future]


def _sum(group: Any, tensor: Tensor) -> Future:
    return dist.all_reduce(tensor, group=group, async_op=True).get_future()


def _allreduce_fut(process_group: Any, tensor: Tensor) -> Future:
    """A future of the mean over the ranks, which overwrites `tensor`."""
    tensor.div_(dist.get_world_size(process_group))
    return _sum(process_group, tensor).then(lambda done: done.value()[0])


def _narrowed(buffer: Tensor, dtype: mytorch.dtype) -> Tensor:
    if buffer.is_complex():
        raise TypeError(f"cannot compress gradients of {buffer.dtype} to {dtype}")
    return buffer.to(dtype)


def _widened_into(buffer: Tensor, future: Future) -> Future:
    def widen(done: Future) -> Tensor:
        value = done.value()
        return buffer.copy_(value if isinstance(value, Tensor) else value[0])

    return future.then(widen)


def _compressed_mean(group: Any, bucket: GradBucket, dtype: mytorch.dtype) -> Future:
    buffer = bucket.buffer()
    narrow = _narrowed(buffer, dtype).div_(dist.get_world_size(group))
    return _widened_into(buffer, _sum(group, narrow))


def _compressing(hook: Hook, dtype: mytorch.dtype) -> Hook:
    def compressed(state: Any, bucket: GradBucket) -> Future:
        buffer = bucket.buffer()
        bucket.set_buffer(_narrowed(buffer, dtype))
        return _widened_into(buffer, hook(state, bucket))

    return compressed


def allreduce_hook(process_group: Any, bucket: GradBucket) -> Future:
    """Averages the bucket, as DistributedDataParallel does with no hook."""
    return _allreduce_fut(process_group, bucket.buffer())


def fp16_compress_hook(process_group: Any, bucket: GradBucket) -> Future:
    """Averages the bucket in float16."""
    return _compressed_mean(process_group, bucket, mytorch.float16)


def bf16_compress_hook(process_group: Any, bucket: GradBucket) -> Future:
    """Averages the bucket in bfloat16."""
    return _compressed_mean(process_group, bucket, mytorch.bfloat16)


def fp16_compress_wrapper(hook: Hook) -> Hook:
    """A hook that gives `hook` the bucket in float16."""
    return _compressing(hook, mytorch.float16)


def bf16_compress_wrapper(hook: Hook) -> Hook:
    """A hook that gives `hook` the bucket in bfloat16."""
    return _compressing(hook, mytorch.bfloat16)
