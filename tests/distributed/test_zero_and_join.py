import pytest

import mytorch as torch
from distributed.replicas import TINY, batch, mlp, square
from mytorch import distributed as dist
from mytorch import nn
from mytorch.distributed.algorithms.join import Join
from mytorch.distributed.optim import ZeroRedundancyOptimizer
from mytorch.nn.parallel import DistributedDataParallel as DDP


def groups(model):
    return [{"params": model[0].parameters(), "lr": 0.03}, {"params": [model[2].weight]}]


def on_sharded_training(rank, packed):
    ranks, plain, model = dist.get_world_size(), mlp(), DDP(mlp())

    def sharded():
        options = {"parameters_as_bucket_view": packed, "lr": 0.01}
        made = ZeroRedundancyOptimizer(groups(model.module), torch.optim.AdamW, **options)
        made.add_param_group({"params": model.module[4].parameters(), "weight_decay": 0.5})
        return made

    whole, zero = torch.optim.AdamW(groups(plain), lr=0.01), sharded()
    whole.add_param_group({"params": plain[4].parameters(), "weight_decay": 0.5})
    scaler = torch.amp.GradScaler("cpu")
    for _ in range(2):
        schedulers = [torch.optim.lr_scheduler.StepLR(each, 1, 0.8) for each in (whole, zero)]
        for step in range(2):
            whole.zero_grad()
            zero.zero_grad()
            (sum(square(plain, r, step) for r in range(ranks)) / ranks).backward()
            scaler.scale(square(model, rank, step)).backward()
            whole.step()
            scaler.step(zero)
            scaler.update()
            for scheduler in schedulers:
                scheduler.step()
        torch.testing.assert_close(model.module.state_dict(), plain.state_dict())
        zero.consolidate_state_dict(to=1)
        if rank == 1:
            torch.testing.assert_close(zero.state_dict(), whole.state_dict())
        else:
            with pytest.raises(RuntimeError, match="not been consolidated"):
                zero.state_dict()
        zero = sharded()
        zero.load_state_dict(whole.state_dict())
    return len(zero.optim.state)


@pytest.mark.parametrize("packed", [False, True])
def test_sharded_optimizer_trains_saves_and_loads_as_the_whole_one(quartet, packed):
    assert sorted(quartet.run(on_sharded_training, packed)) == [1, 1, 1, 2]


def on_uneven_loop(rank, counts, by_all, sharded, options):
    plain, model = mlp(), DDP(mlp(), **options)
    whole = torch.optim.SGD(plain.parameters(), lr=0.1, momentum=0.5)
    if sharded:
        own = ZeroRedundancyOptimizer(model.parameters(), torch.optim.SGD, lr=0.1, momentum=0.5)
    else:
        own = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.5)
    for step in range(max(counts)):
        active = [r for r in range(2) if step < counts[r]]
        (sum(square(plain, r, step) for r in active) / (2 if by_all else len(active))).backward()
        whole.step()
        whole.zero_grad()
    with Join([model, own][: 1 + sharded], divide_by_initial_world_size=by_all):
        for step in range(counts[rank]):
            square(model, rank, step).backward()
            own.step()
            own.zero_grad()
    torch.testing.assert_close(model.module.state_dict(), plain.state_dict())
    assert model.module[0].weight.grad is None
    square(model, rank).backward()
    (square(plain, 0) / 2 + square(plain, 1) / 2).backward()
    torch.testing.assert_close(model.module[0].weight.grad, plain[0].weight.grad)


@pytest.mark.parametrize(
    "case",
    [
        ([1, 4], True, False, {}),
        ([3, 0], False, False, {"bucket_cap_mb": TINY}),
        ([0, 3], True, False, {"static_graph": True}),
        ([2, 4], False, True, {"find_unused_parameters": True, "gradient_as_bucket_view": True}),
    ],
)
def test_ranks_with_fewer_batches_shadow_the_others(pair, case):
    pair.run(on_uneven_loop, *case)


def on_joining_with_buffers(rank):
    model = DDP(nn.BatchNorm1d(4))
    with model.join():
        for step in range(2 + 3 * rank):
            with model.no_sync():
                square(model, rank, step).backward()
            square(model, rank, step).backward()
    assert model.module.num_batches_tracked == 10
    with (
        pytest.raises(RuntimeError, match="exhausted"),
        model.join(throw_on_early_termination=True),
    ):
        for _ in range(1 + rank):
            model(batch(rank)).sum().backward()


def test_join_matches_buffers_and_accumulation_or_stops_all(pair):
    pair.run(on_joining_with_buffers)
