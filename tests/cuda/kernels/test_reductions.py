import math

import pytest

import mytorch as mt

pytestmark = pytest.mark.cuda

GEOMETRIES = [
    ((70001,), None),  # parts, and values after the last pack
    ((3, 40000), 1),  # a few rows in parts
    ((37, 1000), 1),  # teams of two warps
    ((300, 12), 1),  # teams within a warp
    ((129, 33), 1),  # rows that are not aligned
    ((5000, 64), 0),  # columns in packs and parts
    ((20000, 3), 0),  # narrow columns
    ((3, 9000), 0),  # a thread to a pack of outputs
    ((6, 50, 40), 1),
    ((40, 5, 28, 28), (0, 2, 3)),
    ((2, 3, 4, 5, 2, 3, 4), (1, 3, 5)),
]


@pytest.mark.parametrize(("shape", "dim"), GEOMETRIES)
@pytest.mark.parametrize("dtype", [mt.float32, mt.bfloat16])
def test_sums(check, shape, dim, dtype):
    check(lambda x: x.sum(dim), (mt.randn(shape) + 1).to(dtype))


@pytest.mark.parametrize(("shape", "dim"), GEOMETRIES)
def test_variance_far_from_zero(check, shape, dim):
    check(lambda x: x.std(dim), mt.randn(shape) + 100)


@pytest.mark.parametrize(("shape", "dim"), GEOMETRIES[:-2])
def test_places_are_the_first_of_equals_or_of_nans(check, shape, dim):
    x = mt.randint(0, 500, shape).float()
    x[mt.rand(shape) < 5e-5] = math.nan
    check(lambda x: x.max(dim or 0), x, exact=True)
    check(lambda x: x.max(dim or 0), mt.full(shape, -math.inf), exact=True)


def test_strided_inputs(check):
    x = mt.randn(60, 41, 32)
    check(lambda x: (x.permute(2, 0, 1).argmax(), x[:, 1:, 1:].argmax(1)), x)
    check(lambda x: (x.transpose(0, 2).sum(1), x[..., ::2].sum(), x.flatten()[1:].sum()), x + 1)
    check(lambda x: (x[0, 0].expand(9000, 32).sum(0), x[0, 0].expand(90, 32).sum(1)), x)
    check(lambda x: (x[..., :30].sum(2), x[..., :30].sum((1, 2)), x[..., :30].sum(0)), x)


def test_other_types_in_parts(check):
    check(lambda x: (x.sum(), x.amin()), mt.randint(-100, 100, (100003,), dtype=mt.int8))
    check(lambda x: x.mean(0), mt.randn(9000, 4, dtype=mt.complex64) + 1)
    check(lambda x: x.prod(), 1 + mt.randn(30000, dtype=mt.float64) / 1000)
    one = mt.arange(100000) == 77777
    check(lambda x: (x.any(), x.all(), (~x).all(), x.sum()), one)


def test_runs_give_the_same_bits():
    x = mt.randn(200000).cuda()
    assert len({x.sum().item() for _ in range(3)}) == 1


LINES = [
    ((50001,), 0),
    ((2, 40000), 1),
    ((33, 700), 1),
    ((200, 5), 1),
    ((9000, 3), 0),
    ((3, 70, 45), 1),
]


@pytest.mark.parametrize(("shape", "dim"), LINES)
def test_scans(check, shape, dim):
    check(lambda x: x.cumsum(dim), mt.randn(shape))
    x = mt.randint(0, 3000, shape).float()
    x[mt.rand(shape) < 5e-5] = math.nan
    check(lambda x: x.cummax(dim), x, exact=True)


def test_scans_of_strided_lines(check):
    check(lambda x: (x.t().cumsum(0), x[::2, 1:].cumsum(1)), mt.randint(-9, 9, (90, 300)))
