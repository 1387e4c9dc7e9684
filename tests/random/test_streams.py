"""Draws give PyTorch's very bits, and leave the generator where PyTorch leaves it."""

import platform

import numpy as np
import pytest
import torch

import mytorch
from ops.compare import NORMAL_ATOL

pytestmark = pytest.mark.filterwarnings("ignore")

FLOATS = ["float32", "float64", "bfloat16", "float16"]
INTEGERS = ["uint8", "int8", "int16", "int32", "int64"]
LAYOUTS = {
    "scalar": lambda new: new(()),
    "15": lambda new: new((15,)),
    "16": lambda new: new((16,)),
    "17": lambda new: new((17,)),
    "large": lambda new: new((70001,)),
    "transposed": lambda new: new((37, 41)).t(),
    "gaps": lambda new: new((50, 90))[1:, ::2],
    "channels_last": lambda new: new((2, 5, 3, 7)).permute(0, 3, 1, 2),
}


def outcome(lib, draw):
    """The values, and the state that follows."""
    lib.manual_seed(11)
    lib.randn(1)  # leaves a spare normal sample
    lib.rand(1)  # and an odd position
    result = draw(lib)
    values = result.double() if result.is_floating_point() else result
    return np.array(values.tolist()), lib.get_rng_state().tolist()


def assert_same_stream(draw, ulps=0, dtype="float64"):
    (ours, our_state), (theirs, their_state) = outcome(mytorch, draw), outcome(torch, draw)
    if ulps:
        rtol = ulps * torch.finfo(getattr(torch, dtype)).eps
        np.testing.assert_allclose(ours, theirs, rtol, 0 if dtype == "float64" else NORMAL_ATOL)
    else:
        np.testing.assert_array_equal(ours, theirs)
    assert our_state == their_state


def filled(dtype, layout, method, *args):
    def draw(lib):
        tensor = LAYOUTS[layout](lambda shape: lib.empty(shape, dtype=getattr(lib, dtype)))
        return getattr(tensor, method)(*args)

    return draw


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    "call",
    [("uniform_",), ("uniform_", -0.3, 0.77), ("uniform_", 100, 100.5), ("bernoulli_", 0.37)],
    ids=str,
)
def test_uniform_draws_are_exact(call, dtype, layout):
    assert_same_stream(filled(dtype, layout, *call))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    "call",
    [
        ("normal_",),
        ("normal_", 30, 0.02),
        ("exponential_", 0.7),
        ("cauchy_", 0, 1.5),
        ("log_normal_", 0.1, 0.3),
    ],
    ids=str,
)
def test_transformed_draws_differ_only_in_rounding(call, dtype, layout):
    assert_same_stream(filled(dtype, layout, *call), 4 if dtype in FLOATS[:2] else 1, dtype)


@pytest.mark.parametrize("dtype", [*FLOATS, *INTEGERS, "bool"])
@pytest.mark.parametrize(
    "ends",
    [
        *[(), (2,), (7,), (-100, 100), (1, None), (-(2**63), None), (257,), (2051, 2060)],
        *[(2**28 - 1,), (2**28,), (2**30 + 5,), (-(2**40) - 1, 2**50 + 1), (2**63 - 1,)],
        *[(2**24 + 1, 2**24 + 2), (2**25 + 1, 2**25 + 99), (-(2**63), 2**63 - 1)],
    ],
    ids=str,
)
def test_whole_numbers_are_exact_or_refused_alike(ends, dtype):
    if 2**63 - 1 in ends and dtype in FLOATS and platform.machine() != "x86_64":
        pytest.skip("PyTorch's own draws differ here from those on x86-64, which ours follow")
    draw = filled(dtype, "transposed", "random_", *ends)
    try:
        draw(torch)
    except RuntimeError:
        with pytest.raises(RuntimeError):
            draw(mytorch)
    else:
        assert_same_stream(draw)


@pytest.mark.parametrize("dtype", ["uint16", "uint32"])
def test_wide_unsigned_numbers_are_exact(dtype):
    assert_same_stream(filled(dtype, "gaps", "random_", 3, None))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("inplace", [False, True])
def test_dropout_is_exact(inplace, dtype, layout):
    def draw(lib):
        values = filled(dtype, layout, "uniform_", -2, 2)(lib)
        return lib.nn.functional.dropout(values, 0.1, inplace=inplace)

    assert_same_stream(draw)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", FLOATS)
def test_bernoulli_of_a_tensor_is_exact(dtype, layout):
    chances = filled(dtype, layout, "uniform_")
    assert_same_stream(lambda lib: lib.bernoulli(chances(lib)))
    assert_same_stream(lambda lib: filled("int32", layout, "bernoulli_", chances(lib))(lib))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(("count", "replacement"), [(1, False), (2, False), (900, True)])
def test_multinomial_is_exact(count, replacement, dtype):
    weights = filled(dtype, "transposed", "uniform_")
    assert_same_stream(lambda lib: lib.multinomial(weights(lib), count, replacement))


def test_bernoulli_reads_all_53_bits():
    mytorch.manual_seed(5)
    unit = mytorch.rand(40, dtype=mytorch.float64)[33].item()
    for chance, expected in [(unit, 0), (unit + 2**-53, 1)]:
        mytorch.manual_seed(5)
        assert mytorch.empty(40).bernoulli_(chance)[33].item() == expected


def test_dropout_keeps_nan_and_saves_no_input():
    values = mytorch.full((50,), float("nan"), requires_grad=True)
    hidden = values * 1
    result = mytorch.nn.functional.dropout(hidden)
    assert result.isnan().sum().item() == 50
    hidden.zero_()  # would fail the backward pass if it had been saved
    result.sum().backward()
    assert set(values.grad.tolist()) == {0, 2}


def test_draws_do_not_depend_on_the_thread_count():
    before, results = mytorch.get_num_threads(), []
    try:
        for count in (1, 3):
            mytorch.set_num_threads(count)
            results.append(outcome(mytorch, lambda lib: lib.randn(100003)))
    finally:
        mytorch.set_num_threads(before)
    np.testing.assert_equal(*results)


@pytest.mark.parametrize(
    "refused",
    [
        lambda: mytorch.empty(3).uniform_(2, 1),
        lambda: mytorch.empty(1).expand(3).normal_(),
        lambda: mytorch.bernoulli(mytorch.tensor([0.5, 1.5])),
        lambda: mytorch.multinomial(mytorch.tensor([[1.0, 1.0], [0.0, 0.0]]), 3, True),
        lambda: mytorch.empty(3, requires_grad=True).uniform_(),
        lambda: mytorch.nn.functional.dropout(mytorch.ones(3, requires_grad=True), inplace=True),
    ],
)
def test_refused_draw_leaves_the_stream_alone(refused):
    before = mytorch.get_rng_state().tolist()
    with pytest.raises(RuntimeError):
        refused()
    assert mytorch.get_rng_state().tolist() == before
