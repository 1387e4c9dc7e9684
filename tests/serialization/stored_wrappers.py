"""Modules that wrap others. `python stored_wrappers.py` writes their fixture if it is missing."""

import contextlib
from pathlib import Path

import mytorch
import mytorch.distributed as dist
from mytorch.distributed.optim import ZeroRedundancyOptimizer

FIXTURE = Path(__file__).with_name("fixtures") / "wrappers-1.pt"


@contextlib.contextmanager
def group_of_one():
    dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
    try:
        yield
    finally:
        dist.destroy_process_group()


def layer():
    mytorch.manual_seed(0)
    return mytorch.nn.Linear(3, 2)


def sharded_optimizer(model):
    return ZeroRedundancyOptimizer(model.parameters(), mytorch.optim.Adam, lr=0.1)


def step(model, optimizer):
    optimizer.zero_grad()
    model(mytorch.ones(3)).square().sum().backward()
    optimizer.step()


def wrappers():
    in_place, parallel = layer(), mytorch.nn.parallel.DistributedDataParallel(layer())
    in_place.compile()
    optimizer = sharded_optimizer(parallel)
    step(parallel, optimizer)
    optimizer.consolidate_state_dict()
    compiled = [mytorch.compile(layer(), fullgraph=True), in_place]
    return {"compiled": compiled, "parallel": parallel, "sharded": optimizer.state_dict()}


def check():
    saved, fresh = mytorch.load(FIXTURE, weights_only=False), wrappers()
    for run in (saved, fresh):
        optimizer = sharded_optimizer(run["parallel"])
        optimizer.load_state_dict(run["sharded"])
        step(run["parallel"], optimizer)
    for old, new in zip(*([*run["compiled"], run["parallel"]] for run in (saved, fresh))):
        assert type(old) is type(new)
        mytorch.testing.assert_close(old(mytorch.ones(3)), new(mytorch.ones(3)))


if __name__ == "__main__":
    with group_of_one():
        if not FIXTURE.exists():
            mytorch.save(wrappers(), FIXTURE)
        check()
