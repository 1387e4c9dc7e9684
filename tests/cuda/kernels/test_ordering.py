import math

import pytest

import mytorch as mt

pytestmark = pytest.mark.cuda


def awkward_values(shape, dtype=mt.float32):
    x = mt.randint(-300, 300, shape).to(dtype)
    for special in (math.nan, -0.0, math.inf, -math.inf) if dtype.is_floating_point else ():
        x[mt.rand(shape) < 0.002] = special
    return x


@pytest.mark.parametrize(
    ("shape", "dim"),
    [((700, 1), 1), ((300, 7), 1), ((3, 2048), 1), ((2, 2049), 1), ((11000,), 0), ((2500, 3), 0)],
)
@pytest.mark.parametrize("descending", [False, True])
def test_sort_is_stable(check, shape, dim, descending):
    check(
        lambda x: x.sort(dim=dim, descending=descending, stable=True),
        awkward_values(shape),
        exact=True,
    )


@pytest.mark.parametrize("dtype", [mt.float64, mt.bfloat16, mt.int64, mt.int8])
def test_sort_of_other_types(check, dtype):
    check(lambda x: x.sort(stable=True), awkward_values((4500,), dtype), exact=True)


@pytest.mark.parametrize("k", [1, 2, 5, 64, 512, 513, 1500, 2048, 5000])
def test_topk(check, k):
    check(lambda x: x.topk(k, largest=False), awkward_values((2, 10300)), exact=True)


def test_topk_of_short_lines(check):
    check(lambda x: x.topk(3), awkward_values((100, 50)), exact=True)


@pytest.mark.parametrize("right", [False, True])
def test_searchsorted(check, right):
    rows = awkward_values((3, 1000)).sort().values
    check(lambda rows, x: mt.searchsorted(rows, x, right=right), rows, awkward_values((3, 700)))


@pytest.mark.parametrize("density", [0.0, 0.001, 0.5, 1.0])
def test_nonzero(check, density):
    mask = mt.rand(301, 203) < density
    check(lambda m: (m.nonzero(), m.t().nonzero(), m.flatten()[3:].nonzero()), mask)
