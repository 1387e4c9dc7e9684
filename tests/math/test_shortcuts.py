"""Bodies with a SHORTCUT agree with their general way, whatever shares their block."""

import math

import numpy as np
import pytest
import torch

import mytorch

FLOATS = ["float32", "float64"]


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", ["fmod", "remainder", "floor_divide"])
def test_remainders_are_exact(name, dtype):
    rng = np.random.default_rng(0)
    b = (rng.normal(size=30_000) * 10.0 ** rng.integers(-20, 20, 30_000)).astype(dtype)
    near_multiples = np.rint(rng.normal(size=b.size) * np.geomspace(1, 1e5, b.size)) * b
    a = np.concatenate([near_multiples, b * np.geomspace(1e-9, 1e5, b.size)]).astype(dtype)
    b = np.tile(b, 2)
    got = getattr(mytorch, name)(mytorch.tensor(a), mytorch.tensor(b)).numpy()
    np.testing.assert_array_equal(got, getattr(np, name)(a, b))


def test_integer_division_on_both_sides_of_31_bits():
    sizes = [1, 2, 7, 2**30 - 1, 2**30, 2**30 + 1, 2**31, 2**53 + 1, 2**63 - 1]
    values = [sign * size for size in sizes for sign in (1, -1)]
    for a in values:
        for b in values:
            x = mytorch.full((40,), a)
            assert ((x // b).tolist(), (x % b).tolist()) == ([a // b] * 40, [a % b] * 40)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", ["sin", "cos", "gammaln", "digamma", "ndtri"])
def test_unusual_neighbours_change_nothing(name, dtype):
    function = getattr(mytorch.special, name, None) or getattr(mytorch, name)
    x = mytorch.linspace(0.001, 0.999, 3000, dtype=getattr(mytorch, dtype))
    mixed = x.clone()
    mixed[::100] = -1e20
    usual = mixed > 0
    assert function(mixed)[usual].tolist() == function(x)[usual].tolist()


def test_a_shortcut_works_in_place():
    x = mytorch.tensor([1.0, 1e22] * 200, dtype=mytorch.float64)
    assert x.sin_().tolist() == pytest.approx([math.sin(1), math.sin(1e22)] * 200, rel=1e-15)


def test_float32_lgamma_keeps_its_digits_near_the_zeros():
    near = np.arange(-40, 40) * 2.0**-22
    x = np.concatenate([1 + near, 2 + near, np.geomspace(1e-44, 1e35, 999)]).astype(np.float32)
    exact = [math.lgamma(value) for value in x]
    np.testing.assert_allclose(mytorch.tensor(x).lgamma().numpy(), exact, rtol=2e-7)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", *FLOATS])
def test_nextafter_of_normal_numbers(dtype):
    def steps(lib):
        x = (lib.arange(-500.0, 500) + 0.5).to(getattr(lib, dtype))
        return [lib.nextafter(x, goal).tolist() for goal in (x, -x, x * 2, x * 0)]

    assert steps(mytorch) == steps(torch)


@pytest.mark.parametrize("name", ["bessel_j0", "bessel_j1", "bessel_y0", "bessel_y1", "i0e", "i1e"])
def test_float32_bessel_functions_round_the_float64_ones(name):
    function = getattr(mytorch.special, name)
    x = mytorch.cat([mytorch.linspace(-1, 40, 5000), mytorch.logspace(-30, 12, 500)])
    exact = function(x.double()).numpy()
    np.testing.assert_allclose(function(x).numpy(), exact, rtol=1e-7, atol=1e-10)
