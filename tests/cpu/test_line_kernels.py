"""Kernels that work line by line, at the sizes where they change method."""

import numpy as np
import pytest
import torch

import mytorch


def sample(shape, dtype="float32"):
    return (np.random.default_rng(0).standard_normal(shape) * 50).astype(dtype)


def agree(function, *arrays, **tolerance):
    ours = function(mytorch, *map(mytorch.from_numpy, arrays)).numpy()
    theirs = function(torch, *map(torch.from_numpy, arrays)).numpy()
    assert ours.dtype == theirs.dtype
    np.testing.assert_allclose(ours, theirs, **{"rtol": 0, **tolerance})


@pytest.mark.parametrize("dtype", ["float32", "float64", "float16", "int64", "int8"])
@pytest.mark.parametrize("length", [7, 65, 129, 511, 1025, 5000])
def test_topk_is_the_start_of_a_stable_sort(dtype, length):
    x = sample((19, length), dtype)
    x[1], x[2], x[3] = np.sort(x[1]), 3, x[3] > 0
    if x.dtype.kind == "f":
        x[4, ::9], x[4, 1::7], x[5, 3:] = np.nan, np.inf, -np.inf
    else:
        x[4, ::2], x[4, 1::2], x[5] = np.iinfo(dtype).min, np.iinfo(dtype).max, np.iinfo(dtype).min
    for largest in (True, False):
        order = torch.from_numpy(x).sort(descending=largest, stable=True).indices.numpy()
        for k in {1, 5, length // 5, length // 2, length - 1, length}:
            rows = mytorch.from_numpy(x).topk(k, 1, largest)
            columns = mytorch.from_numpy(x.T.copy()).topk(k, 0, largest)
            np.testing.assert_array_equal(rows.indices.numpy(), order[:, :k])
            np.testing.assert_array_equal(columns.indices.numpy().T, order[:, :k])


@pytest.mark.parametrize("dtype", ["float32", "float64", "int64", "int32"])
@pytest.mark.parametrize("dim", [0, 1, 2])
def test_scans_in_every_direction(dtype, dim):
    x = sample((5, 7, 531), dtype)
    agree(lambda m, t: t.cumsum(dim), x)
    agree(lambda m, t: t[..., ::2].cumsum(dim), x)
    agree(lambda m, t: t.cumprod(dim), x if x.dtype.kind == "i" else 1 + x / 1000)


@pytest.mark.parametrize("dtype", ["float32", "float64", "bfloat16"])
@pytest.mark.parametrize("name", ["amax", "amin"])
def test_extremes_see_a_nan_in_any_row(dtype, name):
    x = sample((19, 70))
    x[range(19), range(19)], x[3, 30], x[4, 30] = np.nan, np.inf, -np.inf
    for part in (x, x[:, 20:]):
        for dim in (0, 1):
            agree(lambda m, t: getattr(t.to(getattr(m, dtype)), name)(dim).double(), part)


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
@pytest.mark.parametrize("dim", [0, 1, None])
def test_long_complex_sums(dtype, dim):
    parts = sample((2, 150, 531), "int64")
    agree(lambda m, t: t.sum(dim), (parts[0] + 1j * parts[1]).astype(dtype))


@pytest.mark.parametrize("right", [False, True])
def test_searches_cross_rows_within_a_batch(right):
    rows, values = np.sort(sample((50, 33)).round()), sample((50, 47)).round()
    agree(lambda m, a, b: m.searchsorted(a, b, right=right), rows, values)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("length", [1, 2, 3, 4, 5, 6, 14, 16, 45, 400, 512, 750])
def test_fourier_transforms_of_many_lines(dtype, length):
    real, imaginary = sample((2, 3, 27, length), dtype)
    tolerance = np.finfo(dtype).eps * 5000 * length**0.5
    for x, names in ((real, ["rfft", "ihfft"]), (real + 1j * imaginary, ["fft", "ifft"])):
        for name in names:
            agree(lambda m, t: getattr(m.fft, name)(t).resolve_conj(), x, atol=tolerance)
            agree(
                lambda m, t: getattr(m.fft, name + "n")(t, norm="ortho").resolve_conj(),
                x,
                atol=tolerance,
            )
            turned = x.swapaxes(1, 2).copy()
            agree(
                lambda m, t: getattr(m.fft, name)(t, dim=1).resolve_conj(), turned, atol=tolerance
            )


@pytest.mark.parametrize("shape", [(40, 3, 2, 3), (129, 20, 7, 7)])
def test_batch_norm_of_many_small_planes(shape):
    def gradients(m, x, grad):
        weight = m.arange(1, shape[1] + 1, dtype=x.dtype).requires_grad_()
        y = m.nn.functional.batch_norm(x.requires_grad_(), None, None, weight, weight, True)
        return m.cat([t.detach().flatten() for t in (y, *m.autograd.grad(y, (x, weight), grad))])

    agree(gradients, *sample((2, *shape), "float64"), atol=1e-8)


@pytest.mark.parametrize("mode", ["constant", "reflect", "replicate", "circular"])
def test_wide_borders(mode):
    agree(lambda m, t: m.nn.functional.pad(t, (50, 70, 3, 2), mode), sample((3, 5, 7, 90)))


@pytest.mark.parametrize("spread", [600, 5])
def test_rows_added_by_several_threads(spread):
    rows = np.random.default_rng(0).permutation(600) % spread
    agree(lambda m, t, i: t.index_add(0, i, t), sample((600, 128), "int64"), rows)


@pytest.mark.parametrize("bad", [-1, 512])
def test_a_large_scatter_names_its_first_bad_index_and_changes_nothing(bad):
    x, index = mytorch.zeros(500, 512), mytorch.zeros(500, 512, dtype=mytorch.int64)
    index[100, 7], index[400, 0] = bad, 999
    for scatter in (x.scatter, x.scatter_):
        with pytest.raises(RuntimeError, match=f"index {bad} is out of bounds"):
            scatter(1, index, x + 1)
    assert not x.any()


@pytest.mark.parametrize("dtype", [mytorch.bfloat16, mytorch.float16])
@pytest.mark.parametrize("width", [32, 1500])
def test_rows_added_to_a_16_bit_table_are_rounded_once(dtype, width):
    table, rows = mytorch.randn(2, 40, width).to(dtype), mytorch.randn(2, width, 90).to(dtype).mT
    index = mytorch.randint(30, (90,))
    expected = table.float().index_add(1, index, rows.float()).to(dtype)
    assert table.index_add(1, index, rows).equal(expected)
    assert table.scatter_add(1, index[:, None].expand(rows.shape), rows).equal(expected)
    assert table[0].index_put((index - 40,), rows[0], accumulate=True).equal(expected[0])
    before, index[-1] = table.clone(), 40
    with pytest.raises(RuntimeError, match="index 40 is out of bounds"):
        table.index_add_(1, index, rows)
    assert table.equal(before)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int64", "int16", "complex128"])
@pytest.mark.parametrize("width", [128, 509, 1025])
def test_a_column_broadcasts_along_long_rows(dtype, width):
    agree(lambda lib, x, column: x + column, sample((40, width), dtype), sample((40, 1), dtype))
    agree(lambda lib, x, column: x + column, sample((40, width), dtype), sample((40, 1), "int8"))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_int64_is_rounded_once(dtype):
    halfway = [(1 << n) + (1 << n - digits) for digits in (24, 53) for n in range(digits, 63)]
    near = [sign * (x + step) for x in halfway for step in (-1, 0, 1) for sign in (1, -1)]
    x = np.array([0, 1, -1, -(2**63), 2**63 - 1, 2**53, -(2**53), *near])
    for part in (x, np.full(40, 2**31), np.full(40, -(2**31)), np.full(40, -(2**31) - 1)):
        agree(lambda lib, x: x.to(getattr(lib, dtype)), part)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("length", [3, 20, 300, 2500])
@pytest.mark.parametrize("name", ["amax", "amin", "argmax", "argmin"])
def test_extremes_tell_nan_from_infinity(dtype, length, name):
    x = sample((7, length), dtype)
    x[1:5, 1], x[3:5, 2] = [np.inf, -np.inf] * 2, np.nan
    x[5, 0] = x[6, -1] = np.nan
    agree(lambda lib, x: getattr(lib, name)(x, 1), x)


@pytest.mark.parametrize("step", [1, 2])
def test_a_long_dot_product_counts_each_term_once(step):
    x = np.sign(sample(150_001))[::step]
    agree(lambda lib, a, b: a.dot(b), x, np.roll(x, 1))
    agree(lambda lib, a, b: a.dot(b), np.roll(x, 1), x)
    agree(lambda lib, a: lib.addmv(a[:1], a[None], a, beta=3, alpha=2), x)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int32", "int64"])
@pytest.mark.parametrize("outlier", [False, True])
def test_unique_of_many_integers(dtype, outlier):
    x = np.iinfo(dtype).min + (abs(sample((40, 50), "int64")) * 3 % 256)
    x[0, 0] = np.iinfo(dtype).max if outlier else x[0, 0]
    for part in range(3):
        agree(lambda lib, x, part=part: x.unique(True, True, True)[part], x.astype(dtype))
    agree(lambda lib, x: x.unique(), x.astype(dtype))
