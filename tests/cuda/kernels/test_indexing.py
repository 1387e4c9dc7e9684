"""Reads and writes through indices, joining and padding give the CPU's values."""

import pytest

import mytorch
import mytorch.nn.functional as F
from mytorch.testing import assert_close

pytestmark = pytest.mark.cuda


@pytest.fixture(params=[False, True], ids=["atomic", "deterministic"])
def deterministic(request):
    mytorch.use_deterministic_algorithms(request.param)
    yield request.param
    mytorch.use_deterministic_algorithms(False)


def on_both(function, *tensors):
    return function(*(tensor.cuda() for tensor in tensors)).cpu(), function(*tensors)


@pytest.mark.parametrize("width", [1, 3, 6, 8, 64])
def test_rows_of_any_width_are_gathered(width):
    table, rows = mytorch.randn(9, width).half(), mytorch.randint(-9, 9, (5, 70))
    assert mytorch.equal(*on_both(lambda t, r: t[r], table, rows))
    assert mytorch.equal(*on_both(lambda t, r: t[:, 1:][r], table, rows))


WRITES = {
    "index_add": lambda t, i, v: t.index_add(1, i[0, :, 0], v),
    "scatter_add": lambda t, i, v: t.scatter_add(1, i, v),
    "expanded index": lambda t, i, v: t.scatter_add(1, i[:, :, :1].expand_as(i), v),
    "two indices": lambda t, i, v: t.index_put((i[..., 0] % 3, i[..., 1]), v, accumulate=True),
    "amax": lambda t, i, v: t.scatter_reduce(1, i, v, "amax"),
    "prod": lambda t, i, v: t.scatter_reduce(1, i, 1 + v / 8, "prod"),
}


@pytest.mark.parametrize("write", WRITES)
def test_colliding_writes(write, deterministic):
    table, index = mytorch.randn(3, 5, 4), mytorch.randint(5, (3, 50, 4))
    ours, expected = on_both(WRITES[write], table, index, mytorch.randn(3, 50, 4))
    assert_close(ours, expected, **({"rtol": 0, "atol": 0} if deterministic else {}))


@pytest.mark.parametrize("dtype", "bool int8 int16 int64 float64 complex64 complex128".split())
def test_sums_and_products_of_every_width(dtype):
    table, values = (mytorch.randint(3, (n,)).to(getattr(mytorch, dtype)) for n in (7, 20))
    for reduce in ("sum", "prod"):
        results = on_both(
            lambda t, i, v: t.scatter_reduce(0, i, v, reduce), table, mytorch.arange(20) % 7, values
        )
        assert mytorch.equal(*results)


@pytest.mark.parametrize("deterministic", [True], indirect=True)
def test_the_last_assignment_wins_in_deterministic_mode(deterministic):
    index = mytorch.arange(600) % 3
    results = on_both(
        lambda t, i, v: t.index_put((i,), v), mytorch.zeros(3), index, mytorch.randn(600)
    )
    assert mytorch.equal(*results)


def test_a_bad_index_is_raised_by_the_next_wait_and_writes_nothing(deterministic):
    table, bad = mytorch.zeros(4, 2, device="cuda"), mytorch.tensor([7], device="cuda")
    for use in (
        lambda: table[bad],
        lambda: table.index_add_(0, bad, mytorch.ones(1, 2, device="cuda")),
        lambda: table.index_put_((bad, bad * 0), mytorch.ones(1, device="cuda")),
    ):
        use()
        with pytest.raises(
            IndexError, match="index 7 is out of bounds for dimension 0 with size 4"
        ):
            mytorch.cuda.synchronize()
        assert not table.any()


@pytest.mark.parametrize(("count", "width"), [(2, 8), (3, 5), (200, 1)])
def test_cat_of_many_parts(count, width):
    parts = [mytorch.randn(3, width * (i % 3)) for i in range(count)]
    assert mytorch.equal(*on_both(lambda *p: mytorch.cat(p, 1), *parts))
    assert mytorch.equal(*on_both(lambda *p: mytorch.cat([t.T for t in p]), *parts))


@pytest.mark.parametrize("mode", ["constant", "reflect", "replicate", "circular"])
def test_padding(mode):
    x = mytorch.randn(2, 3, 9, 20)
    for widths in ((2, 3, 1, 0), (0, 0, 4, 4)):
        assert mytorch.equal(*on_both(lambda t: F.pad(t, widths, mode), x))
