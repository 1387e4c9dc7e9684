"""Two processes on this machine. Each `on_*` function runs in both, under a timeout."""

import collections

import pytest

from framework import F, load, nn, torch
from support import close, wave
from workers import Pair


@pytest.fixture(scope="module")
def group(tmp_path_factory):
    pair = Pair("group", tmp_path_factory.mktemp("group"))
    yield pair
    pair.stop()


# Collectives


def on_all_reduce(rank):
    dist, results = load("distributed"), []
    assert (dist.get_rank(), dist.get_world_size()) == (rank, 2)
    for name in ("SUM", "PRODUCT", "MIN", "MAX"):
        x = torch.tensor([[2.0, 7.0], [3.0, 5.0]][rank])
        dist.all_reduce(x, op=getattr(dist.ReduceOp, name))
        results.append(x.tolist())
    return results


def test_all_reduce_gives_every_rank_the_combined_value(group):
    assert group.run(on_all_reduce) == [[[5, 12], [6, 35], [2, 5], [3, 7]]] * 2


def on_broadcast_and_gather(rank):
    dist = load("distributed")
    shared, parts, objects = torch.tensor([rank + 5]), [torch.zeros(1), torch.zeros(1)], [0, 0]
    dist.broadcast(shared, src=1)
    dist.all_gather(parts, torch.tensor([rank + 0.5]))
    dist.all_gather_object(objects, {"rank": rank})
    dist.barrier()
    return shared.item(), [part.item() for part in parts], objects


def test_broadcast_and_all_gather(group):
    assert group.run(on_broadcast_and_gather) == [[6, [0.5, 1.5], [{"rank": 0}, {"rank": 1}]]] * 2


def on_scatter_and_reduce_scatter(rank):
    dist, piece, summed = load("distributed"), torch.zeros(1), torch.zeros(2)
    dist.scatter(piece, [torch.ones(1), torch.full((1,), 2.0)] if rank == 0 else None, src=0)
    dist.reduce_scatter_tensor(summed, torch.arange(4.0) * (rank + 1))
    return piece.item(), summed.tolist()


def test_scatter_and_reduce_scatter_give_each_rank_its_share(group):
    assert group.run(on_scatter_and_reduce_scatter) == [[1, [0, 3]], [2, [6, 9]]]


def on_send_and_recv(rank):
    dist, x = load("distributed"), torch.arange(3) * (1 - rank)
    if rank == 0:
        dist.send(x, dst=1)
    else:
        dist.recv(x, src=0)
    return x.tolist()


def test_send_reaches_recv(group):
    assert group.run(on_send_and_recv) == [[0, 1, 2]] * 2


def on_async_collective(rank):
    work = load("distributed").all_reduce(torch.tensor([rank + 1.0]), async_op=True)
    return work.get_future().then(lambda done: done.value()[0] * 10).wait().item()


def test_async_collective_chains_through_its_future(group):
    assert group.run(on_async_collective) == [30, 30]


def on_failing_callback(rank):
    start = torch.futures.Future()
    chained = start.then(lambda done: 1 // done.value())
    start.set_result(0)
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        chained.wait()
    return start.wait()


def test_error_in_a_callback_reaches_only_the_chained_future(group):
    assert group.run(on_failing_callback) == [0, 0]


# DistributedDataParallel


def replicated_gain(rank):
    """y = w * x, where w starts as 1 on rank 0 and 2 on rank 1."""
    layer = nn.Linear(1, 1, bias=False)
    nn.init.constant_(layer.weight, rank + 1.0)
    return nn.parallel.DistributedDataParallel(layer), layer.weight


def on_ddp_step(rank):
    model, weight = replicated_gain(rank)
    start = weight.item()
    model(torch.tensor([[2.0 + 4 * rank]])).sum().backward()
    return start, weight.grad.item()


def test_ddp_copies_rank_zero_weights_and_averages_gradients(group):
    assert group.run(on_ddp_step) == [[1, 4], [1, 4]]


def on_nested_inputs(rank):
    Point = collections.namedtuple("Point", "x y")

    class Opaque:
        value = torch.tensor(4.0)

    class Total(nn.Module):
        def __init__(self):
            super().__init__()
            self.gain = nn.Parameter(torch.tensor(1.0))

        def forward(self, batch, *, extra):
            point, (inner,) = batch["items"]
            assert type(point) is Point and extra is opaque and batch["name"] == "text"
            return {"loss": [self.gain * (point.x + point.y + inner + extra.value)]}

    model, opaque = nn.parallel.DistributedDataParallel(Total()), Opaque()
    x = torch.tensor(rank + 1.0)
    loss = model({"items": [Point(x, x), (x * 2,)], "name": "text"}, extra=opaque)["loss"][0]
    loss.backward()
    return loss.item(), model.module.gain.grad.item()


def test_ddp_passes_nested_and_custom_inputs_through(group):
    assert group.run(on_nested_inputs) == [[8, 10], [12, 10]]


def on_no_sync(rank):
    (model, weight), x = replicated_gain(rank), torch.tensor([[1.0 + 2 * rank]])
    with model.no_sync():
        model(x).sum().backward()
    local = weight.grad.item()
    model(x).sum().backward()
    return local, weight.grad.item()


def test_no_sync_accumulates_locally_until_the_next_synchronised_step(group):
    assert group.run(on_no_sync) == [[1, 4], [3, 4]]


def on_comm_hook(rank):
    def hook(calls, bucket):
        calls.append(bucket.buffer().tolist())
        future = load("distributed").all_reduce(bucket.buffer(), async_op=True).get_future()
        return future.then(lambda done: done.value()[0] * 10).then(lambda done: done.value() + 1)

    (model, weight), x, calls = replicated_gain(rank), torch.tensor([[1.0 + 2 * rank]]), []
    model.register_comm_hook(calls, hook)
    with model.no_sync():
        model(x).sum().backward()
    model(x).sum().backward()
    return calls, weight.grad.item()


def test_comm_hook_result_becomes_the_gradient_and_respects_no_sync(group):
    assert group.run(on_comm_hook) == [[[[2]], 81], [[[6]], 81]]


def on_overflow(rank):
    model, weight = replicated_gain(rank)
    optimizer, scaler = torch.optim.SGD([weight], lr=1.0), torch.amp.GradScaler("cpu", 8.0)
    for value in (float("inf") if rank else 1.0, 0.25):
        optimizer.zero_grad()
        with torch.autocast("cpu"):
            loss = model(torch.tensor([[value]])).sum()
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
    return weight.item(), scaler.get_scale()


def test_overflow_on_one_rank_skips_the_step_on_both(group):
    assert group.run(on_overflow) == [[0.75, 4], [0.75, 4]]


# Pipeline


def on_gpipe(rank):
    pipelining = load("distributed.pipelining")
    torch.manual_seed(1)
    whole = nn.Sequential(nn.Sequential(nn.Linear(3, 5), nn.Tanh()), nn.Linear(5, 2))
    x, target, part, losses = wave(8, 3), wave(8, 2, phase=1.0), whole[rank], []
    expected = whole(x)
    gradients = torch.autograd.grad(F.mse_loss(expected, target), list(part.parameters()))
    stage = pipelining.PipelineStage(part, rank, 2, torch.device("cpu"))
    schedule = pipelining.ScheduleGPipe(stage, n_microbatches=4, loss_fn=F.mse_loss)
    if rank == 0:
        assert schedule.step(x) is None
    else:
        close(schedule.step(target=target, losses=losses), expected)
    for parameter, gradient in zip(part.parameters(), gradients, strict=True):
        close(parameter.grad, gradient)
    return len(losses)


def test_two_stage_gpipe_matches_the_unsplit_model(group):
    assert group.run(on_gpipe) == [0, 4]


def test_process_group_shuts_down_cleanly(group):
    group.run(on_send_and_recv)
    assert group.stop() == [0, 0]
