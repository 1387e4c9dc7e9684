"""Compares a function on a GPU with the same on the CPU, under chosen switches."""

import contextlib

import mytorch
from mytorch import _C

# Errors relative to the largest element.
TOLERANCES = {
    mytorch.float16: 3e-3,
    mytorch.bfloat16: 2e-2,
    mytorch.float32: 1e-5,
    mytorch.complex64: 1e-5,
    mytorch.float64: 1e-12,
    mytorch.complex128: 1e-12,
}


@contextlib.contextmanager
def switched(**values):
    before = {name: _C._get_switch(name) for name in values}
    try:
        for name, value in values.items():
            _C._set_switch(name, int(value))
        yield
    finally:
        for name, value in before.items():
            _C._set_switch(name, value)


def draw(*shape, dtype=mytorch.float32, seed=0):
    generator = mytorch.Generator().manual_seed(seed + sum(shape) * 31 + len(shape))
    if dtype.is_floating_point or dtype.is_complex:
        return mytorch.randn(shape, dtype=dtype, generator=generator)
    return mytorch.randint(0, 100, shape, dtype=dtype, generator=generator)


def assert_near(actual, expected):
    actual, dtype = actual.cpu(), expected.dtype
    assert (actual.shape, actual.dtype) == (expected.shape, dtype)
    if not (dtype.is_floating_point or dtype.is_complex):
        assert mytorch.equal(actual, expected)
    elif expected.numel():
        error = (actual.to(mytorch.complex128) - expected.to(mytorch.complex128)).abs().max()
        assert error <= TOLERANCES[dtype] * expected.abs().max().double()


def results(function, inputs, device, differentiate):
    """The output, and with `differentiate` the gradients of the inexact inputs."""
    moved = [x.detach().to(device) for x in inputs]
    if not differentiate:
        return [function(*moved)]
    leaves = [x.requires_grad_() for x in moved if x.is_floating_point() or x.is_complex()]
    output = function(*moved)
    grad = mytorch.arange(output.numel()).sin().view(output.shape).to(output.dtype).to(device)
    return [output.detach(), *mytorch.autograd.grad(output, leaves, grad)]


def compare(function, *inputs, differentiate=False):
    expected = results(function, inputs, "cpu", differentiate)
    actual = results(function, inputs, "cuda", differentiate)
    for got, wanted in zip(actual, expected, strict=True):
        assert_near(got, wanted)
    return actual


@contextlib.contextmanager
def cudnn_activity():
    """Afterwards, how often cuDNN's plans were searched for, run and refused within the block."""
    names, before, counts = ("searches", "runs", "refusals"), _C._cudnn_counts(), {}
    yield counts
    *after, reason = _C._cudnn_counts()
    counts.update({name: a - b for name, a, b in zip(names, after, before[:3], strict=True)})
    counts["reason"] = reason
