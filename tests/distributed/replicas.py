"""What the tests of data parallelism share: each rank can work out what all the others compute."""

import copy

import mytorch as torch
from mytorch import distributed as dist
from mytorch import nn

TINY = 1e-6  # as bucket_cap_mb: a bucket for each parameter


def mlp(seed=0):
    torch.manual_seed(seed)
    return nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 8), nn.Tanh(), nn.Linear(8, 2))


def batch(rank, step=0, shape=(3, 4)):
    return torch.randn(shape, generator=torch.Generator().manual_seed(100 * step + rank))


def square(model, rank, step=0):
    return model(batch(rank, step)).square().mean()


def grads(model):
    return [parameter.grad for parameter in model.parameters()]


def mean_grads(module, loss):
    """The mean over the ranks of the gradients of `loss(module, rank)`, found alone."""
    twin, ranks = copy.deepcopy(module), dist.get_world_size()
    twin.zero_grad()
    for rank in range(ranks):
        (loss(twin, rank) / ranks).backward()
    return grads(twin)


def assert_grads(model, expected, **tolerance):
    assert [grad is None for grad in grads(model)] == [grad is None for grad in expected]
    for found, wanted in zip(grads(model), expected):
        if wanted is not None:
            torch.testing.assert_close(found, wanted, **tolerance)


def check_steps(model, loss=square, steps=3, **tolerance):
    for step in range(steps):
        model.zero_grad()
        expected = mean_grads(model.module, lambda twin, rank, step=step: loss(twin, rank, step))
        loss(model, dist.get_rank(), step).backward()
        assert_grads(model, expected, **tolerance)
