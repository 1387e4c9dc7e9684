"""Two ranks with a GPU each, or with the stand-in's two devices and its NCCL."""

import os
import time
from datetime import timedelta

import pytest

import mytorch as torch
import mytorch.distributed as dist
from distributed import operations

pytestmark = pytest.mark.cuda


def on_values(rank):
    torch.cuda.set_device(rank)
    for dtypes, strided in ([torch.bfloat16, torch.int16], False), ([torch.float32], True):
        operations.check_reductions(rank, "cuda", dtypes, strided, ("SUM", "PRODUCT", "MIN", "MAX"))
        operations.check_movement(rank, "cuda", dtypes, strided)
    operations.check_objects(rank)
    dist.barrier()
    with pytest.raises(RuntimeError, match="device type cpu"):
        dist.all_reduce(torch.ones(1))


def test_collectives_and_messages(gpus):
    gpus.run(on_values)


def on_dropped_tensors(rank):
    torch.cuda.set_device(rank)

    def litter():
        junk = [torch.full((1000,), -1.0, device="cuda") for _ in range(4)]
        torch.cuda.current_stream().synchronize()
        return junk

    whole, part = torch.zeros(2000, device="cuda"), torch.full((1000,), rank + 1.0, device="cuda")
    work = dist.all_gather_into_tensor(whole, part, async_op=True)
    del part
    litter()
    work.wait()
    assert whole.cpu().tolist() == [1] * 1000 + [2] * 1000

    future = dist.all_reduce(torch.full((1000,), 2.0, device="cuda"), async_op=True).get_future()
    future = future.then(lambda done: done.value()[0] * 10)
    litter()
    with torch.cuda.Stream():
        assert future.wait().cpu().tolist() == [40] * 1000


def test_memory_is_not_reused_before_the_stream_is_through(gpus):
    gpus.run(on_dropped_tensors)


def on_staging(rank):
    torch.cuda.set_device(rank)
    group = dist.new_group(backend="gloo")
    with torch.cuda.Stream():
        x = torch.full((3,), rank + 1.0, device="cuda")
        future = dist.all_reduce(x, group=group, async_op=True).get_future()
    assert future.wait()[0] is x and x.tolist() == [3] * 3


def test_mpi_takes_cuda_tensors_through_the_host(gpus):
    gpus.run(on_staging)


def on_timeout(rank):
    torch.cuda.set_device(rank)
    os.environ["TORCH_NCCL_ASYNC_ERROR_HANDLING"] = "0"
    group = dist.new_group(device_id=torch.device("cuda", rank))
    if rank == 0:
        group.set_timeout(timedelta(seconds=0.1))
        work = dist.all_reduce(torch.ones(2, device="cuda"), group=group, async_op=True)
        while not work.communicator.failure:
            time.sleep(0.01)
        with pytest.raises(RuntimeError, match=r"timed out after 0\.1 s: rank 1 did not arrive"):
            work.wait()
        torch.cuda.synchronize()
        with pytest.raises(RuntimeError, match="cannot run"):
            dist.barrier(group)
    dist.barrier()


def test_the_watchdog_aborts_what_outlasts_its_timeout(gpus):
    gpus.run(on_timeout)


def on_mismatch(rank):
    torch.cuda.set_device(rank)
    os.environ.pop("TORCH_NCCL_ASYNC_ERROR_HANDLING", None)
    dist.all_reduce(torch.ones([(2, 3), (3, 2)][rank], device="cuda"))
    time.sleep(60)


def test_a_mismatch_ends_the_process(gpus):
    with pytest.raises(AssertionError, match=r"ending the process.*\[2, 3\].*\[3, 2\]"):
        gpus.run(on_mismatch)
