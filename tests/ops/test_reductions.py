"""Reductions, softmax, norms and sorting at sizes that take tiles, parts and threads."""

import itertools

import numpy as np
import pytest
import torch

import mytorch
from ops.compare import assert_match, device_for


def pair(*shape, dtype="float32", offset=0, seed=0):
    values = np.random.default_rng(seed).standard_normal(shape) * 3 + offset
    return [
        lib.tensor(values).to(getattr(lib, dtype)).to(device_for(lib)) for lib in (mytorch, torch)
    ]


LAYOUTS = {
    "contiguous": lambda t: t,
    "permuted": lambda t: t.permute(2, 0, 1),
    "gaps": lambda t: t[:, 1:, ::2],
    "expanded": lambda t: t[:, :1].expand(-1, 5, -1),
}
SUBSETS = [dims for n in (1, 2, 3) for dims in itertools.combinations(range(3), n)]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "int32"])
@pytest.mark.parametrize("shape", [(3, 17, 2500), (9001, 2, 3), (41, 43, 47)], ids=str)
def test_any_dimensions_of_any_layout(shape, dtype, layout):
    ours, theirs = map(LAYOUTS[layout], pair(*shape, dtype=dtype, offset=20))
    for dims in SUBSETS:
        assert_match(ours.sum(dims), theirs.sum(dims))
        assert_match(ours.amin(dims), theirs.amin(dims))
        assert_match((ours > 31).any(dims), (theirs > 31).any(dims))
        if dtype != "int32":
            assert_match(ours.var(dims), theirs.var(dims))
    assert_match(ours.argmax(), theirs.argmax())
    for dim in range(3):
        assert_match(ours.max(dim), theirs.max(dim))
        assert_match(ours.cumsum(dim), theirs.cumsum(dim))


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_long_sums_do_not_drift(dtype):
    tenth = mytorch.tensor(0.1).to(getattr(mytorch, dtype))
    values = tenth.expand(1 << 20, 2).contiguous()
    for mean in (values.mean(), values.mean(0)[0], values.t().contiguous().mean(1)[0]):
        assert mean.item() == pytest.approx(tenth.item(), rel=1e-6)


def test_a_half_mean_survives_a_sum_that_would_overflow():
    assert mytorch.full((4096,), 100.0, dtype=mytorch.float16).mean().item() == 100


def test_the_out_tensor_decides_the_type_of_a_sum():
    values = mytorch.ones(257, dtype=mytorch.bfloat16)
    assert mytorch.sum(values, 0, out=mytorch.empty(())).item() == 257


@pytest.mark.parametrize("p", [2, 1, 3, 0.5, float("inf")])
def test_the_norm_of_zeros_has_a_zero_gradient(p):
    x = mytorch.zeros(3, requires_grad=True)
    x.norm(p).backward()
    assert x.grad.tolist() == [0, 0, 0]


def test_spread_is_accurate_far_from_zero():
    ours, theirs = pair(4, 96, offset=1e4)
    assert_match(ours.var(1), theirs.double().var(1).float())
    expected = torch.layer_norm(theirs.double(), (96,)).float()
    assert_match(mytorch.layer_norm(ours, (96,)), expected, slack=100)


def with_gradients(lib, function, inputs):
    inputs = [x.requires_grad_() for x in inputs]
    result = function(lib, *inputs)
    grad = pair(*result.shape, seed=9)[lib is torch].to(result.dtype)
    return [result, *lib.autograd.grad(result, inputs, grad)]


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (lambda lib, x: x.softmax(-1), [(4099, 10)]),
        (lambda lib, x: x.softmax(1), [(3, 50, 301)]),
        (lambda lib, x: x.log_softmax(-1), [(9, 5003)]),
        (lambda lib, x, w, b: lib.layer_norm(x, (130,), w, b), [(701, 130), (130,), (130,)]),
        (lambda lib, x, w: lib.rms_norm(x, (2100,), w), [(33, 2100), (2100,)]),
        (lambda lib, x, w, b: lib.group_norm(x, 3, w, b), [(5, 6, 40, 41), (6,), (6,)]),
    ],
)
def test_fused_kernels_agree_with_float64(function, shapes, dtype):
    """The input has `dtype`, and the parameters are float32."""
    pairs = [pair(*s, dtype="float32" if i else dtype, seed=i) for i, s in enumerate(shapes)]
    ours = with_gradients(mytorch, function, [a for a, _ in pairs])
    exact = with_gradients(torch, function, [b.double() for _, b in pairs])
    for got, expected in zip(ours, exact, strict=True):
        error = np.abs(got.detach().cpu().double().numpy() - expected.detach().numpy()).max()
        assert error <= (2e-6 if dtype == "float32" else 2e-2) * expected.abs().max().item()


def test_group_norm_keeps_channels_last():
    x = mytorch.ones(2, 4, 3, 3).to(memory_format=mytorch.channels_last)
    assert mytorch.group_norm(x, 2).stride() == x.stride()


@pytest.mark.parametrize("dtype", ["float32", "float64", "float16", "int64", "int8", "bool"])
@pytest.mark.parametrize("descending", [False, True])
def test_long_sorts_are_stable(dtype, descending):
    ours, theirs = pair(3, 9001, dtype=dtype)
    if ours.is_floating_point():
        for t in (ours, theirs):
            t[0, ::7], t[0, 1::9], t[1, ::5], t[1, 1::5] = np.nan, -np.inf, 0.0, -0.0
    expected = theirs.sort(stable=True, descending=descending)
    assert_match(ours.sort(descending=descending), expected)
    for k in (1, 20, 900) if dtype != "bool" else ():
        assert_match(ours.topk(k, largest=descending).indices, expected.indices[:, :k])


@pytest.mark.parametrize("dtype", ["float32", "float64", "bfloat16"])
def test_a_line_that_is_split_into_buckets_sorts_stably(dtype):
    ours, theirs = pair(200_001, dtype=dtype)
    assert_match(ours.sort(), theirs.sort(stable=True))


def test_softmax_reaches_subnormals_and_exact_zeros():
    result = mytorch.tensor([0, -95, -130, -np.inf], dtype=mytorch.float32).softmax(0).tolist()
    assert result == [1, pytest.approx(np.exp(-95), rel=1e-3, abs=0), 0, 0]


def test_results_do_not_depend_on_the_thread_count():
    x, results, before = pair(3001, 130)[0], [], mytorch.get_num_threads()
    try:
        for threads in (1, 3):
            mytorch.set_num_threads(threads)
            weight = mytorch.ones(130, device=x.device, requires_grad=True)
            mytorch.layer_norm(x, (130,), weight).backward(x)
            results.append([t.tolist() for t in (x.sum(), x.sum(0), x.norm(), weight.grad)])
    finally:
        mytorch.set_num_threads(before)
    assert results[0] == results[1]


def test_sorting_spans_the_whole_range_of_int64():
    values = [-(2**63), 2**63 - 1, 0, -1] * 20
    assert mytorch.tensor(values).sort().values.tolist() == sorted(values)


def test_searching_puts_nan_last():
    boundaries = mytorch.tensor([1, np.nan, np.nan])
    assert mytorch.searchsorted(boundaries, mytorch.tensor([0, 2, np.nan])).tolist() == [0, 1, 1]


@pytest.mark.parametrize("dtype", ["float32", "float64", "bfloat16"])
@pytest.mark.parametrize("dim", [None, 0, 1])
def test_large_nansum_aminmax_and_hash(dtype, dim):
    def compute(lib):
        lib.manual_seed(0)
        x = lib.randint(-3, 4, (300, 700)).to(getattr(lib, dtype))
        x[17, 600], x[250, 3] = -9, 11
        holes = x.masked_fill(x == 2, float("nan"))
        sums = holes.nansum(dim, dtype=lib.float32), holes.T.nansum(dim, dtype=lib.float64)
        digest = lib.hash_tensor(x, [] if dim is None else dim)
        return [t.tolist() for t in (*sums, *x.aminmax(dim=dim), *x.T.aminmax(dim=dim), digest)]

    assert compute(mytorch) == compute(torch)


def test_aminmax_shares_each_gradient_among_ties():
    x = mytorch.tensor([[1.0, 1, 4], [2, 5, 5]], requires_grad=True)
    least, most = x.aminmax(dim=1)
    assert mytorch.autograd.grad(least.sum(), x, retain_graph=True)[0][0].tolist() == [0.5, 0.5, 0]
    (least + 4 * most).sum().backward()
    assert x.grad.tolist() == [[0.5, 0.5, 4], [1, 2, 2]]
