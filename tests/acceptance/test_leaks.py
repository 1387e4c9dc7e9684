"""Reference counts and memory growth."""

import gc
import resource
import sys

import numpy as np
import pytest

from framework import load, torch
from isolation import attempt, isolated

pytestmark = pytest.mark.release_build


def _workload(kind):
    """About twenty calls that all succeed, or all fail, and the objects they are given."""
    F = load("nn.functional")
    a, b = torch.ones(32, 32), torch.ones(32, 32)
    w = torch.ones(32, 32, requires_grad=True)
    index, wild = torch.tensor([0, 3]), torch.tensor([0, 99])
    array, row, shape = np.ones((32, 32), np.float32), [0.5] * 64, (16, 64)
    number, text, window = float("2.75"), "".join(["not a ", "number"]), slice(1, 9)

    def hook(grad):
        return grad

    def bad_hook(grad):
        raise ValueError("from a hook")

    def backward_through(callback):
        y = w * b
        y.register_hook(callback)
        y.sum().backward()

    if kind == "succeeding":
        calls = [
            lambda: a + b,
            lambda: a * number,
            lambda: a @ b,
            lambda: a.sum(dim=0, keepdim=True),
            lambda: a.reshape(shape),
            lambda: a[window, None],
            lambda: a[index],
            lambda: a.max(1),
            lambda: torch.cat([a, b]),
            lambda: a.to(torch.float64),
            lambda: a.clone().add_(b),
            lambda: torch.tensor(row),
            lambda: a[0].tolist(),
            lambda: a[0, 0].item(),
            lambda: a.clone().numpy(),
            lambda: torch.from_numpy(array),
            lambda: a.split(8),
            lambda: (a.shape, a.dtype, a.device, a.grad, a.stride()),
            lambda: (w * b).exp(),
            lambda: backward_through(hook),
        ]
    else:
        calls = [
            lambda: a + b[window],
            lambda: a + text,
            lambda: a @ b[window],
            lambda: a.sum(dim=5),
            lambda: a.reshape((*shape, 3)),
            lambda: a[99],
            lambda: a[wild],
            lambda: a.item(),
            lambda: torch.cat([a, b[0]]),
            lambda: torch.cat([a, b, text]),
            lambda: a.to(text),
            lambda: torch.tensor([row, row, row[1:]]),
            lambda: torch.tensor([row, [*row[1:], text]]),
            lambda: torch.zeros(shape, dtype=text),
            lambda: a.softmax(dim=0, nonsense=number),
            lambda: w.add_(b),
            lambda: (w * b).backward(),
            lambda: (w * b).numpy(),
            lambda: F.embedding(wild, w),
            lambda: backward_through(bad_hook),
        ]
    for n, call in enumerate(calls):
        error = attempt(call)[1]
        assert (error is None) == (kind == "succeeding"), f"call {n}: {error!r}"
    held = {
        "a": a,
        "b": b,
        "w": w,
        "index": index,
        "wild": wild,
        "array": array,
        "row": row,
        "shape": shape,
        "number": number,
        "text": text,
        "window": window,
        "hook": hook,
        "bad_hook": bad_hook,
    }
    return calls, held


def _footprint():
    gc.collect()
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, sys.getallocatedblocks()


def _assert_flat(before, after):
    assert after[0] - before[0] < 4, f"resident memory grew by {after[0] - before[0]:.1f} MiB"
    assert after[1] - before[1] < 1000, (
        f"{after[1] - before[1]} Python allocations were never freed"
    )


@pytest.mark.parametrize("kind", ["succeeding", "failing"])
@isolated(seconds=90)
def test_100k_calls_leak_no_references_and_no_memory(kind):
    calls, held = _workload(kind)
    shared = {
        "none": None,
        "true": True,
        "false": False,
        "not_implemented": NotImplemented,
        "float32": torch.float32,
        "float64": torch.float64,
        "tensor_type": torch.Tensor,
    }

    def rounds(count):
        for _ in range(count):
            for call in calls:
                attempt(call)

    def counts():
        gc.collect()
        return {name: sys.getrefcount(obj) for name, obj in {**held, **shared}.items()}

    rounds(300)
    memory, before = _footprint(), counts()
    rounds(100_000 // len(calls))
    after = counts()
    drift = {
        name: after[name] - before[name]
        for name in before
        if abs(after[name] - before[name]) > (100 if name in shared else 0)
    }
    assert not drift, f"reference counts moved: {drift}"
    _assert_flat(memory, _footprint())


@isolated(seconds=60)
def test_mixed_precision_training_keeps_memory_flat():
    nn = load("nn")
    model = nn.Sequential(nn.Linear(32, 64), nn.ReLU(), nn.Linear(64, 4))
    optimizer = load("optim").Adam(model.parameters())
    scaler = load("amp").GradScaler("cpu")
    x = torch.randn(16, 32)

    def steps(count):
        for _ in range(count):
            optimizer.zero_grad()
            with load("amp").autocast("cpu", dtype=torch.bfloat16):
                loss = model(x).float().pow(2).mean()
            scaler.scale(loss).backward()
            scaler.step(optimizer)
            scaler.update()

    steps(300)
    before = _footprint()
    steps(1500)
    _assert_flat(before, _footprint())
