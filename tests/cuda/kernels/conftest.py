"""Compares CUDA kernels with their CPU twins, at sizes that the operator rows do not reach.

The shapes are chosen for the stand-in's two multiprocessors, and hold on a GPU too.
"""

import pytest

import mytorch as mt

# Relative to the largest value of a result.
TOLERANCES = {mt.float16: 2e-3, mt.bfloat16: 1.6e-2, mt.float32: 2e-5, mt.complex64: 2e-5}


def run(function, inputs, device, gradients):
    leaves = [
        x.to(device, copy=True).requires_grad_(gradients and x.is_floating_point()) for x in inputs
    ]
    results = function(*leaves)
    results = list(results) if isinstance(results, tuple) else [results]
    if gradients:
        weights = mt.randn(results[0].shape, generator=mt.Generator().manual_seed(1))
        wanted = [x for x in leaves if x.requires_grad]
        results += mt.autograd.grad(
            results[0], wanted, weights.to(device, results[0].dtype), allow_unused=True
        )
    results = [result for result in results if result is not None]
    assert all(result.device.type == device for result in results)
    return [result.detach() for result in results]


def compare(function, *inputs, gradients=False, exact=False, tolerance=None):
    expected = run(function, inputs, "cpu", gradients)
    for got, wanted in zip(run(function, inputs, "cuda", gradients), expected, strict=True):
        assert got.stride() == wanted.stride()
        limit = 0.0
        if not exact and wanted.numel() and (wanted.is_floating_point() or wanted.is_complex()):
            largest = wanted.abs().double().nan_to_num(0, 0, 0).max().item()
            limit = largest * (tolerance or TOLERANCES.get(wanted.dtype, 1e-12))
        mt.testing.assert_close(got.cpu(), wanted, rtol=0, atol=limit, equal_nan=True)


@pytest.fixture
def check():
    """check(function, *inputs) runs a function of CPU tensors on both devices."""
    mt.manual_seed(0)
    return compare
