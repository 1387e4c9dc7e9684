"""Collectives, messages and groups on MPI. Each `on_*` function runs on every rank."""

import ctypes
import math
import os
import sys
import threading
import time
from datetime import timedelta
from pathlib import Path

import pytest

import mytorch as torch
import mytorch.distributed as dist
from distributed import operations
from distributed.operations import DTYPES, same
from distributed.ranks import Ranks
from mytorch.distributed._mpi import peers


@pytest.mark.parametrize("strided", [False, True])
@pytest.mark.parametrize("check", [operations.check_reductions, operations.check_movement])
@pytest.mark.parametrize("ranks", ["pair", "quartet"])
def test_every_dtype(request, ranks, check, strided):
    dtypes = DTYPES if ranks == "pair" else [torch.bfloat16, torch.int32]
    request.getfixturevalue(ranks).run(check, "cpu", dtypes, strided)


def test_objects(quartet):
    quartet.run(operations.check_objects)


def on_edges(rank):
    dist.all_reduce(x := torch.tensor(6e4, dtype=torch.float16), dist.ReduceOp.AVG)
    assert x == 6e4
    for dtype in operations.FLOATS:
        for op in (dist.ReduceOp.MIN, dist.ReduceOp.MAX):
            dist.all_reduce(x := torch.tensor([math.nan, 1.0], dtype=dtype).roll(rank), op)
            assert x.isnan().all()
    for dtype in (torch.float8_e4m3fn, torch.uint16, torch.uint64, torch.complex32):
        dist.all_reduce(x := torch.tensor([rank + 1.0]).to(dtype))
        assert x.to(torch.complex64).item() == 3
    dist.all_reduce(x := torch.tensor([1j]).conj() if rank else torch.tensor([3j]))
    assert x.item() == 2j
    dist.all_reduce(x := torch.tensor([rank + 1.0]), dist.ReduceOp.PREMUL_SUM(0.5))
    assert x.item() == 1.5
    dist.all_reduce(torch.empty(0, 3))
    dist.all_gather_into_tensor(torch.empty(0), torch.empty(0))
    dist.all_to_all_single(torch.empty(0), torch.empty(0))
    dist.broadcast(x := torch.tensor([5]) if rank else torch.tensor(0), 1)
    assert x.item() == 5
    whole = torch.full((2, 2), rank)
    dist.all_gather_into_tensor(whole, whole[rank])
    assert whole.tolist() == [[0, 0], [1, 1]]
    dist.reduce_scatter_tensor(whole[rank], whole)
    assert whole[rank].tolist() == [2 * rank] * 2
    dist.all_reduce(x := torch.arange(1_000_003) * (rank + 1))
    assert torch.equal(x, torch.arange(1_000_003) * 3)


def test_edge_values_and_shapes(pair):
    pair.run(on_edges)


def on_lists(rank):
    tensors = [torch.full((2,), rank + 1.0), torch.tensor(10.0)]
    dist.all_reduce_coalesced(tensors, async_op=True).wait()
    same(tensors, [torch.full((2,), 3.0), torch.tensor(20.0)])
    lists = [[torch.zeros(2), torch.zeros(1)] for _ in range(2)]
    dist.all_gather_coalesced(lists, [torch.full((2,), rank + 1.0), torch.tensor([rank + 5.0])])
    assert [[x.tolist() for x in row] for row in lists] == [[[1, 1], [5]], [[2, 2], [6]]]
    dist.reduce_scatter(x := torch.zeros(rank + 1), [torch.ones(1), torch.full((2,), 2.0)])
    assert x.tolist() == [[2], [4, 4]][rank]
    dist.group.WORLD.allreduce([x := torch.tensor([rank])], dist.ReduceOp.MAX).wait()
    assert x.item() == 1


def test_list_forms(pair):
    pair.run(on_lists)


def on_autograd_is_untouched(rank):
    for weight in (torch.ones(2, 2), torch.ones(2, 2).t()):
        loss = (weight.requires_grad_() ** 2).sum()
        dist.all_reduce(weight, dist.ReduceOp.AVG)
        loss.backward()
        assert weight.is_leaf and weight.grad.tolist() == [[2, 2]] * 2
    with torch.inference_mode():
        x = torch.ones(2, 2).t()
    dist.all_reduce(x)
    assert x.sum() == 8


def test_collectives_leave_autograd_alone(pair):
    pair.run(on_autograd_is_untouched)


def on_messages(rank):
    x = torch.zeros(2)
    if rank:
        dist.send(torch.full((2,), float(rank)), 0, tag=7)
        for number in range(20):
            dist.isend(torch.full((30_000,), number), 0, tag=number % 2)
    else:
        odd, even = ([torch.zeros(30_000).long() for _ in range(10)] for _ in range(2))
        for sender in (1, 2, 3):
            works = [dist.irecv(part, sender, tag=1) for part in odd]
            for work in works + [dist.irecv(part, sender) for part in even]:
                work.wait()
            assert [part[-1].item() for both in zip(even, odd) for part in both] == [*range(20)]
        heard = [(dist.recv(x, tag=7), x[0].item()) for _ in range(3)]
        assert sorted(heard) == [(1, 1), (2, 2), (3, 3)]
    dist.barrier()


def test_messages_keep_their_order_within_a_tag(quartet):
    quartet.run(on_messages)


def on_late_reading(rank):
    numbers = torch.arange(-1, 9000) * (1 - rank)
    early, *others = numbers.split(1)
    if rank == 0:
        work = dist.isend(early, 1, tag=5)
    for each in others:
        dist.recv(each, 0) if rank else dist.send(each, 1)
    dist.recv(early, 0, tag=5) if rank else work.wait()
    assert numbers.tolist() == [*range(-1, 9000)]


def test_a_message_may_be_read_thousands_of_messages_late(pair):
    pair.run(on_late_reading)


def on_groups(rank):
    odd, reversed_ = dist.new_group([3, 1]), dist.new_group([2, 0], sort_ranks=False)
    mine, other = (odd, reversed_) if rank % 2 else (reversed_, odd)
    assert (dist.get_rank(other), dist.get_world_size(other)) == (-1, -1)
    with pytest.warns(UserWarning, match="does not belong"):
        assert dist.all_reduce(torch.ones(1), group=other) is None
    ranks = dist.get_process_group_ranks(mine)
    assert ranks == ([1, 3] if rank % 2 else [2, 0])
    assert dist.get_global_rank(mine, dist.get_rank(mine)) == rank
    dist.broadcast(x := torch.tensor([rank]), ranks[1], mine)
    dist.broadcast(y := torch.tensor([rank]), group=mine, group_src=0)
    assert [y.item(), x.item()] == ranks
    with pytest.raises(ValueError, match="not part of"):
        dist.broadcast(x, (rank + 1) % 4, mine)
    half, _ = dist.new_subgroups(2)
    dist.all_reduce(x := torch.tensor([rank]), group=half)
    assert x.item() == (1 if rank < 2 else 5)
    for group in (mine, half):
        dist.destroy_process_group(group)
    with pytest.raises(ValueError, match="destroyed"):
        dist.barrier(half)


def test_subgroups(quartet):
    quartet.run(on_groups)


def on_futures(rank):
    def again(done):
        inner = dist.all_reduce(done.value()[0], async_op=True).get_future()
        return inner.then(lambda done: done.value()[0] + 1).wait()

    future = dist.all_reduce(torch.ones(1), async_op=True).get_future()
    assert future.then(again).wait().item() == 5
    x = torch.ones(2, 2).t()
    dist.all_reduce(x, async_op=True)
    dist.barrier()
    assert x.sum() == 8
    seen = threading.Event()
    dist.barrier(async_op=True).get_future().add_done_callback(lambda _: seen.set())
    assert seen.wait(30)


def test_a_callback_may_wait_for_another_collective(pair):
    pair.run(on_futures)


def on_holding_the_gil(rank):
    x = torch.ones(1 << 20)
    work, last = dist.all_reduce(x, async_op=True), ctypes.c_float.from_address(x[-1].data_ptr())
    usual, deadline = sys.getswitchinterval(), time.monotonic() + 30
    sys.setswitchinterval(1000)
    while last.value != 2 and time.monotonic() < deadline:
        pass
    sys.setswitchinterval(usual)
    assert last.value == 2
    work.wait()


def test_data_moves_while_python_keeps_the_gil(pair):
    pair.run(on_holding_the_gil)


def on_mismatches(rank):
    x = torch.ones([(2, 3), (3, 2)][rank])
    with pytest.raises(dist.DistBackendError, match=r"rank 0 .*\[2, 3\].*rank 1 .*\[3, 2\]"):
        dist.all_reduce(x)
    assert x.sum() == 6
    for message, call in {
        "float32.*int32": lambda: dist.all_reduce(torch.ones(1).int() if rank else torch.ones(1)),
        "barrier.*broadcast": lambda: dist.broadcast(x, 0) if rank else dist.barrier(),
        "src=0.*src=1": lambda: dist.broadcast(torch.ones(1), rank),
        r"sending \[1, 1\]": lambda: dist.all_to_all_single(
            torch.ones(2 + rank), torch.ones(2), [1 + rank, 1]
        ),
    }.items():
        with pytest.raises(RuntimeError, match=message):
            call()
    if rank:
        dist.send(torch.ones(100_000), 0)
    else:
        with pytest.raises(RuntimeError, match=r"\[4\].*rank 0.*\[100000\].*rank 1"):
            dist.recv(torch.ones(4), 1)
    dist.all_reduce(y := torch.ones(1))
    assert y.item() == 2


def test_a_mismatch_raises_on_every_rank_and_moves_nothing(pair):
    pair.run(on_mismatches)


def on_lateness(rank):
    peers._ROLL_CALL = 60  # on a loaded machine, a rank that did come may be slow to say so
    group, brief = dist.new_group(), timedelta(seconds=0.2)
    if rank != 2:
        with pytest.raises(RuntimeError, match=r"timed out after 0\.2 s: rank 2 did not arrive"):
            dist.monitored_barrier(group, brief)
        with pytest.raises(RuntimeError, match="an earlier collective failed"):
            dist.barrier(group)
    x = torch.zeros(1)
    if rank == 0:
        with pytest.raises(RuntimeError, match="no matching call came from rank 1"):
            dist.irecv(x, 1).wait(brief)
    dist.barrier()
    if rank < 2:
        dist.send(x + 1, 0) if rank else dist.recv(x, 1)
    dist.destroy_process_group(group)
    return x.item()


def test_a_timeout_names_the_rank_that_did_not_come(tmp_path):
    ranks = Ranks(3, tmp_path)
    try:
        assert ranks.run(on_lateness) == [1, 0, 0]
    finally:
        assert ranks.stop() in ([], [0, 0, 0])


def on_bad_input(rank):
    x = torch.ones(2)
    for error, message, call in [
        (TypeError, "Tensor", lambda: dist.all_reduce([1.0])),
        (TypeError, "ReduceOp", lambda: dist.all_reduce(x, "sum")),
        (RuntimeError, "BAND", lambda: dist.all_reduce(x, dist.ReduceOp.BAND)),
        (RuntimeError, "AVG", lambda: dist.all_reduce(x.long(), dist.ReduceOp.AVG)),
        (ValueError, "complex", lambda: dist.all_reduce(x * 1j, dist.ReduceOp.MAX)),
        (RuntimeError, "meta", lambda: dist.all_reduce(x.to("meta"))),
        (RuntimeError, "2 tensors, not 1", lambda: dist.all_gather([x], x)),
        (ValueError, "dtypes", lambda: dist.all_gather([x, x.int()], x)),
        (RuntimeError, r"\[3\] is not 2", lambda: dist.all_gather_into_tensor(torch.ones(3), x)),
        (RuntimeError, "Split sizes", lambda: dist.all_to_all_single(x, x, [3, -1])),
        (ValueError, "rank 5", lambda: dist.send(x, 5)),
        (ValueError, "same as", lambda: dist.send(x, rank)),
        (ValueError, "tag", lambda: dist.isend(x, 1 - rank, tag=-1)),
        (ValueError, "duplicate", lambda: dist.new_group([0, 0])),
        (ValueError, "twice", dist.init_process_group),
    ]:
        with pytest.raises(error, match=message):
            call()
    dist.barrier()


def test_bad_input_is_refused_before_anything_is_sent(pair):
    pair.run(on_bad_input)


def on_differentiating(rank):
    import mytorch.distributed.nn.functional as F

    def blanks():
        return [torch.empty(2, dtype=torch.float64) for _ in range(2)]

    # Each is linear, so <A x, y> summed over the ranks must equal <x, A^T y>.
    for collective in [
        lambda x: F.broadcast(x, 1),
        lambda x: F.reduce(x, 1) * rank,
        lambda x: F.all_reduce(x, dist.ReduceOp.AVG),
        lambda x: F.all_reduce(x, dist.ReduceOp.MAX),
        lambda x: torch.stack(F.gather(x, 1)),
        lambda x: F.scatter(x.unbind(), 1),
        lambda x: torch.stack(F.all_gather(x)),
        lambda x: F._all_gather_base(x.new_empty(4, 2), x),
        lambda x: F.reduce_scatter(blanks()[0], x.unbind()),
        lambda x: torch.stack(F.all_to_all(blanks(), x.unbind())),
        lambda x: F.all_to_all_single(x.new_empty(2, 2), x),
    ]:
        torch.manual_seed(rank)
        x = torch.randn(2, 2, dtype=torch.float64, requires_grad=True)
        result = collective(x)
        product = (result * torch.randn_like(result)).sum()
        product.backward()
        dist.all_reduce(sides := torch.stack([product, (x * x.grad).sum()]).detach())
        assert sides[0] != 0 and torch.isclose(*sides)


def test_differentiable_collectives(pair):
    pair.run(on_differentiating)


def on_forking(rank):
    loader = torch.utils.data.DataLoader(range(4), 2, num_workers=1, collate_fn=in_worker)
    assert list(loader) == [rank, rank]
    dist.barrier()


def in_worker(batch):
    with pytest.raises(RuntimeError, match="forked"):
        dist.barrier()
    return dist.get_rank()


def test_loader_workers_know_their_rank_but_cannot_communicate(pair):
    pair.run(on_forking)


def on_footprint(rank):
    links = {os.path.realpath(path) for path in Path("/proc/self/fd").iterdir()}
    inodes = {link.rpartition("[")[2][:-1] for link in links if "socket:" in link}
    rows = [
        line.split()
        for table in Path("/proc/net").glob("[tu][cd]p*")
        for line in table.read_text().splitlines()[1:]
    ]
    named = [
        line for line in Path("/proc/self/maps").read_text().splitlines() if "/dev/shm" in line
    ]
    assert all(line.endswith("(deleted)") for line in named)
    assert not [name for name in os.environ if name.startswith(("PMI_", "UCX_"))]
    return {row[1].partition(":")[0] for row in rows if row[9] in inodes}


def test_sockets_stay_on_loopback_and_shared_memory_has_no_name(pair):
    assert all(addresses <= {"0100007F"} for addresses in pair.run(on_footprint))


def on_huge(rank):
    x = torch.zeros(2**31 + 8, dtype=torch.uint8)
    x[-1] = rank + 1
    dist.all_reduce(x)
    assert x[-1] == 3
    x[-2] = rank
    dist.send(x, 0) if rank else dist.recv(x, 1)
    x[-3] = rank + 4
    dist.broadcast(x, 0)
    return x[-3:].tolist()


@pytest.mark.slow
def test_more_elements_than_an_int_counts(pair):
    assert pair.run(on_huge) == [[4, 1, 3]] * 2
