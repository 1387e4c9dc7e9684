"""Seeded random programs give the same values and gradients compiled and eager."""

import random

import pytest

import mytorch
import mytorch.nn.functional as F
from mytorch.testing import assert_close

pytestmark = pytest.mark.filterwarnings("error")

UNARY = (
    mytorch.sin,
    mytorch.tanh,
    mytorch.sigmoid,
    F.gelu,
    F.silu,
    mytorch.neg,
    mytorch.clone,
    lambda x: x.clamp(-0.75, 1.25),
    lambda x: (x * x + 1).rsqrt(),
    lambda x: x.cos() ** 2,
    lambda x: 2 - x,
    lambda x: x.to(mytorch.float32),
    lambda x: x.to(mytorch.float64),
    lambda x: F.dropout(x, 0.25),
    lambda x: x.softmax(-1),
    lambda x: x.detach(),
)
BINARY = (
    mytorch.add,
    mytorch.sub,
    lambda a, b: a * b.tanh(),
    lambda a, b: a / (b * b + 1),
    lambda a, b: mytorch.add(a, b, alpha=0.5),
    lambda a, b: mytorch.atan2(a, b * b + 1),
)
VIEWS = (
    lambda x: x.transpose(0, -1),
    lambda x: x.unsqueeze(0).expand(2, *x.shape)[1],
    lambda x: x[..., None] if x.ndim < 3 else x[0],
    lambda x: x[-1:] if x.ndim else x,
    lambda x: x[..., ::2] if x.ndim else x,
    lambda x: x.flatten(),
    lambda x: x.unbind()[0] if x.ndim else x,
)
WRITES = (
    lambda a, b: a.add_(b),
    lambda a, b: a.mul_(0.5),
    lambda a, b: a.copy_(b),
    lambda a, b: a.sub_(b.sin()).tanh_(),
    lambda a, b: a.fill_(0.25),
)
REDUCTIONS = (mytorch.sum, mytorch.mean, mytorch.logsumexp)


def instruction(rng, pool, exact):
    a, b, kind = pool[-rng.randint(1, 3)], rng.choice(pool), rng.random()
    if kind < 0.25:
        return rng.choice(UNARY)(a)
    if kind < 0.5:
        return rng.choice(BINARY)(a, b)
    if kind < 0.62:
        return rng.choice(VIEWS)(a)
    if kind < 0.74:
        return rng.choice(WRITES)(a, b)
    if kind < 0.82:
        return rng.choice(REDUCTIONS)(a, rng.choice((0, -1)), rng.random() < 0.7)
    if kind < 0.86:
        return a @ b.transpose(0, -1).to(a.dtype) / 4
    if kind < 0.9:
        return mytorch.where(exact[0] % 3 == rng.randrange(3), a, b * rng.random())
    if kind < 0.95:  # values whose rounding cannot depend on the order of a sum
        exact[0] = (exact[0] * 5 + rng.randrange(9)) % 16
        return a + (exact[0].to(rng.choice((mytorch.bfloat16, mytorch.half))) / 7 + 1).float()
    return a.exp().log1p() if (exact[0] + 1).sum() % 2 else a + 1


def program(seed, inputs):
    rng, pool, errors = random.Random(seed), [x * 1 for x in inputs] + [inputs[-1]], []
    exact = [mytorch.arange(4)]
    for step in range(30):
        try:
            pool.append(instruction(rng, pool, exact))
        except (RuntimeError, IndexError) as error:
            errors.append((step, str(error)))
        if len(pool) > 6 or (len(pool) > 3 and rng.random() < 0.3):
            del pool[rng.randrange(len(pool) - 1)]
    return pool, errors


def outcome(function, seed):
    mytorch.manual_seed(seed)
    dtypes = mytorch.float64, random.Random(seed).choice((mytorch.float32, mytorch.float64))
    shapes = (4, 4), (3, 1, 4), (4, 1), (4, 4)
    inputs = [mytorch.randn(shape, dtype=dtypes[i % 2]) for i, shape in enumerate(shapes)]
    for x in inputs[:3]:
        x.requires_grad_()
    results, errors = function(seed, inputs)
    facts = [(x.stride(), x.requires_grad, x._version) for x in results]
    try:
        (sum(x.sin().sum() for x in results) + inputs[0].sum()).backward()
    except RuntimeError as error:
        errors.append(str(error))
    return (errors, facts), (results, inputs, [x.grad for x in inputs[:3]])


@pytest.mark.parametrize(
    "seeds", [range(60), pytest.param(range(60, 600), marks=pytest.mark.slow)], ids=["few", "many"]
)
def test_values_gradients_and_errors_are_eager_ones(compile, seeds):
    for seed in seeds:
        mytorch.compiler.reset()
        facts, values = outcome(compile(program, recompile_limit=100), seed)
        expected_facts, expected = outcome(program, seed)
        assert facts == expected_facts, seed
        assert_close(values, expected, rtol=1e-4, atol=1e-5, msg=f"seed {seed}: {{}}".format)
