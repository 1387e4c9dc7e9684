"""The product kernels at sizes that cross their blocks' edges. Small integers keep sums exact."""

import itertools
import os
import subprocess
import sys

import numpy as np
import pytest

import mytorch

SIZES = [
    *itertools.product((1, 2, 7, 8, 13), (1, 5, 19), (1, 4, 8, 17, 40, 64)),
    *[(101, 70, 131), (50, 800, 150), (1600, 400, 20), (9, 130, 900), (4, 500, 256)],
    *[(1, 2100, 70), (2100, 70, 1), (1, 70, 4200), (1, 5000, 1), (130, 1, 150)],
    *[(1, 4099, 19), (3, 200, 170), (7, 1030, 67), (110, 700, 22), (5, 387, 850), (1, 262, 1003)],
]
DTYPES = ["float32", "bfloat16", "float16", "float64", "complex64", "complex128", "int32"]


def laid_out(array, dtype, layout):
    tensor = mytorch.tensor(array).to(getattr(mytorch, dtype))
    rows, columns = array.shape
    strides = [(columns + 3, 1), (1, rows + 1), (2 * columns, 2)][layout]
    memory = tensor.new_zeros((rows + 1) * (2 * columns + 3))
    return memory.as_strided(array.shape, strides, 1).copy_(tensor)


def draw(rng, dtype, *shape):
    real, imag = rng.integers(-3, 4, (2, *shape)).astype(float)
    return real + 1j * imag if "complex" in dtype else real


def assert_exact(result, expected):
    rounded = mytorch.tensor(expected).to(result.dtype)
    np.testing.assert_array_equal(result.cdouble().numpy(), rounded.cdouble().numpy())


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_layout_and_edge(dtype):
    rng = np.random.default_rng(0)
    for m, k, n in SIZES:
        a, b, c = (draw(rng, dtype, *shape) for shape in [(m, k), (k, n), (m, n)])
        product = a @ b
        for left, right, target in [(0, 0, 0), (0, 1, 1), (1, 0, 2), (1, 1, 0), (2, 2, 1)]:
            x, y, z = (
                laid_out(a, dtype, left),
                laid_out(b, dtype, right),
                laid_out(c, dtype, target),
            )
            assert_exact(x @ y, product)
            assert_exact(mytorch.addmm(z.select(0, 0), x, y), c[0] + product)
            assert_exact(mytorch.addmm(z.narrow(1, 0, 1), x, y), c[:, :1] + product)
            assert_exact(z.clone().addmm_(x, y, beta=2, alpha=3), 2 * c + 3 * product)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float64"])
@pytest.mark.parametrize("size", [3, 40])
def test_zero_factors_hide_nan(dtype, size):
    nan = mytorch.full((size, size), float("nan"), dtype=getattr(mytorch, dtype))
    ones = mytorch.ones_like(nan)
    assert_exact(mytorch.addmm(nan, ones, ones, beta=0), np.full((size, size), size))
    assert_exact(nan.clone().addmm_(ones, ones, beta=0), np.full((size, size), size))
    assert_exact(mytorch.addmm(ones, nan, nan, alpha=0), np.ones((size, size)))
    vector = ones.select(0, 0)
    assert_exact(mytorch.addr(nan, vector, vector, beta=0), np.ones((size, size)))


def test_a_result_may_overwrite_a_factor():
    a = draw(np.random.default_rng(0), "float32", 40, 40)
    x = mytorch.tensor(a).float()
    assert_exact(x.addmm_(x, x), a + a @ a)
    x = mytorch.tensor(a).float()
    assert_exact(mytorch.mm(x, x, out=x), a @ a)


def test_the_baseline_build_agrees():
    script = "import test_gemm as t; [t.test_every_layout_and_edge(d) for d in t.DTYPES[:3]]"
    path = os.pathsep.join([os.path.dirname(__file__), *sys.path])
    environment = {**os.environ, "MYTORCH_CPU_CAPABILITY": "default", "PYTHONPATH": path}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)


def test_products_large_enough_for_a_library():
    rng = np.random.default_rng(0)
    a, b, bias = (draw(rng, "float32", *shape) for shape in [(900, 700), (700, 860), (860,)])
    product, offsets = a @ b, mytorch.tensor(bias).float()
    for left, right in [(0, 0), (0, 1), (1, 0), (2, 1)]:
        x, y = laid_out(a, "float32", left), laid_out(b, "float32", right)
        assert_exact(x @ y, product)
        assert_exact(mytorch.addmm(offsets, x, y), product + bias)
    assert_exact(mytorch.addmm(offsets, x.contiguous(), y, alpha=2), 2 * product + bias)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_batches_that_threads_split(dtype):
    rng = np.random.default_rng(0)
    for left, right in [((7, 1, 5, 20, 30), (3, 1, 30, 20)), ((3, 150, 100), (3, 100, 120))]:
        a, b = draw(rng, dtype, *left), draw(rng, dtype, *right)
        x, y = (mytorch.tensor(array).to(getattr(mytorch, dtype)) for array in (a, b))
        assert_exact(x @ y, a @ b)
