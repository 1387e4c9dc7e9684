"""Checks that run on every rank, for a device: on the CPU with MPI, and on CUDA with NCCL."""

import functools
import operator

import mytorch as torch
import mytorch.distributed as dist

NUMBERS = [torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64]
FLOATS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
DTYPES = [torch.bool, *NUMBERS, *FLOATS, torch.complex64, torch.complex128]
COMBINE = {
    "SUM": operator.add,
    "PRODUCT": operator.mul,
    "MIN": torch.minimum,
    "MAX": torch.maximum,
    "BAND": operator.and_,
    "BOR": operator.or_,
    "BXOR": operator.xor,
}


def value(seed, dtype, rows=2):
    x = (torch.arange(rows * 3).view(rows, 3) * (seed + 1) + seed) % 4
    return (x * (1 + 2j) if dtype.is_complex else x).to(dtype)


def same(actual, expected):
    if isinstance(actual, list):
        for pair in zip(actual, expected, strict=True):
            same(*pair)
    else:
        assert actual.dtype == expected.dtype and actual.tolist() == expected.tolist()


def placed(tensor, device, strided):
    return tensor.t().contiguous().to(device).t() if strided else tensor.clone().to(device)


def check_reductions(rank, device, dtypes, strided, names=tuple(COMBINE)):
    size = dist.get_world_size()
    for dtype in dtypes:
        values = [value(each, dtype, size * 2) for each in range(size)]
        inexact = dtype.is_floating_point or dtype.is_complex
        expected = {
            name: functools.reduce(COMBINE[name], values)
            for name in names
            if not (inexact and name[0] == "B") and not (dtype.is_complex and name != "SUM")
        }
        if inexact:
            expected["AVG"] = expected["SUM"] / size
        for name, total in expected.items():
            op = getattr(dist.ReduceOp, name)
            x, y, z = (placed(values[rank], device, strided) for _ in range(3))
            dist.all_reduce(x, op)
            same(x, total)
            dist.reduce(y, 1, op)
            same(y, total if rank == 1 else values[rank])
            share = placed(torch.zeros(2, 3, dtype=dtype), device, strided)
            dist.reduce_scatter_tensor(share, z, op)
            same([share, z], [total.chunk(size)[rank], values[rank]])


def check_movement(rank, device, dtypes, strided):
    everyone = range(dist.get_world_size())
    for dtype in dtypes:

        def own(seed, rows=2):
            return placed(value(seed, dtype, rows), device, strided)

        def blank(rows=2):
            return placed(torch.zeros(rows, 3, dtype=dtype), device, strided)

        values, x = [value(each, dtype) for each in everyone], own(rank)
        dist.broadcast(x, 1)
        same(x, values[1])
        dist.all_gather(parts := [blank() for _ in everyone], own(rank))
        same(parts, values)
        dist.all_gather(parts := [blank(each) for each in everyone], own(rank, rank))
        same(parts, [value(each, dtype, each) for each in everyone])
        dist.all_gather_into_tensor(whole := blank(2 * len(values)), own(rank))
        same(whole, torch.cat(values))
        dist.gather(own(rank), parts := [blank() for _ in everyone] if rank == 1 else [], 1)
        same(parts, values if rank == 1 else [])
        dist.scatter(x := blank(), [own(each) for each in everyone] if rank == 1 else None, 1)
        same(x, values[rank])
        parts = [blank(rank + 1) for _ in everyone]
        dist.all_to_all(parts, [own(rank + 2 * each, each + 1) for each in everyone])
        same(parts, [value(each + 2 * rank, dtype, rank + 1) for each in everyone])
        dist.all_to_all_single(whole := blank(len(values)), own(rank, len(values)))
        same(whole, torch.stack([value(each, dtype, len(values))[rank] for each in everyone]))
        before, after = (rank - 1) % len(values), (rank + 1) % len(values)
        ring = [
            dist.P2POp(dist.irecv, x := blank(), before),
            dist.P2POp(dist.isend, own(rank), after),
        ]
        for work in dist.batch_isend_irecv(ring):
            work.wait()
        same(x, values[before])


def check_objects(rank):
    size = dist.get_world_size()
    things = [{"rank": each, "text": "x" * 1000 * each} for each in range(size)]
    dist.all_gather_object(got := [None] * size, things[rank])
    assert got == things
    dist.gather_object(things[rank], got := [None] * size if rank == 1 else None, 1)
    assert got == (things if rank == 1 else None)
    dist.scatter_object_list(got := [None], things if rank == 1 else None, 1)
    assert got == [things[rank]]
    dist.broadcast_object_list(got := [things[rank], torch.full((2,), rank)], 1)
    assert got[0] == things[1] and got[1].tolist() == [1, 1]
    if rank == 0:
        dist.send_object_list(things, 1)
    elif rank == 1:
        assert dist.recv_object_list(got := [None] * size, 0) == 0 and got == things
