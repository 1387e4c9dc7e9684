"""Random programs of views and in-place writes give PyTorch's gradients.

Where only PyTorch refuses a program, finite differences are the reference.
"""

import functools
import random

import pytest
import torch

import mytorch
from autograd.support import assert_same, leaf, plain

VIEWS = [
    lambda v, k: v[k % 2 :],
    lambda v, k: v[..., :: 1 + k % 2],
    lambda v, k: v[k % len(v)],
    lambda v, k: v.transpose(0, -1),
    lambda v, k: v.unsqueeze(k % 2),
    lambda v, k: v.reshape(-1),
    lambda v, k: v.diagonal(k % 2) if v.ndim > 1 else v.view_as(v),
    lambda v, k: v.conj(),
    lambda v, k: v.real,
    lambda v, k: v.imag if v.is_complex() else v.squeeze(),
    lambda v, k: v.chunk(2)[0] if k % 3 == 0 else v.narrow(0, 0, 1),
    lambda v, k: v * 1.5,
    lambda v, k: v.sin() if k % 3 == 0 else v + 1,
]
# `w` broadcasts to `v`, and shares no memory with it.
WRITES = [
    lambda v, w: v.mul_(w),
    lambda v, w: v.add_(w, alpha=2),
    lambda v, w: v.copy_(w),
    lambda v, w: v.mul_(0.5),
    lambda v, w: v.neg_(),
    lambda v, w: v.zero_(),
    lambda v, w: v.fill_(2.0),
    lambda v, w: v.sin_(),
    lambda v, w: v.__setitem__(..., w),
    lambda v, w: v.__setitem__([0] if v.ndim else ..., w.to(v.dtype)),
    lambda v, w: v.tanh_(),
]


def program(t, seed, x, w):
    choices = random.Random(seed)
    pool = [x * 1, t.ones(3, 4, dtype=x.dtype).t().clone()]
    for _ in range(10):
        v, k = choices.choice(pool), choices.randrange(6)
        if choices.random() < 0.4:
            choices.choice(WRITES)(v, w[k % 2] + choices.choice(pool).sum().real * 0.01)
        elif v.ndim and v.numel():
            pool.append(choices.choice(VIEWS)(v, k))
    parts = [(v * leaf(t, *v.shape, dtype=str(x.dtype)[6:]).detach()).sum() for v in pool]
    return sum((part * part).real for part in parts)


def run(t, seed, dtype):
    inputs = leaf(t, 3, 4, dtype=dtype), leaf(t, 2)
    try:
        loss = program(t, seed, *inputs)
        first = t.autograd.grad(loss, inputs, create_graph=True, materialize_grads=True)
        total = sum((g * g).real.sum() for g in first)
        second = t.autograd.grad(total, inputs, materialize_grads=True)
    except RuntimeError as error:
        return error
    return plain([loss, [g.detach() for g in first], second])


def check(seed, dtype):
    """Whether the program ran."""
    expected, actual = run(torch, seed, dtype), run(mytorch, seed, dtype)
    if isinstance(expected, list):
        assert_same(actual, expected, f"seed {seed}: ")
    elif isinstance(actual, list):
        inputs = leaf(mytorch, 3, 4, dtype=dtype), leaf(mytorch, 2)
        function = functools.partial(program, mytorch, seed)
        assert mytorch.autograd.gradcheck(function, inputs, fast_mode=True), seed
        assert mytorch.autograd.gradgradcheck(function, inputs, fast_mode=True), seed
    return isinstance(actual, list)


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_random_programs(dtype):
    assert sum(check(seed, dtype) for seed in range(300)) > 150
